"""Notices when times are so coarse, as days or years can be, that one spans several steps.

The next link is then any link of the next period. So the long horizon's heads answer, and they are
trained on each period from snapshots of the state before it.
"""

import math

from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array, Struct
from streamlda.store.clock import Clock

_MANY = 100  # links; fewer fit in one step, which is scored as a whole
_APART = 3_600.0  # seconds; a busy stream that is dated to the second is still in order
_SELDOM = 0.02  # of repeats come within their period, in data that sum each period up
_KEPT = 1 - 1e-4  # of the counts of repeats, at each new one


class Periods(Struct):
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.time = -math.inf  # of the latest link
        self.links = 0  # of that time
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
    for label in labels:
        if label.kinds_before:
            periods.repeats = periods.repeats * _KEPT + 1
            periods.repeats_at_once = periods.repeats_at_once * _KEPT + label.repeats_at_once
        if label.time == periods.time:
            periods.links += 1
        elif not math.isnan(label.time):
            periods.is_apart = label.time - periods.time >= _APART
            periods.are_coarse = periods.is_apart and periods.links >= _MANY
            length = (periods.clock.seq - periods.began_at) * periods.are_coarse
            periods.ended += periods.are_coarse
            periods.time, periods.links, periods.began_at = label.time, 1, periods.clock.seq
    return length
