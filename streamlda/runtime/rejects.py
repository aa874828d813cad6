"""Reports rejected records, and stops a run that rejects a refusal, or nearly everything."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from streamlda.errors import InvalidEvent, StreamldaError
from streamlda.refusals import UnclearRefusal
from streamlda.runtime.ports import Reject

log = logging.getLogger(__name__)

SHOWN = 5
NEARLY_ALL = 0.95
MIN_WINDOW = 1_000
MAX_WINDOW = 100_000


def stop_at_refusal(rejects: Iterable[Reject]) -> None:
    for reject in rejects:
        if reject.reason.endswith(UnclearRefusal.ENDING):
            raise InvalidEvent(f"{reject.origin}: {reject.reason}")


class RejectWatch:
    """Judges the input a window at a time.

    A window is as long as all that the model has learned, within limits: the wrong format is
    caught at once, while a stream that has proved itself survives a burst of rubbish.
    """

    def __init__(self, keep_going: bool) -> None:
        self._keep_going = keep_going
        self._shown = 0
        self._accepted = 0
        self._causes: Counter[str] = Counter()
        self._examples: dict[str, Reject] = {}

    def admit(self, rejects: Sequence[Reject]) -> None:
        """Before their batch is used, since its lists would ignore a refusal among them."""
        if not self._keep_going:
            stop_at_refusal(rejects)

    def add(self, accepted: int, rejects: Sequence[Reject], learned: int) -> None:
        self._accepted += accepted
        for reject in rejects:
            cause = re.sub(r"\d+|'.*'", "", reject.reason)[:60]
            self._causes[cause] += 1
            self._examples.setdefault(cause, reject)
            if self._shown < SHOWN:
                self._shown += 1
                more = " (later rejects are not shown here)" if self._shown == SHOWN else ""
                log.warning(f"Rejected {reject.origin}: {reject.reason}{more}")
        if self._accepted + self._causes.total() >= min(max(learned, MIN_WINDOW), MAX_WINDOW):
            self._judge()

    def end(self, learned: int) -> None:
        """A short source never fills a window."""
        if self._causes.total() > learned:
            self._judge()

    def _judge(self) -> None:
        rejected = self._causes.total()
        seen = rejected + self._accepted
        if rejected >= NEARLY_ALL * seen and not self._keep_going:
            [(cause, _)] = self._causes.most_common(1)
            example = self._examples[cause]
            raise StreamldaError(
                f"{rejected:,} of the last {seen:,} records were rejected, most of them like "
                f"{example.origin}: {example.reason}. If they have another format or other field "
                "names, give --format, --column or --mapping; to pass over them, give --keep-going"
            )
        self._accepted = 0
        self._causes.clear()
        self._examples.clear()
