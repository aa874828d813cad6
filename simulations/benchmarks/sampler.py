"""The engine's Gibbs kernel as plain LDA beside tomotopy and MALLET, and with its whole model.

Every sampler gets the same tokens, priors and sweeps from a random start, on one thread. The
later half of the sweeps are timed, and one formula gives each final sample's likelihood.
"""

import importlib.util
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy.special import gammaln

from streamlda.cli import main
from streamlda.kernels.structs import Array
from streamlda.runtime.ports import ReadOptions
from streamlda.simulations.papers.command import batches
from streamlda.simulations.papers.corpus import Corpus
from streamlda.simulations.papers.fitting import LITERAL_LDA, Fit, collect

ALPHA, BETA = 5.0, 0.01  # α is shared among the topics
TOPICS = 20, 100, 500
OURS, WHOLE = "streamlda", "with posts, cliques and links"

Run = tuple[float, Array]  # seconds for the timed sweeps, and each token's last topic


class Figure(NamedTuple):
    sampler: str
    topics: int
    tokens_per_second: float
    log_likelihood: float  # for each token


def measure(corpus: Corpus, topics: Iterable[int] = TOPICS, sweeps: int = 100) -> list[Figure]:
    """Peers that are not installed are left out."""
    corpus, half = corpus.with_documents(corpus.lengths > 0), sweeps // 2
    samplers: dict[str, Callable[[Corpus, int, int], Run]] = {OURS: plain, WHOLE: whole}
    if importlib.util.find_spec("tomotopy"):
        samplers["tomotopy"] = tomotopy
    if shutil.which("mallet"):
        samplers["MALLET"] = mallet
    figures = []
    for count in topics:
        for name, sampler in samplers.items():
            seconds, drawn = sampler(corpus, count, half)
            rate = len(drawn) * half / seconds
            figures.append(Figure(name, count, rate, log_likelihood(corpus, drawn, count)))
    return figures


def log_likelihood(corpus: Corpus, drawn: Array, topics: int) -> float:
    """Of the words and their topics together, under plain LDA."""

    def part(groups: Array, outcomes: Array, size: int, prior: float) -> float:
        cells = np.unique(groups * (outcomes.max() + 1) + outcomes, return_counts=True)[1]
        sizes = gammaln(size * prior) - gammaln(size * prior + np.bincount(groups))
        return float((gammaln(cells + prior) - gammaln(prior)).sum() + sizes.sum())

    of_topics = part(corpus.documents, drawn, topics, ALPHA / topics)
    return (of_topics + part(drawn, corpus.words, len(np.unique(corpus.words)), BETA)) / len(drawn)


def plain(corpus: Corpus, topics: int, half: int) -> Run:
    fit = Fit(corpus, **LITERAL_LDA, topics=topics, priors="fixed", alpha=ALPHA, beta=BETA)
    return _timed(fit.converge(half), half)


def whole(corpus: Corpus, topics: int, half: int) -> Run:
    links = [ends for kind in corpus.links.values() for ends in kind]
    fit = Fit(corpus, links, topics=topics, priors="fixed", alpha=ALPHA, beta=BETA)
    return _timed(fit.converge(half), half)


def _timed(fit: Fit, sweeps: int) -> Run:
    began = time.process_time()
    fit._model.sweep(sweeps)
    return time.process_time() - began, fit.topics()


def tomotopy(corpus: Corpus, topics: int, half: int) -> Run:
    from tomotopy import LDAModel

    model = LDAModel(k=topics, alpha=ALPHA / topics, eta=BETA, seed=0)
    model.optim_interval = 0
    for words in coded(corpus, corpus.documents):
        model.add_doc(words)
    model.train(half, workers=1)
    began = time.process_time()
    model.train(half, workers=1)
    seconds = time.process_time() - began
    return seconds, np.concatenate([document.topics for document in model.docs]).astype(int)


def mallet(corpus: Corpus, topics: int, half: int) -> Run:
    """A short run's time is taken from a long one's, which leaves out Java's start and warm-up."""
    with tempfile.TemporaryDirectory() as folder:

        def seconds(command: str) -> float:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                ["mallet", *command.split()], cwd=folder, check=True, capture_output=True
            )
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

        lines = (f"name label {' '.join(words)}\n" for words in coded(corpus, corpus.documents))
        Path(folder, "text").write_text("".join(lines))
        seconds(r"import-file --input text --output corpus --keep-sequence --token-regex \S+")
        short, long = (
            seconds(
                f"train-topics --input corpus --num-topics {topics} --alpha {ALPHA} --beta {BETA} "
                f"--num-iterations {sweeps} --random-seed 1 --show-topics-interval 0 "
                "--output-state state.gz"
            )
            for sweeps in (half, 2 * half)
        )
        return long - short, np.loadtxt(Path(folder, "state.gz"), int, usecols=5)


def coded(corpus: Corpus, groups: Array) -> list[list[str]]:
    """The words' numbers as text, for each group of tokens, such as `documents` or `posts`."""
    parts = np.split(corpus.words, np.flatnonzero(np.diff(groups)) + 1)
    return [list(map(str, part.tolist())) for part in parts]


def table(figures: Sequence[Figure]) -> str:
    lines = [
        "| Topics | Sampler | Million tokens/s | Time against ours | Log likelihood per token |",
        "|--:|---|--:|--:|--:|",
    ]
    ours = {each.topics: each.tokens_per_second for each in figures if each.sampler == OURS}
    for name, topics, rate, likelihood in figures:
        cells = f"{rate / 1e6:.1f} | {ours[topics] / rate:.2f} | {likelihood:.3f}"
        lines.append(f"| {topics} | {name} | {cells} |")
    return "\n".join(lines)


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("--topics", type=click.IntRange(2), multiple=True, default=TOPICS, show_default=True)
@click.option("--sweeps", type=click.IntRange(2), default=100, show_default=True)
def command(files: tuple[str, ...], topics: tuple[int, ...], sweeps: int) -> None:
    """Print a Markdown table of the samplers' speeds on a file of events."""
    corpus = collect(batches(files, ReadOptions()), keep_stop_words=False)
    click.echo(table(measure(corpus, topics, sweeps)))


if __name__ == "__main__":
    main(command)
