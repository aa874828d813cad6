"""Positions saved by release 0.1.0, which count the events of a whole replay, made into marks."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import msgspec
import xxhash
from msgspec.structs import replace

from streamlda.connectors.chunks import RECORD, Item, Refused
from streamlda.connectors.files.listing import named_files
from streamlda.connectors.files.merging import Merge
from streamlda.connectors.files.ordering import is_refusal
from streamlda.connectors.files.positions import END, Count, Key, Mark, Position
from streamlda.errors import StreamldaError
from streamlda.events import Account, Block, Delete, Id, Link, Member, Post
from streamlda.runtime.ports import ReadOptions

log = logging.getLogger(__name__)

MOST_GAINED = 20  # files that a folder may have gained since it was counted
NEVER_SPLIT = 100  # 0.1.0 kept up to this many events with one time in one batch
LONGEST_GAP = 30 * 86_400  # seconds; its model's clock was slow to follow a longer leap

Counted = tuple[list[tuple[str, Mark]], Key]  # the files that were counted, and the cursor

_encode_lines = msgspec.json.Encoder().encode_lines
_BETWEEN_PATHS = re.compile(r" (?=/|[A-Za-z]:\\|\\\\)")


def as_marks(position: Position, files: Mapping[str, Path], options: ReadOptions) -> Position:
    """With a mark for each file in place of the counts that concern `files`."""
    if not position.counts:
        return position
    given, assumed = list(files.values()), []
    places = {place for file in given for place in (file, *file.parents)}
    for name, count in position.counts.items():
        paths = list(map(Path, _BETWEEN_PATHS.split(name)))
        if places.isdisjoint(paths):
            continue
        if not (found := _matched(paths, given, count, options)):
            if not (found := _assumed(paths, given, count, options)):
                raise _changed(name, count)
            assumed.append(f"{name} {'to the end' if found[1] == END else 'in part'}")
        others = {other: each for other, each in position.counts.items() if other != name}
        position = Position(position.files, *found, others).settled()
    if assumed:
        log.warning(
            f"Release 0.1.0 read {', and '.join(assumed)}, as far as its state shows, and found"
            " other events than this release does. No file is newer than that state, so they are"
            " assumed unchanged. Of what it read, only the refusals are read again."
        )
    return position


def _matched(
    paths: list[Path], given: list[Path], count: Count, options: ReadOptions
) -> Counted | None:
    """A count tells neither the order of its files, nor which were then in a folder."""
    files = _files(paths)
    gained = sorted(set(files) - set(paths), key=lambda file: (file.stat().st_mtime, file))
    for number in range(min(len(gained), MOST_GAINED) + 1):
        then = [file for file in files if file not in gained[len(gained) - number :]]
        for order in dict.fromkeys([tuple(_as_given(then, given)), tuple(then)]):
            merge = Merge(named_files(order), options, {})
            if cursor := _exact_cursor(merge, count) or _as_tables(merge, order, options, count):
                return merge.marks, cursor
    return None


def _as_tables(
    merge: Merge, files: Sequence[Path], options: ReadOptions, count: Count
) -> Key | None:
    """0.1.0 applied no platform's rules to a table. Without them, its events may be found again."""
    with suppress(StreamldaError):
        if any(each.formats.keys() - {"table"} and each.fields for each in merge.readings):
            plain = replace(options, format="table")
            return _exact_cursor(Merge(named_files(files), plain, {}), count)
    return None


def _assumed(
    paths: list[Path], given: list[Path], count: Count, options: ReadOptions
) -> Counted | None:
    """The files give other events. Unless something shows that they changed, the readers did."""
    files = _files(paths)
    then = [file for file in files if file.stat().st_mtime <= count.saved_at]
    if any(not path.is_dir() and path not in then for path in paths):
        return None
    merge = Merge(named_files(_as_given(then, given)), options, {})
    cursor, events, has_refusals = _likely_cursor(merge, count)
    events += 2 * sum(each.ignored for each in merge.readings)  # once a post and a link, maybe
    # Our count is rough. But a folder's newer files may be changed ones, so there it must suffice.
    if events < count.events * (0.5 if then == files else 1):
        return None
    if merge.is_plain and not has_refusals:  # which every release reads alike
        return None
    return [(path, replace(mark, assumed=True)) for path, mark in merge.marks], cursor


def _files(paths: list[Path]) -> list[Path]:
    return list(named_files([path for path in paths if path.exists()]).values())


def _as_given(files: list[Path], given: list[Path]) -> list[Path]:
    turns = (file for file in given if file in files)
    return [next(turns) if file in given else file for file in files]


def _items(merge: Merge) -> Iterator[tuple[Key, Item]]:
    for keys, items in merge:
        keyed = zip(keys.real.tolist(), keys.imag.tolist(), strict=True)
        yield from zip(keyed, items, strict=True)


def _exact_cursor(merge: Merge, count: Count) -> Key | None:
    """The key of the first item that was not read, or None if other events were counted."""
    digest, cursor = xxhash.xxh3_64(), END
    events = rejects = 0
    for key, item in _items(merge):
        is_refused = type(item) is Refused
        if events >= count.events - count.unread and (not is_refused or rejects >= count.rejects):
            cursor = min(cursor, key)
            if events == count.events:
                break
        rejects += is_refused
        if not is_refused:
            events += 1
            digest.update(_encode_lines([item]))
    return cursor if digest.hexdigest() == count.digest else None


def _likely_cursor(merge: Merge, count: Count) -> tuple[Key, int, bool]:
    """The same by the clock, or else by counting. Also the total, and whether any is a refusal."""
    by_count = at_clock = after_clock = END
    total = ties = 0
    may_split, has_refusals = bool(count.unread), False
    for key, item, is_counted in _as_counted(merge):
        if total >= count.events + count.rejects - count.unread and is_counted:
            by_count = min(by_count, key)
        total += is_counted
        has_refusals |= is_refusal(item)
        if key[0] == count.clock:
            at_clock, ties = min(at_clock, key), ties + 1
            may_split |= ties > NEVER_SPLIT or (item.time is None and type(item) is not Refused)
        elif ties:
            after_clock = min(after_clock, key)
    cursor = by_count
    if ties:
        cursor = max(by_count, at_clock) if may_split else after_clock
        is_stuck = after_clock[0] - at_clock[0] > LONGEST_GAP
        cursor = max(cursor, by_count) if is_stuck else min(cursor, after_clock)
    return cursor, total, has_refusals


def _as_counted(merge: Merge) -> Iterator[tuple[Key, Item, bool]]:
    """Each item, and whether 0.1.0 is likely to have had one in its place.

    It gave the same posts, links and handles, and one item for a record with none of them.
    """
    told: dict[Id, tuple[str, bool | None]] = {}
    for _, pairs in groupby(_items(merge), lambda pair: pair[0][1] // RECORD):
        keys, items = zip(*pairs, strict=True)
        counted = [type(item) in (Post, Link) for item in items]
        for index, item in enumerate(items):
            if type(item) is Account and item.handle:
                news = item.handle, item.discoverable
                counted[index] = told.get(item.user) != news or item.discoverable is False
                told[item.user] = news
        counted[0] |= not any(counted) and not _was_passed_over(items[0])
        yield from zip(keys, items, counted, strict=True)


def _was_passed_over(item: Item) -> bool:
    """Whether it comes of a record that 0.1.0 ignored: a profile's opt-out, or a list."""
    match item:
        case Account(reason=str()) | Block(target_list=str()) | Member() | Delete(of="member"):
            return True
    return False


def _changed(name: str, count: Count) -> StreamldaError:
    return StreamldaError(
        f"{name} has changed: it no longer begins with the {count.events:,} events that this state"
        " has read. Put back the old files and reading options, leave those files out of the run,"
        " or use a new state folder. If a file has only grown or been copied, date it before the"
        " state, as with `touch -t 200001010000 FILE`"
    )
