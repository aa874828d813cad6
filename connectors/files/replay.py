"""Files as a source, which gives the same batches on every replay."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from streamlda.connectors.chunks import Item, Located, Refused, batches
from streamlda.connectors.files.counts import as_marks
from streamlda.connectors.files.large_dumps import large_dumps
from streamlda.connectors.files.merging import Merge
from streamlda.connectors.files.positions import END, Position
from streamlda.connectors.files.turns import files_in_turn
from streamlda.connectors.formats import Decoder
from streamlda.connectors.formats.reading import report
from streamlda.dump import Dump
from streamlda.runtime.ports import FILES, Batch, Learner, ReadOptions


class Replay:
    """One position covers every file that a state has read, so a run may be given any of them."""

    live = False
    key = FILES
    learner = Learner()

    def __init__(self, name: str, files: Mapping[str, Path], options: ReadOptions) -> None:
        self.name = name
        self._files = files  # by the name that origins give them
        self._options = Decoder(options).options  # which refuses bad ones at once
        self._batches: Iterator[Batch] = iter(())
        self._progress = 0.0
        self._given = 1.0  # the share of what was read that has gone out in batches
        self._rewind: Callable[[int], Any]  # the last batch's position, less some events

    def take_dumps(self, position: Any, more_than: int, packed: Collection[str]) -> list[Dump]:
        dumps = large_dumps(self._files, self._options, self.learner, position, more_than, packed)
        self._files = {name: path for name, path in self._files.items() if name not in dumps}
        return list(dumps.values())

    def start(self, position: Any) -> None:
        """Reads every file through once, which may take a while."""
        saved = msgspec.convert(position or {}, Position)
        known = as_marks(saved.settled(), self._files, self._options)
        turns = files_in_turn(self._files, self._options, known.files, self.learner)
        merge = Merge(self._files, self._options, known.files, turns)
        report(merge.readings)
        # The same run again keeps its own position, so that a crash leaves no trace.
        files = saved.files if merge.marks == saved.reading else known.files
        self._batches = self._with_cursors(merge, Position(files, merge.marks, END, known.counts))
        if known.counts != saved.counts:  # worth saving, even if nothing is new
            self._batches = chain([Batch(position=known.as_json())], self._batches)

    def read(self, timeout: float) -> Batch | None:
        return next(self._batches, None)

    def rewound(self, position: Any, unread: int) -> Any:
        return self._rewind(unread)

    def commit(self, position: Any) -> None:
        """The position in the checkpoint is all there is to keep."""

    def progress(self) -> float | None:
        return self._progress * self._given

    def lag(self) -> int | None:
        return None

    def close(self) -> None:
        self._batches = iter(())

    def _with_cursors(self, merge: Merge, end: Position) -> Iterator[Batch]:
        during, given = end.as_json(), 0
        keys: list[complex] = []
        items: list[Item] = []

        def parts() -> Iterator[Located]:
            for their_keys, some in merge:
                keys.extend(their_keys.tolist())
                items.extend(some)
                self._progress = merge.progress
                yield some, merge.origins(their_keys)
            self._progress = 1.0

        def at(key: complex) -> dict[str, Any]:
            return during | {"cursor": [key.real, key.imag]}

        def rewind(unread: int) -> Any:
            events = [keys[n] for n in range(size) if type(items[n]) is not Refused]
            return at(events[-unread])

        self._rewind = rewind
        for batch in batches(parts()):
            size = len(batch.events) + len(batch.rejects)
            batch.position = at(keys[size]) if size < len(keys) else end.settled().as_json()
            given += size
            self._given = given / max(given + len(keys) - size, 1)
            yield batch
            del keys[:size], items[:size]
