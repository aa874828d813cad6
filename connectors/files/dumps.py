"""Dumps: files of undated links, which beside dated events are the graph before the stream."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from streamlda.connectors.chunks import Chunk
from streamlda.connectors.files.layouts import read_file
from streamlda.connectors.files.listing import as_name
from streamlda.connectors.files.positions import END, Mark
from streamlda.connectors.formats import Decoder
from streamlda.errors import StreamldaError
from streamlda.events import Link, Post
from streamlda.runtime.ports import Learner, ReadOptions


def past_files(
    files: Mapping[str, Path],
    options: ReadOptions,
    saved: Mapping[str, Sequence[Mark]],
    learner: Learner,
) -> list[str]:
    """The names of the dumps, if this run or an earlier one has dated events."""

    def chunks(name: str) -> Iterator[Chunk]:
        return read_file(files[name], name, Decoder(options))

    dated = learner.dated or any(mark.dated for marks in saved.values() for mark in marks)
    needs_kind = learner.kinds and "link" not in learner.kinds and "kind" not in options.constants
    if not (dated or needs_kind or len(files) > 1):
        return []
    dumps = [name for name in files if is_dump(chunks(name))]
    for name in dumps if needs_kind else ():
        size, marks = files[name].stat().st_size, saved.get(as_name(files[name]), ())
        if not any(mark.size == size and mark.until == END for mark in marks):  # or it is too late
            _ask_for_kind(chunks(name), learner.kinds)
    if not dumps or options.static:
        return []
    others = (chunk for name in files if name not in dumps for chunk in chunks(name))
    return dumps if dated or any(map(is_dated, others)) else []


def is_dump(chunks: Iterable[Chunk]) -> bool:
    """Links, and no post or time. Most files show in one chunk that they are not."""
    has_links = False
    for chunk in chunks:
        if is_dated(chunk) or Post in map(type, chunk.items):
            return False
        has_links = has_links or Link in map(type, chunk.items)
    return has_links


def is_dated(chunk: Chunk) -> bool:
    return any(item.time is not None for item in chunk.items)


def make_past(chunk: Chunk) -> None:
    for item in chunk.items:
        if type(item) is Link:
            item.past = True


def _ask_for_kind(chunks: Iterable[Chunk], kinds: Sequence[str]) -> None:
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
