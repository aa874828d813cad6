"""The panel about one topic."""

import math
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from streamlda.engine import Engine
from streamlda.web.monitor import Monitor
from streamlda.web.questions import Question

WORDS_SHOWN, USERS_SHOWN = 30, 10
PERIODS = 86_400, 3600, 60  # seconds; the longest that gives enough points is used
FEWEST_POINTS, MOST_POINTS = 12, 60


class Topic(Question):
    methods = ("POST",)

    topic: Annotated[int, Meta(ge=0)]

    def answer(self, monitor: Monitor) -> dict[str, Any]:
        engine = monitor.engine
        users = engine.top_users(self.topic, USERS_SHOWN)  # first, as it checks the number
        return {
            "topic": engine.topics(WORDS_SHOWN)[self.topic],
            "users": users,
            "handles": engine.handles(each.user for each in users),
            "history": _history(engine, self.topic),
        }


def _history(engine: Engine, topic: int) -> list[tuple[float, float]]:
    """The topic's share of the words of each period, by the period's start."""
    for seconds in PERIODS:
        counts = engine.topics_over_time(seconds, counts=True)
        if len(counts.rows) >= FEWEST_POINTS:
            break
    if not counts.rows:
        return []
    starts = range(0, len(counts.rows), math.ceil(len(counts.rows) / MOST_POINTS))
    merged = np.add.reduceat(counts.values, starts)
    shares = (merged[:, topic] / merged.sum(axis=1)).tolist()
    return [(counts.rows[at].timestamp(), share) for at, share in zip(starts, shares, strict=True)]
