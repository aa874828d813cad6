"""Files as one stream in time order, less what a state has already read of each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress
from pathlib import Path

import numpy as np

from streamlda.connectors.chunks import Chunk
from streamlda.connectors.files.dumps import make_past
from streamlda.connectors.files.layouts import read_file
from streamlda.connectors.files.listing import as_name
from streamlda.connectors.files.ordering import (
    PAST,
    Clock,
    Keyed,
    Keys,
    clock_from,
    in_order,
    is_activity,
    lateness,
)
from streamlda.connectors.files.positions import Mark
from streamlda.connectors.files.tally import Tally, drop_origins, within
from streamlda.connectors.formats import Decoder
from streamlda.connectors.formats.reading import Reading
from streamlda.runtime.ports import ReadOptions


class Merge:
    """Reads every file through once when it is made, which may take a while."""

    def __init__(
        self,
        files: Mapping[str, Path],
        options: ReadOptions,
        saved: Mapping[str, Sequence[Mark]],
        dumps: Sequence[str] = (),
        refusals_last: bool = True,
    ) -> None:
        self.progress = 0.0
        self.is_plain = False  # whether the files hold only events in our own format
        self._files, self._options, self._saved = files, options, saved
        self._dumps = dumps  # the names of the files whose links are past
        self._refusals_last = refusals_last and len(files) > 1
        self._decoder = Decoder(options)
        self._tallies: dict[str, Tally] = {}  # by the files' names, in the order that they are read
        self._items = 0
        self.readings: list[Reading] = []
        self._ordered: Iterable[Keyed] = self._with_progress(
            self._again() if not dumps and self._is_in_order() else in_order(self._surveyed())
        )

    @property
    def reading(self) -> list[tuple[str, Mark]]:
        return [(as_name(self._files[name]), tally.mark) for name, tally in self._tallies.items()]

    def __iter__(self) -> Iterator[Keyed]:
        for keys, chunk in self._ordered:
            if (kept := self._decoder.roster.keeps(chunk.items)) is not None:
                keys, chunk = _only(kept, keys, chunk)
            yield (keys, chunk) if all(chunk.origins) else _only(chunk.origins, keys, chunk)
        self.progress = 1.0

    def _with_progress(self, ordered: Iterable[Keyed]) -> Iterator[Keyed]:
        passed = 0
        for keys, chunk in ordered:
            passed += len(keys)
            self.progress = min(passed / max(self._items, 1), 1.0)
            yield keys, chunk

    def _is_in_order(self) -> bool:
        """Plain events that are already in order are read twice, rather than held to sort."""
        last = -np.inf
        for keys, _ in self._tallied(Decoder(self._options)):
            if not self.is_plain or np.any(np.diff(keys.real, prepend=last) < 0):
                return False
            last = keys[-1].real
        return True

    def _surveyed(self) -> Iterator[Keyed]:
        for keys, chunk in self._tallied(self._decoder):
            self._decoder.roster.survey(chunk)
            yield keys, chunk

    def _tallied(self, decoder: Decoder) -> Iterator[Keyed]:
        self._tallies, self.readings, self._items, self.is_plain = {}, [], 0, True
        clock, first = Clock(), 0
        for name, chunks in self._in_turn(decoder):
            floor = PAST if name in self._dumps else clock.latest
            clock = clock_from(floor)
            saved = self._saved.get(as_name(path := self._files[name]), ())
            tally = self._tallies[name] = Tally(path, self._options, floor, saved)
            for keys, chunk in tally.marking(chunks, clock):
                if floor == PAST:  # only now: the mark must not depend on the other files
                    make_past(chunk)
                self._items += len(keys)
                decoder.reading.count(chunk)
                self.is_plain &= decoder.format == "events" and not decoder.roster.needed
                yield keys + 1j * first, chunk
            first += tally.mark.end
            self.readings.append(decoder.reading)

    def _again(self) -> Iterator[Keyed]:
        """What a file has gained since it was marked is left for the next run."""
        first = 0
        for name, tally in self._tallies.items():
            mark = tally.mark
            for keys, chunk in tally.keyed(self._chunks(name, self._decoder), Clock(mark.floor)):
                drop_origins(chunk, ~within(mark, keys, chunk))
                yield keys + 1j * first, chunk
            first += mark.end

    def _in_turn(self, decoder: Decoder) -> Iterator[tuple[str, Iterator[Chunk]]]:
        """Dumps wait for the others, and files of refusals for them. One chunk tells most apart."""
        late = {}
        for name in self._files:
            if name in self._dumps:
                continue
            chunks = self._chunks(name, decoder)
            first = next(chunks, Chunk())
            if self._refusals_last and not is_activity(first):
                late[name] = lateness(self._chunks(name, Decoder(self._options)))
            if not late.get(name):
                yield name, chain([first], chunks)
        for name in *self._dumps, *sorted(filter(late.get, late), key=late.__getitem__):
            yield name, self._chunks(name, decoder)

    def _chunks(self, name: str, decoder: Decoder) -> Iterator[Chunk]:
        return read_file(self._files[name], name, decoder)


def _only(kept: Sequence[object], keys: Keys, chunk: Chunk) -> Keyed:
    rest = Chunk(list(compress(chunk.items, kept)), list(compress(chunk.origins, kept)))
    return keys[np.fromiter(kept, bool, len(kept))], rest
