"""The state folder: numbered checkpoints, of which the last two are kept."""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import filelock
import msgspec

import streamlda
from streamlda.errors import InvalidSetting, StreamldaError
from streamlda.persistence.file import PARTIAL, PATTERN, read_newest, sync_folder
from streamlda.runtime.snapshot import POSITIONS, Snapshot

log = logging.getLogger(__name__)


class Positions(msgspec.Struct):
    """What a checkpoint holds beside the model."""

    sources: dict[str, Any] = {}
    sink: str | None = None  # only the last one: any other has missed some lists
    sink_position: Any = None
    converged_at: int = 0  # the seq of the last `converge`, so that a restart does not repeat it
    dumps: tuple[str, ...] = ()  # the digests of those that were packed


class StateFolder:
    """A run's sole hold on its checkpoints. The lock goes with the process, however it ends."""

    def __init__(self, folder: Path, every: float = 60.0) -> None:
        self.folder = folder
        self.every = every  # seconds between checkpoints
        self.positions = Positions()
        self.saved_at = 0.0  # when the checkpoint that was resumed was written
        self._last_good: Path | None = None
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = filelock.FileLock(folder / "lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise StreamldaError(f"another streamlda run is using {folder}") from None

    def resume(self, settings: Mapping[str, Any]) -> "streamlda.Engine":
        """The saved engine, with any `settings` that can change, or else a new one."""
        if (newest := read_newest(self.folder)) is None:
            return streamlda.Engine(**settings)
        self._last_good, arrays = newest
        self.saved_at = self._last_good.stat().st_mtime
        encoded = arrays.pop(POSITIONS).tobytes() if POSITIONS in arrays else b"{}"
        self.positions = msgspec.json.decode(encoded, type=Positions)
        try:
            engine = streamlda.Engine.restore(arrays, **settings)
        except InvalidSetting as error:
            raise InvalidSetting(f"{self.folder}: {error}") from None
        log.info(f"Resuming from {self._last_good}, after {engine.seq:,} events.")
        return engine

    def save(self, snapshot: Snapshot, positions: Positions) -> None:
        """Add a checkpoint, and only then remove all but the good one before it."""
        earlier = sorted(self.folder.glob(PATTERN))
        number = int(earlier[-1].name[-10:]) + 1 if earlier else 1
        path = self.folder / f"checkpoint-{number:010}"
        # Only the lock's holder gives the file its name: a writer may outlive a killed run.
        unnamed = path.with_name(f"{path.name}.{os.getpid()}{PARTIAL}")
        try:
            for unfinished in self.folder.glob(f"{PATTERN}.*{PARTIAL}"):
                unfinished.unlink(missing_ok=True)
            snapshot.write(unnamed, msgspec.json.encode(positions))
            unnamed.replace(path)
            sync_folder(self.folder)
        except OSError as error:
            raise StreamldaError(
                f"cannot save to {self.folder}: {error.strerror}; earlier checkpoints are whole"
            ) from None
        for old in earlier:
            if old != self._last_good:
                old.unlink()
        self._last_good = path

    def close(self) -> None:
        self._lock.release()
