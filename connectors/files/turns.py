"""The turns that files take: activity, then dumps, then refusals, which so have the last word.

A dump has links, and no post or time. Beside dated events, it is the graph before the stream.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from streamlda.connectors.chunks import Chunk, Refused
from streamlda.connectors.files.layouts import read_file
from streamlda.connectors.files.listing import as_name
from streamlda.connectors.files.positions import END, Mark
from streamlda.connectors.formats import Decoder
from streamlda.errors import StreamldaError
from streamlda.events import Account, Link, Member, Post, Unblock
from streamlda.runtime.ports import Learner, ReadOptions

Name = TypeVar("Name")

FIRST, DUMP, SOME_REFUSALS, ONLY_REFUSALS = range(4)


def turn_of(chunks: Iterable[Chunk]) -> int:
    """Most files show in one chunk that they come first."""
    has_links, has_times, refuses = False, False, set()
    for chunk in chunks:
        has_links |= Link in map(type, chunk.items)
        has_times |= is_dated(chunk)
        if (has_links and has_times) or Post in map(type, chunk.items):
            return FIRST
        for item in () if has_links else chunk.items:
            if isinstance(item, Account):
                refuses |= set() if item.discoverable is None else {not item.discoverable}
            elif not isinstance(item, Refused | Member):
                refuses.add(not isinstance(item, Unblock))
    if has_links or True not in refuses:
        return DUMP if has_links else FIRST
    return SOME_REFUSALS if False in refuses else ONLY_REFUSALS


def in_turn(turns: Mapping[Name, int], dated: bool) -> dict[Name, bool]:
    """In order, with whether each one's links are past. Among the undated, a dump does not wait."""
    turns = {name: FIRST if turn == DUMP and not dated else turn for name, turn in turns.items()}
    return {name: turns[name] == DUMP for name in sorted(turns, key=turns.__getitem__)}


def files_in_turn(
    files: Mapping[str, Path],
    options: ReadOptions,
    saved: Mapping[str, Sequence[Mark]],
    learner: Learner,
) -> dict[str, bool]:
    """The dated events that make a dump past may be an earlier run's."""

    def chunks(name: str) -> Iterator[Chunk]:
        return read_file(files[name], name, Decoder(options))

    dated = learner.dated or any(mark.dated for marks in saved.values() for mark in marks)
    if not (dated or needs_kind(options, learner) or len(files) > 1):
        return dict.fromkeys(files, False)
    turns = {name: turn_of(chunks(name)) for name in files}
    dumps = [name for name in files if turns[name] == DUMP]
    for name in dumps if needs_kind(options, learner) else ():
        size, marks = files[name].stat().st_size, saved.get(as_name(files[name]), ())
        if not any(mark.size == size and mark.until == END for mark in marks):  # or it is too late
            ask_for_kind(chunks(name), learner.kinds)
    others = (chunk for name in files if name not in dumps for chunk in chunks(name))
    may_be_past = bool(dumps) and not options.static
    return in_turn(turns, may_be_past and (dated or any(map(is_dated, others))))


def is_dated(chunk: Chunk) -> bool:
    return any(item.time is not None for item in chunk.items)


def make_past(chunk: Chunk) -> None:
    for item in chunk.items:
        if type(item) is Link:
            item.past = True


def needs_kind(options: ReadOptions, learner: Learner) -> bool:
    return bool(learner.kinds) and "link" not in learner.kinds and "kind" not in options.constants


def ask_for_kind(chunks: Iterable[Chunk], kinds: Sequence[str]) -> None:
    """Were they follows, the lists of that kind would name those who are followed already."""
    for chunk in chunks:
        for index, item in enumerate(chunk.items):
            if type(item) is Link and item.kind == "link":
                origin = chunk.origins[index]
                raise StreamldaError(
                    f"{origin}: this dump does not say what kind of link it holds, and there are"
                    f" lists for {', '.join(kinds)}. Give --set kind={kinds[0]} or a `kind` column;"
                    " or --set kind=link, if the links are of no such kind"
                )
