"""The benchmarks, and what they show on real text."""

import gzip
import json

import numpy as np
import pytest
from click.testing import CliRunner

from streamlda import Engine
from streamlda.runtime.ports import ReadOptions
from streamlda.simulations.benchmarks import coherence, perplexity, sampler
from streamlda.simulations.papers.command import batches
from streamlda.simulations.papers.corpus import Corpus
from streamlda.simulations.papers.fitting import collect
from streamlda.simulations.stream import simulate


def test_plain_lda_reaches_tomotopys_likelihood(shared_data):
    pytest.importorskip("tomotopy")
    corpus = collect(batches([str(shared_data / "cora.jsonl.gz")], ReadOptions()), False)
    corpus = corpus.with_documents(corpus.lengths > 0)
    ours, theirs = (
        sampler.log_likelihood(corpus, fit(corpus, 20, 100)[1], 20)
        for fit in (sampler.plain, sampler.tomotopy)
    )
    assert ours == pytest.approx(theirs, rel=0.005)


def test_a_streamed_fit_predicts_text_about_as_well_as_a_batch_fit(shared_data):
    read = batches([str(shared_data / "usenet_20news.jsonl.gz")], ReadOptions())
    figure = perplexity.measure((event for batch in read for event in batch.events), 150)
    assert figure.streamed < 1.03 * figure.batch


def test_a_paper_with_no_links_is_placed_from_its_text(shared_data):
    with gzip.open(shared_data / "cora.jsonl.gz") as lines:
        events = list(map(json.loads, lines))
    posts = [event for event in events if event["type"] == "post"]
    links = [event for event in events if event["type"] == "link"]
    users, ranks = sorted({post["author"] for post in posts}), []
    for fold in range(5):
        hidden, engine = set(users[fold::5]), Engine(lists_per_event=0)
        shown = [link for link in links if hidden.isdisjoint([link["source"], link["target"]])]
        engine.learn_many(posts + shown)
        engine._state.model.converge(40)
        for source in hidden:
            values = engine.affinity(source, users)
            targets = [link["target"] for link in links if link["source"] == source]
            ranks += [np.sum(values >= values[users.index(target)]) for target in targets]
    assert np.mean(ranks) < 180


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        ([[0, 1]], 1),  # never apart, however often each is repeated
        ([[0, 2]], 0),  # independent
        ([[0, 3]], -1),  # never together
        ([[2, 3]], 0.5),  # together in a quarter of the posts, where chance gives an eighth
        ([[0, 1], [1, 0]], 0.5),  # half the words are repeats
        ([[0, 1, 3]], -1 / 3),
    ],
)
def test_coherence_is_the_npmi_over_posts_of_distinct_words(topics, expected):
    texts = [[0, 0, 1, 2], [0, 1], [2, 3], [4]]
    posts = np.repeat(range(4), list(map(len, texts)))
    corpus = Corpus(1, list("abcde"), 0 * posts, posts, np.concatenate(texts), {})
    assert coherence.coherence(corpus, topics) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("benchmark", "options", "row"),
    [
        (sampler, ["--topics", "4", "--sweeps", "4"], "| 4 | with posts, cliques and links |"),
        (perplexity, ["--topics", "4", "--batch-sweeps", "4"], "% |"),
        (coherence, ["--topics", "4", "--peer-sweeps", "4"], "| Mean | "),
    ],
)
def test_each_benchmark_prints_its_table(benchmark, options, row, tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text("".join(json.dumps(event) + "\n" for event in simulate(1000, users=50)))
    result = CliRunner().invoke(benchmark.command, [str(path), *options], catch_exceptions=False)
    assert row in result.output
    assert "nan" not in result.output
