"""Decayed counts of each user's events. An entry in the table is all that a new one needs."""

import math
from typing import NamedTuple

from streamlda.features.registry import LASTING_EVENTS, LASTING_SECONDS, Feature
from streamlda.kernels.jit.vectors import as_lanes, padded
from streamlda.kernels.structs import Array

# What a counter may count. "New" links are the first between a pair, and a question is "asked".
# To have "acted" is to post, or to make a link that no post came with.
SIGNALS = ["received", "received new", "sent", "sent new", "posted", "asked", "acted"]
KINDS = 4  # kinds of link that are counted apart; further ones share these counters
KIND_SIGNALS = [f"received kind {kind}" for kind in range(KINDS)]
GAIN = 8.0  # a count of an eighth, or one event three half-lives ago, is worth one bit


class Counter(NamedTuple):
    """Half-lives in events make one ladder fit any rate."""

    signal: str
    events: float = math.inf
    seconds: float = math.inf
    start: float = 0.0

    @property
    def name(self) -> str:
        life = f"{self.seconds:g} s" if self.events == math.inf else f"{self.events:g} events"
        return f"{self.signal} over {life}"

    def of_candidate(self) -> Feature:
        lasts = self.events >= LASTING_EVENTS and self.seconds >= LASTING_SECONDS
        if self.signal.startswith("received"):
            return Feature("counter", self.name, "popularity", GAIN, self.start, lasts=lasts)
        return Feature("counter", self.name, "activity", GAIN, self.start, lasts=lasts)

    def of_source(self) -> Feature:
        return Feature("source", self.name, None, GAIN)


COUNTERS = sorted(
    [
        *(Counter("received", life, start=0.1) for life in (16, 100, 600, 4e3, 3e4, 2.5e5)),
        *(Counter("received new", life, start=0.1) for life in (50, 600, 8e3, 1.2e5)),
        *(Counter("sent", life) for life in (30, 300, 4e3, 6e4)),
        *(Counter("sent new", life) for life in (300, 3e4)),
        *(Counter("posted", life, start=0.15) for life in (8, 50, 300, 2e3, 1.5e4, 1.2e5)),
        *(Counter("received", seconds=life) for life in (600, 86_400)),
        *(Counter("acted", seconds=life) for life in (120, 3_600, 172_800)),
        *(Counter(signal, 3e4) for signal in KIND_SIGNALS),
        Counter("asked", 100),
    ]
)
assert all(counter.signal in SIGNALS + KIND_SIGNALS for counter in COUNTERS), "unknown signal"
WIDTH = padded(len(COUNTERS))
LABELS = [counter.name for counter in COUNTERS] + [""] * (WIDTH - len(COUNTERS))


def counting(*signals: str) -> Array:
    """A one in the lane of each counter of these signals."""
    return as_lanes([counter.signal in signals for counter in COUNTERS])
