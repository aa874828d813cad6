"""Features that are summed during candidate generation, over the paths that led to a candidate.

An entry in the table is all that a new one needs. `retrieval/sources.py` walks the paths.
"""

import math
from typing import NamedTuple

import numpy as np

from streamlda.features.registry import LASTING_EVENTS, Feature
from streamlda.kernels.jit.vectors import LANES, as_lanes, padded
from streamlda.kernels.structs import Array
from streamlda.settings import FeatureGroup


class Retrieved(NamedTuple):
    """An interaction is worth half at age `fade`, or if `gap` events part the two hops to it."""

    name: str
    paths: list[str]
    fade: float = math.inf
    gap: float = math.inf
    gain: float = 16.0
    start: float = 0.1

    def of(self, group: FeatureGroup) -> Feature:
        lasts = self.fade >= LASTING_EVENTS
        return Feature("retrieved", self.name, group, self.gain, self.start, lasts=lasts)


class CandidateSource(NamedTuple):
    group: FeatureGroup  # the setting `without` turns off a group's sources with its features
    features: list[Retrieved]


_THEN_OUT, _THEN_IN = ["out out", "in out"], ["out in", "in in"]

SOURCES = {
    "contacts": CandidateSource(
        "history",
        [
            Retrieved("sent", ["out"], 2_000, gain=64, start=0.5),
            Retrieved("received", ["in"], 2_000, gain=64, start=0.5),
        ],
    ),
    "two hops": CandidateSource(
        "graph",
        [
            *(Retrieved(path, [path], start=0.2) for path in _THEN_OUT + _THEN_IN),
            Retrieved("shared contacts", _THEN_OUT + _THEN_IN, start=0.2),
            Retrieved("two random steps", ["walked"], gain=1e3, start=0.2),
            Retrieved("then out just now", _THEN_OUT, 100, gain=64),
            Retrieved("then in just now", _THEN_IN, 100, gain=64),
            Retrieved("then in lately", _THEN_IN, 3_000, gain=32),
            Retrieved("by a fresh tie", ["fresh tie"], gain=64),
            Retrieved("by fresh ties", ["fresh tie"], 300, gain=128),
            Retrieved("hops moments apart", _THEN_OUT + _THEN_IN, gap=4, gain=64),
            Retrieved("hops in one thread", _THEN_OUT + _THEN_IN, gap=300, gain=32),
        ],
    ),
    "diffusion": CandidateSource(
        "graph", [Retrieved("three random steps", ["diffused"], gain=1e4, start=0.2)]
    ),
    "three hops": CandidateSource(
        "graph",
        [
            Retrieved("linked to by peers", ["peer"], gain=64, start=0.2),
            Retrieved("linked to by peers lately", ["peer"], 1_000, gain=128),
        ],
    ),
    "active together": CandidateSource(
        "activity",
        [
            Retrieved("acted just before", ["before"], 300, gain=32),
            Retrieved("acted just after", ["after"], 300, gain=32),
            Retrieved("acted beside before", ["earlier moment"]),
        ],
    ),
    "shared text": CandidateSource(
        "text",
        [
            Retrieved("latest words led to", ["keyword led to"], 30_000, gain=32),
            Retrieved("latest words just led to", ["keyword led to"], 500, gain=32),
            Retrieved("latest words", ["keyword"], start=0.2),
            Retrieved("latest words lately", ["keyword"], 2_000, gain=32),
            Retrieved("latest words just now", ["keyword"], 100, gain=32),
            Retrieved("usual words lately", ["usual word"], 2_000, gain=64, start=0.2),
            Retrieved("usual words just now", ["usual word"], 100, gain=64),
            Retrieved("usual words led to", ["usual word led to"], 30_000, gain=32),
            Retrieved("latest topic", ["latest topic"], 2_000),
            Retrieved("usual topic", ["usual topic"], 2_000),
            Retrieved("topic just now", ["latest topic", "usual topic"], 100),
        ],
    ),
}

# A source's features lie side by side, so that its walk adds to as few vectors as can be.
_ENTRIES = [(name, each) for name, source in SOURCES.items() for each in sorted(source.features)]
FEATURES = [each.of(SOURCES[name].group) for name, each in _ENTRIES]
WIDTH = padded(len(FEATURES))


FADE_RATES = as_lanes([1 / each.fade for _, each in _ENTRIES])
GAP_RATES = as_lanes([1 / each.gap for _, each in _ENTRIES])


def summing(*paths: str) -> Array:
    """A row for each path, with a one in the lane of each feature that sums it."""
    return np.array([as_lanes([path in each.paths for _, each in _ENTRIES]) for path in paths])


def vectors_of(source: str) -> tuple[int, int]:
    """The lanes, from a vector's start, that hold the source's features."""
    own = [lane for lane, (name, _) in enumerate(_ENTRIES) if name == source]
    return own[0] // LANES * LANES, own[-1] + 1
