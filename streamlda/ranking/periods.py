"""Notices when times are so coarse, as days or years can be, that one spans several steps.

The next link is then any link of the next period. So the long horizon's heads answer, and they are
trained on each period from snapshots of the state before it.
"""

import math

from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array, Struct
from streamlda.store.clock import Clock

_MANY = 100  # links; fewer fit in one step, which is scored as a whole
_SOURCES = 20  # counted step by step; one message to very many is no period
_APART = 3_600.0  # seconds; a busy stream that is dated to the second is still in order
_SELDOM = 0.02  # of repeats come within their period, in data that sum each period up
_KEPT = 1 - 1e-4  # of the counts of repeats, at each new one


class Periods(Struct):
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.time = -math.inf  # of the latest link
        self.links = self.sources = 0  # of that time
        self.began_at = 0  # the seq before the step in which that time first came
        self.is_apart = False  # whether that time came long after the one before
        self.are_coarse = False
        self.ended = 0  # coarse periods
        self.repeats = self.repeats_at_once = 0.0  # links by a tied pair; those at the tie's time

    @property
    def in_order(self) -> bool:
        """Whether to train on the latest links in turn.

        Data that give each pair once a period would teach a file's order, and that pairs do not
        repeat. Until two periods have ended, that cannot be told.
        """
        if self.are_coarse:
            return self.ended > 1 and self.repeats_at_once >= _SELDOM * self.repeats
        return not self.is_apart or self.links < _MANY


@kernel
def turn(periods: Periods, labels: Array) -> int:
    """Count these links, which are not yet folded in.

    If they end a coarse period, return its length in events; otherwise 0.
    """
    length = 0
    for number, label in enumerate(labels):
        if label.kinds_before:
            periods.repeats = periods.repeats * _KEPT + 1
            periods.repeats_at_once = periods.repeats_at_once * _KEPT + label.repeats_at_once
        if label.time == periods.time:
            periods.links += 1
            periods.sources += label.first == number
        elif not math.isnan(label.time):
            periods.is_apart = label.time - periods.time >= _APART
            is_long = periods.links >= _MANY and periods.sources >= _SOURCES
            periods.are_coarse = periods.is_apart and is_long
            length = (periods.clock.seq - periods.began_at) * periods.are_coarse
            periods.ended += periods.are_coarse
            periods.time, periods.began_at = label.time, periods.clock.seq
            periods.links = periods.sources = 1
    return length
