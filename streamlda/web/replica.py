"""A saved model that keeps up with its folder."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from streamlda.engine import Engine
from streamlda.errors import StreamldaError
from streamlda.persistence.file import PATTERN
from streamlda.web import memory
from streamlda.web.desk import Desk, Result, Unavailable, at_rest
from streamlda.web.monitor import Monitor
from streamlda.web.panels import Person

log = logging.getLogger(__name__)

RETRY_SECONDS = 300.0  # a file may have failed only for want of memory


class Checkpoint(NamedTuple):
    """A file's name is not enough: it may be replaced, or still be arriving."""

    path: Path
    written: float
    size: int


class Replica(Desk):
    """Answers from the newest checkpoint that is whole, and only while that file exists.

    A run erases a user by removing the checkpoints that hold them, so a model that stayed on in
    memory would undo that.
    """

    def __init__(self, path: Path) -> None:
        """`path` is a state folder, or a file from `Engine.save`."""
        memory.keep_large_blocks_off_the_heap()
        self._path = path
        self._served: Checkpoint | None = None
        self._refused: dict[Checkpoint, float] = {}  # and when to try each again
        while not self.refresh():
            if self._refused.keys() >= set(found := self._checkpoints()):
                hint = "none can be read" if found else "`streamlda run --state` makes one"
                raise StreamldaError(f"no checkpoint in {path}: {hint}")

    def warm_up(self) -> None:
        """Load all the code that answers need, so that each new worker need not."""
        self.monitor.engine.warm_up()
        for user in self.monitor.popular[:1]:
            Person(user=user).answer(self.monitor)

    def refresh(self) -> bool:
        """Whether the model has changed. Questions are answered meanwhile, from the old one."""
        now = time.monotonic()
        self._refused = {each: due for each, due in self._refused.items() if due > now}
        for checkpoint in self._checkpoints():
            if checkpoint == self._served:
                return False
            if checkpoint in self._refused:
                continue
            try:
                return self._serve(Engine.load(checkpoint.path), checkpoint)
            except FileNotFoundError:  # the run has just put a newer one in its place
                return False
            except (StreamldaError, OSError, MemoryError) as error:
                log.warning(f"Passing over {checkpoint.path.name}: {error}")
                self._refused[checkpoint] = time.monotonic() + RETRY_SECONDS
        if not self._served:
            return False
        log.warning(f"{self._served.path} has gone, so nothing is served until another comes.")
        self._served = None  # first, so that no question gets the empty model
        return self._serve(Engine(), None)

    async def ask(self, question: Callable[[Monitor], Result]) -> Result:
        if not self._served:
            raise Unavailable("the checkpoint has gone, and no other can be read")
        return question(self.monitor)

    def health(self) -> dict[str, Any]:
        if not (served := self._served):
            return {"state": "stale"}
        found = self._checkpoints()
        return super().health() | {
            "seq": self.monitor.stats.seq,
            "checkpoint": served.path.name,
            "checkpoint_age": max(0.0, time.time() - served.written),
            "checkpoints_behind": found.index(served) if served in found else len(found),
        }

    def _serve(self, engine: Engine, checkpoint: Checkpoint | None) -> bool:
        self.monitor, self._served = at_rest(engine), checkpoint
        memory.give_back()
        return True

    def _checkpoints(self) -> list[Checkpoint]:
        """Newest first."""
        found = []
        with suppress(OSError):
            paths = self._path.glob(PATTERN) if self._path.is_dir() else [self._path]
            for path in sorted(paths, reverse=True):
                with suppress(FileNotFoundError):
                    facts = path.stat()
                    found.append(Checkpoint(path, facts.st_mtime, facts.st_size))
        return found
