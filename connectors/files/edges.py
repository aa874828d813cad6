"""Edge lists with no header, as SNAP and KONECT publish them: two ids, and maybe more."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from streamlda.connectors.chunks import Chunk, Refused
from streamlda.connectors.files.graphs import ITEM
from streamlda.connectors.formats import NOT_UTF8, Decoder, Numbered
from streamlda.errors import StreamldaError

COMMENTS = b"#", b"%", b'"#', b'"%'

# MT, RE and RT are what SNAP's Higgs data calls mentions, replies and retweets.
_USUAL_KIND = re.compile(
    r"(?i)(link|follow|friend|mention|reply|quote|repost|retweet|like)s?|mt|r[et]"
)
_WORDS = re.compile(r"[^\W\d].*")
_TIME = re.compile(r"\d{9,19}(\.\d+)?|\d{4}-\d\d-\d\d([T ].+)?|\d\d?[/.]\d\d?[/.]\d{4}.*")
_NUMBERS = re.compile(r"[\d\s.+-]*")
_ATTRIBUTES = re.compile(r" \{(?:.*'weight': ([-\d.e]+))?.*\}\s*$")  # as networkx writes them
_UNDIRECTED = re.compile(rb"(?im)^(# *undirected|% *sym\b)")
_TWO_SIDED = re.compile(rb"% *bip\b")
_KONECT = re.compile(rb"% *(a?sym|bip)\b")


def first_edges(head: Sequence[bytes]) -> list[list[str]]:
    """The cells of those first lines that have the usual number of them, if nearly all have."""
    rows = [
        _cells(line[:1_000].decode(errors="replace")) for line in head[:1_000] if _is_edge(line)
    ]
    widths = [len(row) for row in rows if row]
    width = max(set(widths), key=widths.count, default=0)
    return [row for row in rows if len(row) == width] if width > 1 else []


def is_plainly_edges(head: Sequence[bytes], name: str) -> bool:
    """Ids that are names cannot be told from a header, where a header is to be expected."""
    lines = [line for line in head[:1_000] if _is_edge(line) and line.strip(b",;\t\r\n")]
    if not (rows := first_edges(head)) or len(rows[0]) > 4 or len(rows) < 0.9 * len(lines):
        return False
    headed = {".csv", ".tsv"} & set(Path(name.lower()).suffixes) or b"," in lines[0]
    headed = headed or len(rows[0]) > 2 or rows[-1][0].isdecimal()
    return "".join(rows[0][:2]).isdecimal() or not headed or lines[0].rstrip().endswith(b"}")


def by_number(chosen: Mapping[str, str]) -> bool:
    """Whether columns were chosen by their places. A 0 is a name, which pandas gives."""
    return bool(chosen) and all(re.fullmatch(r"[1-9]\d?", name) for name in chosen.values())


def read_edges(
    head: Sequence[bytes], lines: Iterable[bytes | Refused], decoder: Decoder, live: bool
) -> Iterator[Chunk]:
    """After the two ids, a column of Unix times or dates is the time, and one of other numbers the
    weight. Columns go by their numbers."""
    reading, mapping = decoder.reading, decoder.mapping_of(())
    reading.layout, chosen = "edge list", mapping.fields
    columns = {str(n): cells for n, cells in enumerate(zip(*first_edges(head), strict=True), 1)}
    header = list(columns) or ["1", "2"]
    for field in (field for field, number in chosen.items() if number not in header):
        raise StreamldaError(
            f"{reading.name} has no header, so the {field}'s column is a number from 1 to"
            f" {header[-1]}"
        )
    guessed = {} if chosen.keys() & {"author", "text"} else {"source": "1", "target": "2"}
    for number, cells in list(columns.items())[2:] if guessed else ():
        is_time = number == "4" and _KONECT.match(head[0])
        guessed.setdefault("time" if is_time else _guessed_field(cells), number)
    if not chosen and not mapping.rules:
        _ask_if_unclear(columns, guessed, reading.name)
    guessed.pop("words", None)
    if "weight" in guessed and _is_rising(columns[guessed["weight"]]):
        reading.doubts["time"][guessed["weight"]] = None
    comments = b"".join(line for line in head if not _is_edge(line))
    mapping = replace(
        mapping,
        fields={f: number for f, number in guessed.items() if number not in chosen.values()}
        | chosen,
        set=({"undirected": True} if _UNDIRECTED.search(comments) else {}) | mapping.set,
        target_prefix=mapping.target_prefix or (ITEM if _TWO_SIDED.match(comments) else ""),
    )
    return decoder.rows(header, _rows(lines, header), mapping, live)


def _ask_if_unclear(
    columns: Mapping[str, Sequence[str]], guessed: Mapping[str, str], name: str
) -> None:
    if number := guessed.get("words"):
        raise StreamldaError(
            f"{name}: column {number} holds words, like {columns[number][0]!r:.40}, and there"
            f" is no header; give --column kind={number} if they are kinds of link, or else"
            " --column target=2 to leave them out"
        )
    # Traces of contacts begin with the time. Ids then recur in the next two columns, not the first.
    first, second, third = (set(columns.get(number, ())) for number in "123")
    if second & third and not first & second and _is_rising(columns["1"]) and len(third) > 5:
        raise StreamldaError(
            f"{name}: column 1 may be the source or the time; give --column source=1, or else"
            " --column time=1 --column source=2 --column target=3"
        )


def _is_rising(cells: Sequence[str]) -> bool:
    numbers = [float(cell) for cell in cells if cell.replace(".", "", 1).isdecimal()]
    return len(set(numbers)) > 2 and numbers == sorted(numbers)


def _rows(lines: Iterable[bytes | Refused], header: Sequence[str]) -> Iterator[Numbered]:
    for number, line in enumerate(lines, 1):
        if isinstance(line, Refused):
            yield number, line
        elif _is_edge(line):
            try:
                cells = _cells(line.decode())
            except UnicodeError:
                yield number, Refused.of(line, NOT_UTF8)
                continue
            if len(cells) == len(header):
                yield number, dict(zip(header, cells, strict=True))
            elif cells:
                cause = f"the line has {len(cells)} values, and the others {len(header)}"
                yield number, Refused.of(line, cause)


def _is_edge(line: bytes) -> bool:
    return not (line.startswith(COMMENTS) or line.isspace())


def _cells(line: str) -> list[str]:
    if _NUMBERS.fullmatch(line):
        return line.split()
    line = _ATTRIBUTES.sub(lambda found: f" {found[1] or 1}", line.removeprefix("\ufeff")).strip()
    unquoted = re.sub(r'"[^"]*"', "", line)
    separator = next((mark for mark in "\t;,|" if mark in unquoted), " ")
    cells = [line[:100_000].rstrip(f"{separator} ")]
    return list(map(str.strip, next(csv.reader(cells, delimiter=separator, skipinitialspace=True))))


def _guessed_field(cells: Sequence[str]) -> str:
    for field, pattern in ("time", _TIME), ("kind", _USUAL_KIND), ("words", _WORDS):
        if sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells) / 2:
            return field
    return "weight"
