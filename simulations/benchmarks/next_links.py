"""How well the next link is foreseen: MRR@20, and its ratio to that of the best heuristic.

Before each step of a stream's last 30%, the engine is asked about that step's links whose two ends
it knows. "New" are the first-time links. "Published" are the same, answered from the list that a
reader of the output would then hold. The heuristic is picked with hindsight.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import gmean

from streamlda import Engine
from streamlda.cli import main
from streamlda.events import Post
from streamlda.kernels.structs import Array
from streamlda.results import Suggestion, Update
from streamlda.simulations.benchmarks.rivals import Rivals
from streamlda.simulations.benchmarks.streams import (
    STRANGER,
    Keywords,
    Pair,
    Stream,
    benchmark,
    print_header,
    print_row,
    rank_in,
)
from streamlda.simulations.papers.command import count_option

TOP = 20
TEST_SHARE = 0.3
TASKS = "New", "All", "Published"


class Figure(NamedTuple):
    mrr: float
    ratio: float
    rival: str


def questions(stream: Stream) -> tuple[list[int], list[int]]:
    """The positions of the first-time links to ask about, and of all the links to ask about."""
    known, tied, new, every = set[str](), set[Pair](), list[int](), list[int]()
    for step in stream.steps():
        pairs = stream.pairs_in(step)
        if step.start >= (1 - TEST_SHARE) * len(stream.events):
            asked = {pair: at for pair, at in pairs.items() if known.issuperset(pair)}
            every += asked.values()
            new += [at for pair, at in asked.items() if pair not in tied]
        tied.update(pairs)
        known.update(*pairs, (str(e.author) for e in stream.events[step] if isinstance(e, Post)))
    if not new:
        raise stream.refusal("its last 30% has no first-time link between known users")
    return new, every


def reciprocals(ranks: Sequence[float]) -> Array:
    """A rank past the top counts for nothing."""
    return np.array([1 / rank if rank <= TOP else 0 for rank in ranks])


def measure(stream: Stream, engine: Engine, sample: int) -> tuple[dict[str, Figure], float]:
    """The figure of each task, and the lists published for each event."""
    generator = np.random.default_rng(0)
    new, every = (set(generator.permutation(found)[:sample]) for found in questions(stream))
    ours: dict[str, list[float]] = defaultdict(list)
    theirs: dict[bool, dict[str, list[float]]] = {False: defaultdict(list), True: defaultdict(list)}
    held: dict[str | None, Update] = {}
    rivals, published = Rivals(stream, engine), 0
    for step in stream.steps():
        for (source, target), at in stream.pairs_in(step).items():
            for task, asked, linked in ("New", new, False), ("All", every, True):
                if at in asked:
                    ours[task].append(rank_in(engine.suggest(source, TOP, linked=linked), target))
                    for name, rank in rivals.ranks(source, target, linked).items():
                        theirs[linked][name].append(rank)
            if at in new:
                ours["Published"].append(rank_in(_read(engine, source, held.get(source)), target))
        updates = engine.learn_many(stream.events[step])
        rivals.learn(step)
        held |= {update.user: update for update in updates if update.kind is None}
        published += len(updates)

    figures = {}
    for task in TASKS:
        # Sums, as a target that may not be suggested has no ranks, and is a miss for all.
        sums = {name: reciprocals(ranks).sum() for name, ranks in theirs[task == "All"].items()}
        if not any(sums.values()):
            raise stream.refusal("no heuristic foresees any of its links")
        rival, own = max(sums, key=sums.__getitem__), reciprocals(ours[task])
        figures[task] = Figure(own.mean(), own.sum() / sums[rival], rival)
    return figures, published / len(stream.events)


def _read(engine: Engine, user: str, update: Update | None) -> list[Suggestion]:
    """What a reader of the output shows: the user's list or the popular one, less their ties."""
    is_good = update and (update.expires is None or engine.seq <= update.expires)
    listed = update.suggestions[:TOP] if update and is_good else engine.suggest(STRANGER, TOP)
    return [each for each in listed if each.target != user and not engine.tied(user, each.target)]


@benchmark(__doc__)
@count_option("--sample", 3000, "Most links asked about for each task.")
def command(streams: Iterable[Stream], settings: Keywords, sample: int) -> None:
    headings = [heading for task in TASKS for heading in (f"{task}: MRR", "Ratio")]
    print_header("Stream", *headings, "Lists an event", "Best on new", "Best on all")
    ratios = []
    for stream in streams:
        figures, lists = measure(stream, Engine(**settings), sample)
        cells = [cell for f in figures.values() for cell in (f"{f.mrr:.3f}", f"{f.ratio:.2f}")]
        print_row(stream.name, *cells, f"{lists:.2f}", figures["New"].rival, figures["All"].rival)
        ratios.append([figure.ratio for figure in figures.values()])
    means = [cell for task in np.transpose(ratios) for cell in ("", f"{gmean(task):.2f}")]
    print_row("Geometric mean", *means, "", "", "")


if __name__ == "__main__":
    main(command)
