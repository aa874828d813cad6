"""Gives an unfollow the kind that its follow was given."""

import re
from collections.abc import Sequence

from streamlda.connectors.chunks import Item
from streamlda.events import Link, Unlink

MOST_KINDS = 1_000  # far more than the engine takes

_STEM = re.compile("follow|friend|subscri|connect|like|favou?rite|repost|retweet|match|watch")


class Kinds:
    """A table may say `followed` or `follow_created`, and yet `unfollow`. Plain events may not."""

    def __init__(self) -> None:
        self.needed = False
        self._seen: set[str] = set()

    def match(self, items: Sequence[Item]) -> None:
        """Changes, in place, each unlink of a kind that no link has had."""
        if not self.needed:
            return
        for item in items:
            if type(item) is Link and item.kind not in self._seen and len(self._seen) < MOST_KINDS:
                self._seen.add(item.kind)
            elif type(item) is Unlink and item.kind not in self._seen:
                item.kind = self._nearest(item.kind)

    def _nearest(self, kind: str) -> str:
        if not (stem := _STEM.search(kind)):
            return kind
        if alike := sorted(seen for seen in self._seen if stem[0] in seen):
            return min(alike, key=len)
        # An edge list's follows have no kind.
        return "link" if stem[0] in ("follow", "friend") and "link" in self._seen else kind
