"""The experiments of Wallach, Mimno and McCallum (NIPS 2009), with stop words kept."""

import logging
from itertools import combinations, product
from pathlib import Path
from time import process_time

import numpy as np
from matplotlib.figure import Figure

from streamlda.cli import main
from streamlda.errors import StreamldaError
from streamlda.kernels.structs import Array
from streamlda.runtime.ports import ReadOptions
from streamlda.simulations.papers import report
from streamlda.simulations.papers.command import batches, count_option, experiment
from streamlda.simulations.papers.corpus import Corpus
from streamlda.simulations.papers.fitting import LITERAL_LDA, Fit, collect
from streamlda.simulations.papers.likelihood import left_to_right
from streamlda.simulations.papers.quality import top_words, variation_of_information
from streamlda.simulations.papers.report import Table
from streamlda.text.stop_words import STOP_WORDS

PRIORS = "SS", "SA", "AS", "AA", "ASO"
TOPICS = 25, 50, 75, 100
SHOWN = 50  # the number of topics at which they are looked into
TOP_WORDS = 10
PARTICLES = 5

log = logging.getLogger("streamlda")


class Study:
    def __init__(self, corpus: Corpus, documents: int, held_out: int, sweeps: int) -> None:
        corpus = corpus.with_documents(corpus.lengths > 0)
        places = np.random.default_rng(0).permutation(corpus.size)
        held_out = min(held_out, corpus.size // 2)
        self.training = corpus.with_documents(
            (places >= held_out) & (places < held_out + documents)
        )
        self.test = corpus.with_documents(places < held_out).known_to(self.training)
        if not len(self.test.words):
            raise StreamldaError("there is too little text to hold any out")
        self.sweeps = sweeps
        self.stopped = np.isin(corpus.vocabulary, STOP_WORDS)
        self.assignments: dict[tuple[str, int], list[Array]] = {}  # by priors and K, for each seed
        self.most_used: list[list[str]] = []
        self.likelihood = Table("Held-out log probability per token (higher is better)", 3)
        self.stop_words = Table(f"Where stop words go, at K = {SHOWN}", 1)
        self.seconds = Table("CPU seconds for a fit", 1)

    def fit(self, priors: str, topics: int, seed: int) -> None:
        # Each seed and size has its own random numbers, so that no two runs start alike.
        own = seed * 1000 + topics
        fit = Fit(self.training, **LITERAL_LDA, priors=priors, topics=topics, seed=own)
        fit.converge(1)  # keeps compiling out of the time
        started = process_time()
        fit.converge(self.sweeps)
        self.seconds.add(priors, f"K = {topics}", process_time() - started)
        phi, assigned = fit.estimate()[1], fit.topics()
        chance = left_to_right(phi, fit.topic_prior(), self.test, PARTICLES, seed)
        self.likelihood.add(priors, f"K = {topics}", chance)
        self.assignments.setdefault((priors, topics), []).append(assigned)
        if topics == SHOWN:
            self._look_into(priors, assigned, top_words(phi, TOP_WORDS), seed)

    def _look_into(self, priors: str, assigned: Array, words: Array, seed: int) -> None:
        sizes = np.bincount(assigned, minlength=SHOWN)
        largest = np.argsort(-sizes, kind="stable")[:5]
        stops = self.stopped[self.training.words]
        if stops.any():
            gathered = np.isin(assigned[stops], largest).mean()
            self.stop_words.add(priors, "% of them in the 5 most used topics", 100 * gathered)
            crowded = self.stopped[words].mean(axis=1) >= 0.5
            self.stop_words.add(priors, "topics with them as half the top words", crowded.sum())
            self.stop_words.add(
                priors, "% of other tokens there", 100 * crowded[assigned[~stops]].mean()
            )
        for topic in largest if seed == 0 else ():
            spelt = " ".join(self.training.vocabulary[word] for word in words[topic])
            self.most_used.append([priors, f"{sizes[topic] / len(assigned):.1%}", spelt])

    def stability(self) -> tuple[Table, Table]:
        """Between the runs of one size, and from the smallest size to each of the others."""
        between = Table("Variation of information between runs, in bits (lower is better)", 2)
        across = Table(
            f"Variation of information from K = {TOPICS[0]}, in bits (lower is better)", 2
        )
        for (priors, topics), runs in self.assignments.items():
            for pair in combinations(runs, 2):
                between.add(priors, f"K = {topics}", variation_of_information(*pair))
            if topics != TOPICS[0]:
                for pair in zip(self.assignments[priors, TOPICS[0]], runs, strict=True):
                    across.add(priors, f"to K = {topics}", variation_of_information(*pair))
        return between, across

    def plot_sizes(self) -> Figure:
        figure = Figure(figsize=(11, 3.2), layout="constrained")
        panels = figure.subplots(1, len(TOPICS), sharey=True)
        for (axes, topics), priors in product(zip(panels, TOPICS, strict=True), PRIORS):
            runs = self.assignments[priors, topics]
            shares = [np.sort(np.bincount(run, minlength=topics))[::-1] / len(run) for run in runs]
            axes.semilogy(range(1, topics + 1), 100 * np.mean(shares, axis=0), label=priors)
            axes.set(title=f"K = {topics}", xlabel="topics, most used first")
            report.tidy(axes)
        panels[0].set_ylabel("% of tokens")
        panels[-1].legend(frameon=False)
        return figure

    def describe(self) -> list[str]:
        parts = [
            [
                name,
                f"{part.size:,}",
                f"{len(part.words):,}",
                f"{self.stopped[part.words].mean():.0%}",
            ]
            for name, part in (("training", self.training), ("held out", self.test))
        ]
        return [
            report.markdown("Corpus", ["", "documents", "tokens", "stop words"], parts),
            report.markdown(
                f"Most used topics at K = {SHOWN}, first seed",
                ["priors", "tokens", "most probable words"],
                self.most_used,
            ),
        ]


@experiment("wallach")
@count_option("--users", 800, "Most users to train on, chosen at random.")
@count_option("--held-out", 100, "Most users held out.")
@count_option("--tokens", 200, "Most tokens kept of each user, the latest first.")
@count_option("--sweeps", 1000, "Gibbs sweeps for each fit.")
def command(
    files: list[str],
    options: ReadOptions,
    to: Path,
    seeds: int,
    users: int,
    held_out: int,
    tokens: int,
    sweeps: int,
) -> None:
    """Held-out likelihood, stop words and stability of LDA under the priors of Wallach et al."""
    corpus = collect(batches(files, options), keep_stop_words=True)
    study = Study(corpus.latest(tokens), users, held_out, sweeps)
    to.mkdir(parents=True, exist_ok=True)
    for seed in range(seeds):
        log.info("seed %d of %d", seed + 1, seeds)
        for priors, topics in product(PRIORS, TOPICS):
            study.fit(priors, topics, seed)
    between, across = study.stability()
    plots = {
        "likelihood": study.likelihood.plot(),
        "stability": across.plot(),
        "topic_sizes": study.plot_sizes(),
    }
    tables = [study.likelihood, study.stop_words, between, across, study.seconds]
    report.write(to, tables, study.describe(), plots)


if __name__ == "__main__":
    main(command)
