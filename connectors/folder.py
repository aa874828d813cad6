"""Output as JSON Lines: a folder with one file for each output, or scores on standard output."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from xxhash import xxh3_64_hexdigest

from streamlda.errors import StreamldaError
from streamlda.persistence.file import sync_folder
from streamlda.results import Update
from streamlda.runtime.outputs import (
    LOGS,
    decoded_lists,
    emptied,
    is_scores,
    output_names,
    scores_name,
)
from streamlda.runtime.ports import Outputs, Sink

log = logging.getLogger(__name__)

TAIL_BYTES = 4096
encode_lines = msgspec.json.Encoder().encode_lines


class FolderSink:
    """A position holds each file's length, with a hash of the bytes just before it.

    A restart cuts the files back to those lengths, so that each record is in them once.
    The file of a kind that was dropped has None.
    """

    def __init__(self, folder: Path, overwrite: bool) -> None:
        self.name = str(folder.resolve())
        self._folder = folder
        self._overwrite = overwrite
        self._files: dict[str, BinaryIO] = {}
        self._dropped: list[str] = []

    def start(self, position: dict[str, Any] | None, kinds: Sequence[str]) -> list[str] | None:
        names, saved = output_names(kinds), position or {}
        self._dropped = [name for name in saved if name not in names]
        with self._reporting():
            new = [name for name in names if name not in saved]
            self._claim(new if saved else [*new, *self._scores_files()])
            whole = [self._open(name, saved.get(name)) or name in LOGS for name in names]
            for name in self._dropped:
                if saved[name] and self._path(name).exists():
                    self._drop(name, saved[name])
            sync_folder(self._folder)
        return [] if all(whole) else None

    def held(self) -> set[str]:
        with self._reporting():
            names = filter(is_scores, self._files)
            return {each.user for name in names for each in self._withdrawals(name) if each.user}

    def write(self, outputs: Outputs) -> None:
        with self._reporting():
            for name, records in outputs.items():
                self._files[name].write(encode_lines(records))
                self._files[name].flush()

    def flush(self) -> dict[str, Any]:
        position: dict[str, Any] = dict.fromkeys(self._dropped)
        with self._reporting():
            for name, file in self._files.items():
                os.fsync(file.fileno())
                length = file.seek(0, os.SEEK_END)
                position[name] = [length, tail_digest(self._path(name), length)]
        return position

    def close(self) -> None:
        for file in self._files.values():
            with suppress(OSError):  # only a write that has already failed is left in the buffer
                file.close()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.jsonl"

    def _scores_files(self) -> Iterator[str]:
        """Those of any kind. A copy such as `scores.old.jsonl` is not named after its kind."""
        for path in sorted(self._folder.glob("scores.*.jsonl")):
            with path.open("rb") as file:
                if any(scores_name(e.kind) == path.stem for e in decoded_lists(islice(file, 1))):
                    yield path.stem

    def _claim(self, names: Sequence[str]) -> None:
        """Empty these files, which the position does not know."""
        self._folder.mkdir(parents=True, exist_ok=True)
        for path in map(self._path, names):
            if path.exists() and path.stat().st_size:
                if not self._overwrite:
                    raise StreamldaError(
                        f"{path} exists: choose another folder, or give --overwrite"
                    )
                os.truncate(path, 0)

    def _open(self, name: str, saved: tuple[int, str] | None) -> bool:
        """Return whether the file is now as it was at the checkpoint."""
        path = self._path(name)
        file = self._files[name] = path.open("a+b")
        if saved:
            length, tail = saved
            if tail_digest(path, length) == tail:
                file.truncate(length)
                return True
            log.warning(f"{path} was moved or changed since the checkpoint; adding to it.")
        _end_line(file)
        return False

    def _drop(self, name: str, saved: tuple[int, str]) -> None:
        """No erasure would reach the lists of a kind that is not predicted, so they all go."""
        self._open(name, saved)
        popular = [each for each in self._withdrawals("popular") if scores_name(each.kind) == name]
        self.write({name: self._withdrawals(name), "popular": popular})
        with self._files.pop(name) as file:
            os.fsync(file.fileno())

    def _withdrawals(self, name: str) -> list[Update]:
        """An empty list for each one in the file that no empty list has followed."""
        with self._path(name).open("rb") as file:
            last = {
                (each.user, each.kind): emptied(each) if each.suggestions else None
                for each in decoded_lists(file)
            }
        return list(filter(None, last.values()))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StreamldaError(f"cannot write to {self._folder}: {error.strerror}") from None


class StandardOutput:
    """The scores alone. What has been printed can be neither taken back nor read back."""

    name = "-"

    def __init__(self) -> None:
        self._kinds: list[str] = []

    def start(self, position: list[str] | bool | None, kinds: Sequence[str]) -> list[str] | None:
        """A position is the kinds that were printed, or True from release 0.1.0."""
        self._kinds = list(kinds)
        if isinstance(position, list):
            return [] if set(kinds) <= set(position) else None
        return [] if position else None

    def held(self) -> list[str]:
        return []

    def write(self, outputs: Outputs) -> None:
        for name in filter(is_scores, outputs):
            sys.stdout.buffer.write(encode_lines(outputs[name]))
        sys.stdout.buffer.flush()

    def flush(self) -> list[str]:
        return self._kinds

    def close(self) -> None:
        """Standard output stays open."""


def open_sink(location: str, overwrite: bool = False) -> Sink:
    if location == "-":
        return StandardOutput()
    return FolderSink(Path(location.removeprefix("file://")), overwrite)


def tail_digest(path: Path, length: int) -> str:
    """Of the bytes just before `length`, by which a restart knows a file for its own."""
    with path.open("rb") as file:
        start = file.seek(max(0, length - TAIL_BYTES))
        return xxh3_64_hexdigest(file.read(length - start))


def _end_line(file: BinaryIO) -> None:
    """A crash may have left half a line, which must not spoil the next."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
    if file.read(1) not in (b"", b"\n"):
        file.write(b"\n")
        file.flush()
