"""How well the words that name each topic go together, after one pass, beside tomotopy's."""

import importlib.util
from collections.abc import Sequence
from typing import Any

import click
import numpy as np

from streamlda.cli import main
from streamlda.cli.options import engine_settings
from streamlda.engine import Engine
from streamlda.kernels.structs import Array
from streamlda.runtime.ports import Batch, ReadOptions
from streamlda.simulations.benchmarks.sampler import coded
from streamlda.simulations.papers.command import batches
from streamlda.simulations.papers.corpus import Corpus
from streamlda.simulations.papers.fitting import collect

TOPICS, WORDS = 30, 10


def coherence(corpus: Corpus, topics: Sequence[Sequence[int]]) -> float:
    """The mean NPMI over posts of each topic's pairs of words, times the share that are distinct.

    A pair that never meets counts −1, and one that is never apart counts 1.
    """
    present, values = corpus.word_counts(corpus.posts).tocsc().sign(), []
    for words in topics:
        columns = present[:, list(words)]
        shares = (columns.T @ columns).toarray() / present.shape[0]
        one, other = np.triu_indices(len(words), 1)
        both, by_chance = shares[one, other], shares[one, one] * shares[other, other]
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(by_chance) / np.log(both) - 1
        values += np.where(both == 1, 1, npmi).tolist()
    named = [word for words in topics for word in words]
    return float(np.mean(values)) * len(set(named)) / len(named)


def measure(stream: Sequence[Batch], peer_sweeps: int = 200, **settings: Any) -> dict[str, float]:
    """By who made the topics. tomotopy is left out if it is not installed."""
    engine = Engine(**{"topics": TOPICS, **settings})
    engine.learn_many(event for batch in stream for event in batch.events)
    corpus = collect(stream, engine.settings.keep_stop_words)
    numbers = {word: number for number, word in enumerate(corpus.vocabulary)}
    found = {"streamlda": [[numbers[w] for w in topic.words] for topic in engine.topics(WORDS)]}
    if importlib.util.find_spec("tomotopy"):
        for name, groups in ("posts", corpus.posts), ("users", corpus.documents):
            topics = _tomotopy(corpus, groups, engine.settings.topics, peer_sweeps)
            found[f"tomotopy, by {name}"] = topics
    return {name: coherence(corpus, topics) for name, topics in found.items()}


def _tomotopy(corpus: Corpus, groups: Array, topics: int, sweeps: int) -> list[list[int]]:
    """Each topic's likeliest words, with tomotopy's default priors."""
    from tomotopy import LDAModel

    model = LDAModel(k=topics, seed=0)
    for words in coded(corpus, groups):
        model.add_doc(words)
    model.train(sweeps, workers=1)
    return [[int(word) for word, _ in model.get_topic_words(k, WORDS)] for k in range(topics)]


@click.command()
@click.argument("streams", nargs=-1, required=True)
@click.option("--peer-sweeps", type=click.IntRange(1), default=200, show_default=True)
@engine_settings
def command(streams: tuple[str, ...], peer_sweeps: int, settings: dict[str, Any]) -> None:
    """Print a Markdown table with a row for each file of events. There are 30 topics unless set."""
    rows: list[list[float]] = []
    for stream in streams:
        figures = measure(list(batches([stream], ReadOptions())), peer_sweeps, **settings)
        if not rows:
            click.echo(f"| Stream | {' | '.join(figures)} |\n|---|{'--:|' * len(figures)}")
        rows.append(list(figures.values()))
        click.echo(_row(stream, rows[-1]))
    click.echo(_row("Mean", np.mean(rows, axis=0).tolist()))


def _row(name: str, figures: Sequence[float]) -> str:
    return f"| {name} | {' | '.join(f'{figure:.3f}' for figure in figures)} |"


if __name__ == "__main__":
    main(command)
