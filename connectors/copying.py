"""Copying any source's events to a file or a topic, and taking up where that stopped."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, Protocol

import msgspec
import numpy as np
from xopen import xopen

from streamlda.connectors.folder import encode_lines, tail_digest
from streamlda.errors import StreamldaError
from streamlda.events import Event
from streamlda.persistence.file import read_arrays, write_arrays
from streamlda.runtime.ports import Source, key_of, saved_position
from streamlda.runtime.registry import scheme_of
from streamlda.runtime.rejects import RejectWatch
from streamlda.runtime.status import Status

SAVE_SECONDS = 2.0


class Bookmark(msgspec.Struct):
    """What `--state` keeps."""

    events: int = 0
    sources: dict[str, Any] = {}
    files: dict[str, tuple[int, str]] = {}  # each file's length, and the digest of its end


class Writer(Protocol):
    def write(self, events: Sequence[Event]) -> None: ...

    def flush(self) -> None:
        """Return once everything written is safe."""

    def close(self) -> None: ...


class StandardOutput:
    def write(self, events: Sequence[Event]) -> None:
        sys.stdout.buffer.write(encode_lines(events))
        sys.stdout.buffer.flush()

    def flush(self) -> None:
        """Each write is flushed."""

    def close(self) -> None:
        """Standard output is not ours to close."""


class EventFile:
    """JSON Lines, compressed if the name says so. On resuming, what came after the last save is
    cut off, so each event is there exactly once."""

    def __init__(self, path: Path, bookmark: Bookmark, overwrite: bool) -> None:
        self._path, self._name = path, str(path.resolve())
        self._bookmark = bookmark
        self._stream: IO[bytes] | None = None
        length, digest = bookmark.files.get(self._name, (0, ""))
        if path.exists() and not path.is_file():
            raise StreamldaError(f"{path} is not a file; give a file's name, or - for a pipe")
        if not digest and not overwrite and path.exists() and path.stat().st_size:
            raise StreamldaError(f"{path} already exists; give --overwrite to replace it")
        if length and not (path.exists() and tail_digest(path, length) == digest):
            raise StreamldaError(
                f"{path} has changed since this state wrote it; put it back, or go on in a file"
                " with another name"
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.truncate(length)

    def write(self, events: Sequence[Event]) -> None:
        self._stream = self._stream or xopen(self._path, "ab", threads=0)
        self._stream.write(encode_lines(events))

    def flush(self) -> None:
        self.close()  # which ends a compressed member, so that the file is whole
        with self._path.open("ab") as file:
            os.fsync(file.fileno())
            self._bookmark.files[self._name] = file.tell(), tail_digest(self._path, file.tell())

    def close(self) -> None:
        if self._stream:
            self._stream.close()
            self._stream = None


class Copier:
    """Confirms the output, and only then saves the position: a crash can repeat, but not lose."""

    def __init__(self, source: Source, state: Path | None) -> None:
        self.source = source
        self.status = Status()
        self._stopping = False
        self._file = state / "copy" if state else None
        self._bookmark = Bookmark()
        self._saved_at = 0.0
        if self._file and self._file.exists():
            saved = read_arrays(self._file)["bookmark"].tobytes()
            self._bookmark = msgspec.json.decode(saved, type=Bookmark)
            self._saved_at = self._file.stat().st_mtime

    def _clock(self) -> float | None:
        """The latest time among the events copied, if they all went to a file that is there."""
        with suppress(OSError, EOFError, ValueError):
            [path] = self._bookmark.files
            with xopen(path, "rb", threads=0) as file:
                lines = islice(file, self._bookmark.events)
                times = (msgspec.json.decode(line).get("time") for line in lines)
                return max(float(time) for time in times if time is not None)
        return None

    def _open_writer(self, location: str, overwrite: bool) -> Writer:
        if location == "-":
            return StandardOutput()
        if scheme_of(location) == "kafka":
            from streamlda.connectors.kafka import EventWriter  # slow to import

            return EventWriter(location)
        if "://" in location:
            raise StreamldaError("events can be copied to a file, -, or kafka://HOST:PORT/TOPIC")
        return EventFile(Path(location), self._bookmark, overwrite)

    def run(
        self, sink: str, overwrite: bool, watch: RejectWatch, rejects: IO[bytes] | None
    ) -> None:
        """Until the source ends or `stop` is called. A bad source leaves the sink untouched."""
        positions = self._bookmark.sources
        self.source.start(saved_position(self.source, positions, self._saved_at, self._clock))
        with closing(self._open_writer(sink, overwrite)) as writer:
            self._copy(writer, watch, rejects)

    def _copy(self, writer: Writer, watch: RejectWatch, rejects: IO[bytes] | None) -> None:
        status, bookmark = self.status, self._bookmark
        self._save(writer)  # so that a restart knows the file for its own
        status.ready, status.started, saved = True, time.monotonic(), time.monotonic()
        while not self._stopping:
            if (batch := self.source.read(0.1)) is None:
                status.finished = True
                break
            watch.admit(batch.rejects)
            if batch.events:
                writer.write(batch.events)
            if batch.rejects and rejects:
                rejects.write(encode_lines(batch.rejects))
                rejects.flush()
            if batch.position is not None:
                bookmark.sources[key_of(self.source)] = batch.position
            bookmark.events += len(batch.events)
            status.events += len(batch.events)
            status.rejects += len(batch.rejects)
            status.progress, status.lag = self.source.progress(), self.source.lag()
            watch.add(len(batch.events), batch.rejects, bookmark.events)
            if time.monotonic() - saved > SAVE_SECONDS:
                self._save(writer)
                saved = time.monotonic()
        self._save(writer)
        watch.end(bookmark.events)

    def stop(self) -> None:
        self._stopping = True

    def _save(self, writer: Writer) -> None:
        writer.flush()
        if self._file:
            encoded = np.frombuffer(msgspec.json.encode(self._bookmark), np.uint8)
            write_arrays(self._file, {"bookmark": encoded})
            if (position := self._bookmark.sources.get(key_of(self.source))) is not None:
                self.source.commit(position)
