"""Standard input, or a named pipe: read as it comes, in the order that it comes."""

import sys
from collections.abc import Generator
from typing import Any

from streamlda.connectors.chunks import batches
from streamlda.connectors.files.layouts import read_stream
from streamlda.connectors.formats import Decoder
from streamlda.connectors.formats.reading import report
from streamlda.connectors.live import LiveSource
from streamlda.runtime.ports import Batch, ReadOptions


class Pipe(LiveSource):
    """A pipe cannot be read again, so it has no position."""

    def __init__(self, location: str, options: ReadOptions) -> None:
        super().__init__("stdin" if location == "-" else location, backlog=8)
        self._location = location
        self._decoder = Decoder(options)

    def receive(self, position: Any) -> Generator[Batch, None, None]:
        # Not sys.stdin itself: a thread blocked on its lock would abort Python's exit.
        standard = self._location == "-"
        path = sys.stdin.fileno() if standard else self._location
        with open(path, "rb", closefd=not standard) as file:
            for chunk in read_stream(file, self.name, self._decoder):
                self._decoder.reading.count(chunk)
                yield from batches([self._decoder.roster.tidy(chunk.items, chunk.origins)])
        report([self._decoder.reading])

    def rewound(self, position: Any, unread: int) -> Any:
        return None

    def lag(self) -> int | None:
        return None
