"""Notices when times are so coarse, as days or years can be, that one spans several steps.

Links of one time have no order. Trained on them in turn, the ranker would learn a file's order, and
that pairs do not repeat. So it is trained on each period from snapshots of the state before it.
"""

import math

from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array, Struct
from streamlda.store.clock import Clock

_MANY = 100  # links; fewer fit in one step, which is scored as a whole
_APART = 3_600.0  # seconds; a busy stream that is dated to the second is still in order


class Periods(Struct):
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.time = -math.inf  # of the latest link
        self.links = 0  # of that time
        self.began_at = 0  # the seq before the step in which that time first came
        self.is_apart = False  # whether that time came long after the one before
        self.are_coarse = False

    @property
    def in_order(self) -> bool:
        """Whether the latest links came after the state that they were scored against."""
        return not (self.are_coarse or (self.is_apart and self.links >= _MANY))


@kernel
def turn(periods: Periods, labels: Array) -> int:
    """Count these links, which are not yet folded in.

    If they end a coarse period, return its length in events; otherwise 0.
    """
    ended = 0
    for label in labels:
        if label.time == periods.time:
            periods.links += 1
        elif not math.isnan(label.time):
            periods.is_apart = label.time - periods.time >= _APART
            periods.are_coarse = periods.is_apart and periods.links >= _MANY
            ended = (periods.clock.seq - periods.began_at) * periods.are_coarse
            periods.time, periods.links, periods.began_at = label.time, 1, periods.clock.seq
    return ended
