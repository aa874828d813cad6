"""Feeds an engine in steps of 100, and accounts for its time and its memory."""

import resource
import sys
import time
from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from streamlda import Engine
from streamlda.kernels.structs import Array
from streamlda.simulations.stream import simulate

STEP = 100


class Stretch(NamedTuple):
    steps: Array  # CPU seconds of each
    making: float  # CPU seconds spent making the events, a yardstick for a busy machine

    @property
    def microseconds(self) -> float:
        """For each event."""
        return float(1e6 * self.steps.mean() / STEP)


def feed(engine: Engine, events: Iterable[dict[str, Any]]) -> Stretch:
    stream, steps, began = iter(events), [], time.process_time()
    while batch := list(islice(stream, STEP)):
        started = time.process_time()
        engine.learn_many(batch)
        steps.append(time.process_time() - started)
    return Stretch(np.array(steps), time.process_time() - began - sum(steps))


def peak_memory() -> int:
    """The most bytes that this process has had resident."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def bytes_each(engine: Engine) -> dict[str, float]:
    return engine._state.bytes_each()


def predicted_memory(engine: Engine) -> float:
    stats, each = engine.stats(), bytes_each(engine)
    return sum(each[name] * held for name, held in stats.held.items()) + stats.dormant["bytes"]


def warm_memory() -> int:
    """Run a small engine through everything; return what the process holds before a real one."""
    engine = Engine()
    engine.warm_up()
    feed(engine, simulate(30_000, users=200, churn=True))
    return peak_memory()
