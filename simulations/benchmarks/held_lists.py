"""How well lists last: ten names with horizon="long", each held for a tenth of the stream.

They are made at 70%, 80% and 90% of it. The figure is how many of the first-time links of the
following tenth they hold, as a multiple of what the best heuristic's ten names hold. "Widest" is
the share of lists that name the most suggested account.
"""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from streamlda import Engine
from streamlda.cli import main
from streamlda.evaluation.figures import score_bands
from streamlda.evaluation.lists import spread
from streamlda.evaluation.trials import place_of
from streamlda.simulations.benchmarks.rivals import Rivals
from streamlda.simulations.benchmarks.streams import (
    Keywords,
    Pair,
    Stream,
    benchmark,
    print_header,
    print_row,
)
from streamlda.simulations.papers.command import count_option

SHOWN = 10
MADE_AT = 0.7, 0.8, 0.9


class Figure(NamedTuple):
    links: int
    hits: int
    rival: str
    rival_hits: int
    widest: float
    outcomes: list[tuple[float, bool, str]]  # score, whether the link went there, and its source


def measure(stream: Stream, engine: Engine, sample: int) -> Figure:
    length, rng = len(stream.events), random.Random(0)
    due = [int(share * length) for share in MADE_AT]
    rivals = Rivals(stream, engine)
    links, hits, theirs, widest, outcomes = 0, 0, Counter[str](), [], []
    for step in stream.steps():
        if due and step.start >= due[0]:
            due.pop(0)
            period = stream.pairs_in(slice(step.start, step.start + length // 10))
            coming = [pair for pair in period if _is_first_time(engine, pair)]
            share = min(sample / max(len(coming), 1), 1)
            coming = rng.sample(coming, min(len(coming), sample))
            lists = {user: engine.suggest(user, SHOWN, horizon="long") for user, _ in coming}
            for source, target in coming:
                links += 1
                hits += place_of(target, lists[source]) is not None
                ranks = rivals.ranks(source, target)
                theirs.update(name for name in ranks if ranks[name] <= SHOWN)
                outcomes += [(each.score, each.target == target, source) for each in lists[source]]
            # A score allows for links to newcomers, so its band counts them, at the same rate.
            unseen = [user for user, target in period if user in engine and target not in engine]
            for source in random.Random(0).sample(unseen, int(len(unseen) * share)):
                held = engine.suggest(source, SHOWN, horizon="long")
                outcomes += [(each.score, False, source) for each in held]
            names = [[each.target for each in listed] for listed in lists.values()]
            if found := spread(names, len(engine.users())):
                widest.append(found.widest)
        engine.learn_many(stream.events[step])
        rivals.learn(step)
    if not theirs:
        raise stream.refusal("no heuristic foresees a first-time link of its last 30%")
    return Figure(links, hits, *theirs.most_common()[0], float(np.mean(widest)), outcomes)


def _is_first_time(engine: Engine, pair: Pair) -> bool:
    return all(user in engine for user in pair) and not engine.tied(*pair)


def _print_calibration(figures: Sequence[Figure]) -> None:
    outcomes = (outcome for figure in figures for outcome in figure.outcomes)
    print_header("Scores", "Suggestions", "Mean score", "Came true")
    for band in score_bands(*map(np.array, zip(*outcomes, strict=True))):
        shares = f"{band.mean_score:.1%}", f"{band.came_true.value:.1%}"
        print_row(band.label, f"{band.suggestions:,}", *shares)


@benchmark(__doc__)
@count_option("--sample", 1000, "Most links counted in each period.")
def command(streams: Iterable[Stream], settings: Keywords, sample: int) -> None:
    print_header("Stream", "Links", "Hits", "Best heuristic", "Its hits", "Ratio", "Widest")
    figures, ratios = [], []
    for stream in streams:
        figure = measure(stream, Engine(**settings), sample)
        figures.append(figure)
        ratios.append(figure.hits / figure.rival_hits)
        counts = f"{figure.links:,}", f"{figure.hits:,}", figure.rival, f"{figure.rival_hits:,}"
        print_row(stream.name, *counts, f"{ratios[-1]:.2f}", f"{figure.widest:.0%}")
    print_row("Geometric mean", "", "", "", "", f"{gmean(ratios):.2f}", "")
    print()
    _print_calibration(figures)


if __name__ == "__main__":
    main(command)
