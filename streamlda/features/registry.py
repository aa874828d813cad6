"""The registry of features. Each decorator here makes a function one of the ranker's inputs.

A feature enters as log₂(1 + gain · value), or without `logarithm` as gain · value. Logits are in
bits too, so `start`, the weight with which the ranker begins, is the power to which the feature
is raised in the score. Choose a gain that brings the input's usual range to about 0 to 8.

Weights are saved under the feature's name. If what it measures changes, change the name.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from streamlda.kernels.jit.compiler import Function, inline
from streamlda.settings import FeatureGroup

Computed = Literal["candidate", "pair", "source", "draft", "sharpness"]
Subject = Computed | Literal["counter", "retrieved", "matched"]
LASTING_EVENTS, LASTING_SECONDS = 2_000, 6 * 3_600  # half-lives; with a shorter one, news is over


class Feature(NamedTuple):
    subject: Subject
    name: str
    group: FeatureGroup | None  # for explanations, and the setting `without`
    gain: float
    start: float = 0.0
    logarithm: bool = True
    function: Callable[..., Any] | None = None
    lasts: bool = True  # whether it still tells something by the time that a held list is read

    @property
    def label(self) -> str:
        return f"{self.subject}: {self.name}"


REGISTERED: dict[str, Feature] = {}


def feature(
    subject: Computed,
    name: str,
    group: FeatureGroup | None = None,
    *,
    gain: float,
    start: float = 0.0,
    logarithm: bool = True,
) -> Callable[[Function], Function]:
    """Register a compiled function of the feature store and one user's row, or a `Pair`.

    A source's features hold for a whole list, so they only steer the hidden layer. Those of a
    draft also take the `Draft`.
    """

    def register(function: Function) -> Function:
        entry = Feature(subject, name, group, gain, start, logarithm, function)
        if entry.label in REGISTERED:
            raise ValueError(f"two features are called {entry.label!r}")
        is_compiled = any(each.function is function for each in REGISTERED.values())
        REGISTERED[entry.label] = entry
        return function if is_compiled else inline(function)

    return register
