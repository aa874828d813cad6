"""Files as one stream in time order, less what a state has already read of each."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np

from streamlda.connectors.chunks import Item, origins_at
from streamlda.connectors.files.layouts import read_file
from streamlda.connectors.files.listing import as_name
from streamlda.connectors.files.ordering import PAST, Clock, Keyed, Keys, clock_from, in_order
from streamlda.connectors.files.positions import Mark
from streamlda.connectors.files.tally import Tally, within
from streamlda.connectors.files.turns import make_past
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
        turns: Mapping[str, bool] | None = None,
    ) -> None:
        self.progress = 0.0
        self.is_plain = False  # whether the files hold only events in our own format
        self._files, self._options, self._saved = files, options, saved
        self._turns = turns or dict.fromkeys(files, False)  # with whether their links are past
        self._decoder: Decoder
        self._tallies: dict[str, Tally] = {}  # by the files' names, in the order that they are read
        self._items = 0
        self.readings: list[Reading] = []
        self._ordered = self._in_order()
        self._names = np.array(list(self._tallies), object)
        self._firsts = np.cumsum([0, *(tally.mark.end for tally in self._tallies.values())])

    @property
    def marks(self) -> list[tuple[str, Mark]]:
        return [(as_name(self._files[name]), tally.mark) for name, tally in self._tallies.items()]

    def __iter__(self) -> Iterator[tuple[Keys, list[Item]]]:
        passed = 0
        for keys, items, unread in self._ordered:
            passed += len(keys)
            self.progress = min(passed / max(self._items, 1), 1.0)
            if (kept := self._decoder.roster.keeps(items)) is not None:
                unread &= np.frombuffer(bytes(kept), bool)
            yield keys[unread], items if unread.all() else list(compress(items, unread.tolist()))
        self.progress = 1.0

    def origins(self, keys: Keys) -> list[str]:
        """The files' places follow one another, so a key tells where its item is from."""
        places = keys.imag.astype(np.int64)
        files = self._firsts[:-1].searchsorted(places, "right") - 1
        return origins_at(self._names[files].tolist(), places - self._firsts[files])

    def _in_order(self) -> Iterator[Keyed]:
        """Plain events that are already in order are read twice, rather than held to sort."""
        rest = self._tallied()
        parts, last = chain(list(islice(rest, 1)), rest), -np.inf
        if any(self._turns.values()) or not self.is_plain:
            return in_order(parts)
        for keys, _, _ in parts:
            if not self.is_plain or np.any(np.diff(keys.real, prepend=last) < 0):
                return in_order(self._tallied())
            last = keys[-1].real
        return self._again()

    def _tallied(self) -> Iterator[Keyed]:
        self._tallies, self.readings, self._items, self.is_plain = {}, [], 0, True
        decoder = self._decoder = Decoder(self._options)
        clock, first = Clock(), 0
        for name, is_past in self._turns.items():
            clock = clock_from(floor := PAST if is_past else clock.latest)
            saved = self._saved.get(as_name(path := self._files[name]), ())
            tally = self._tallies[name] = Tally(path, self._options, floor, saved)
            for chunk, (keys, items, unread) in tally.marking(
                read_file(path, name, decoder), clock
            ):
                if is_past:  # only now: the mark must not depend on the other files
                    make_past(chunk)
                self._items += len(keys)
                decoder.reading.count(chunk)
                decoder.roster.survey(items)
                self.is_plain &= decoder.format == "events" and not decoder.roster.needed
                yield Keyed(keys + 1j * first, items, unread)
            first += tally.mark.end
            self.readings.append(decoder.reading)

    def _again(self) -> Iterator[Keyed]:
        """What a file has gained since it was marked is left for the next run."""
        for (name, tally), first in zip(self._tallies.items(), self._firsts, strict=False):
            chunks = read_file(self._files[name], name, self._decoder)
            for chunk, (keys, items, unread) in tally.keyed(chunks, Clock(tally.mark.floor)):
                yield Keyed(keys + 1j * first, items, unread & within(tally.mark, chunk))
