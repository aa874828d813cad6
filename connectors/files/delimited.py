"""Tables in text: CSV and TSV as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from streamlda.connectors.chunks import Chunk, Refused
from streamlda.connectors.files.edges import by_number, first_edges, is_plainly_edges, read_edges
from streamlda.connectors.formats import NOT_UTF8, Decoder, Numbered
from streamlda.connectors.formats.table import SEPARATORS
from streamlda.errors import StreamldaError
from streamlda.runtime.ports import MAX_RECORD_BYTES

TITLE_LINES = 30
RAGGED = "comma_separated_list_of_features"  # JODIE's last name, which stands for many columns
HALF_WRITTEN = "the last line has no end yet, so it waits for the next run"


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]


def find_header(head: Sequence[bytes], decoder: Decoder) -> Header | None:
    if decoder.named == "edges":
        return None
    for header in _possible_headers(head[: 1 if by_number(decoder.options.columns) else None]):
        if not _missing(header.names, decoder):
            return header
    return None


def read_delimited(
    head: list[bytes], rest: Iterable[bytes], decoder: Decoder, live: bool, is_growing: bool
) -> Iterator[Chunk]:
    """While a file `is_growing`, a last line with no end may be half of a row."""
    name, chosen = decoder.reading.name, decoder.mapping_of(()).fields
    header = find_header(head, decoder)
    may_be_bare = by_number(chosen) or not header or header.names[0].startswith(("#", "%"))
    is_bare = may_be_bare and (by_number(chosen) or not chosen) and is_plainly_edges(head, name)
    is_bare |= by_number(chosen) and not header and _is_data(first_edges(head)[:1])
    if is_bare or decoder.named == "edges":
        lines = (
            Refused.of(line, HALF_WRITTEN) if is_growing and line[-1:] not in b"\r\n" else line
            for line in chain(head, rest)
        )
        return read_edges(head, lines, decoder, live)
    if header is None:
        raise _unknown(head, decoder)
    decoder.reading.layout = "TSV" if header.separator == "\t" else "CSV"
    body = head[header.line :]
    if body and body[0].startswith(f'"1"{header.separator}'.encode()):  # R's numbers for its rows
        cells = next(csv.reader([body[0].decode(errors="replace")], delimiter=header.separator))
        header.names[:0] = [""] * (len(cells) == len(header.names) + 1)
    text = _Text(chain(body, rest), name, header.line, decoder.options.keep_going)
    rows = _rows(text, header, _quoting(body, header.separator), is_growing)
    return decoder.rows(header.names, rows, live=live)


def _is_data(rows: Iterable[list[str]]) -> bool:
    """A header has no numbers or dates."""
    return any(re.fullmatch(r"[\d.:/ -]{2,}", cell) for row in rows for cell in row)


def _missing(names: list[str], decoder: Decoder) -> str | None:
    return decoder.table(names, decoder.mapping_of(names)).missing()


def _unknown(head: Sequence[bytes], decoder: Decoder) -> StreamldaError:
    name = decoder.reading.name
    for number, line in enumerate(head[:TITLE_LINES], 1):
        if "\ufffd" in line.decode(errors="replace"):  # which may be why no header was found
            return StreamldaError(f"{name}:{number}: {NOT_UTF8}")
    first, *others = first_edges(head) or [[]]
    names, *rows = (re.split(rb'"?[,;\t] *"?', line.strip(b'"\r\n')) for line in head[:4])
    if len(rows) > 1 and names[1 : len(rows) + 1] == [row[0] for row in rows]:
        return StreamldaError(f"{name} is an adjacency matrix, which is not supported")
    # No header's names come again among the ids.
    if set(first[:2]) & {cell for row in others for cell in row[:2]} and len(first) < 5:
        return StreamldaError(
            f"{name} seems to have no header; for an edge list, give --format edges"
        )
    headers = [each.names for each in _possible_headers(head) if each.separator != " " or others]
    if likely := max(headers, key=len, default=[]):
        hint = "; with no header, a NAME is the column's number" * _is_data([likely])
        return StreamldaError(f"{name}: {_missing(likely, decoder)}{hint}")
    return StreamldaError(f"{name} is not JSON, a table, an edge list or a graph file")


def _possible_headers(head: Sequence[bytes]) -> Iterator[Header]:
    for number, line in enumerate(head[:TITLE_LINES], 1):
        text = line[:100_000].decode(errors="replace").rstrip("\r\n")
        if text.lstrip().startswith(("{", "[")):
            return
        for separator in SEPARATORS:
            # With spaces, any title that says "from" and "to" would pass for a header.
            words = separator != " " or re.fullmatch(r'("?)\w+\1( +\1\w+\1){1,4} *', text)
            if separator in text and words:
                cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
                names = [cell.strip() for cell in cells]
                unique = [f"{n} ({i + 1})" if n in names[:i] else n for i, n in enumerate(names)]
                yield Header(number, separator, unique)


def _quoting(lines: Sequence[bytes], separator: str) -> dict[str, Any]:
    """Spreadsheets double a quotation mark in a cell, and R may put a backslash before it.
    Databases leave those of TSV as they are."""
    texts = [line.decode(errors="replace") for line in lines]
    choices: list[dict[str, Any]] = [{}, {"escapechar": "\\"}]
    for quoting in choices:
        try:
            list(csv.reader(texts, delimiter=separator, strict=True, **quoting))
        except csv.Error as error:
            if "expected after" in str(error):
                continue
        return quoting
    return {"quoting": csv.QUOTE_NONE} if separator == "\t" else {}


class _Text:
    """Lines as text, for `csv.reader`. One bad line is a slip, but most of them an encoding."""

    def __init__(self, lines: Iterable[bytes], name: str, number: int, keep_going: bool) -> None:
        self.name, self.number, self.last, self.last_bad = name, number, b"", 0
        self._lines, self._keep_going = lines, keep_going

    def __iter__(self) -> Iterator[str]:
        credit = 0  # the lines that show the text to be UTF-8, less those that are not
        for line in self._lines:
            self.number, self.last = self.number + 1, line
            try:
                text = line.decode()
                credit += not text.isascii()
            except UnicodeError:
                text, self.last_bad, credit = line.decode(errors="replace"), self.number, credit - 1
                if credit < 0 and not self._keep_going:
                    raise StreamldaError(f"{self.name}:{self.number}: {NOT_UTF8}") from None
            yield text.removeprefix("\ufeff")  # each append may add a mark


def _rows(
    text: _Text, header: Header, quoting: dict[str, Any], is_growing: bool
) -> Iterator[Numbered]:
    """Each row that holds something, with its first line's number."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    reader = csv.reader(
        text, delimiter=header.separator, skipinitialspace=True, strict=True, **quoting
    )
    names, width = header.names, len(header.names)
    while True:
        number, cause = text.number + 1, None
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            row, cause = [], f"the row's quoting or size is wrong: {error}"
            if is_growing and "end of data" in cause and text.number < number + TITLE_LINES:
                cause = HALF_WRITTEN
            elif text.number > number:  # no telling how many rows it swallowed
                raise StreamldaError(
                    f"{text.name}:{number}: a quotation mark is not closed"
                ) from None
        filled = len(row) - row.count("")
        if is_growing and text.last[-1:] not in b"\r\n":
            cause = HALF_WRITTEN
        elif text.last_bad >= number:
            cause = NOT_UTF8
        elif (filled == 1 and (width > 2 or len(row) != 2)) or (
            len(row) > width and any(row[width:]) and names[-1] != RAGGED
        ):
            cause = f"the row has {filled} filled cells, and the header {width}"
        if cause:
            yield number, Refused.of(text.last, cause)
        # Tables joined end to end repeat their header.
        elif filled and (row[0] != names[0] or row[:2] != names[:2]):
            yield number, dict(zip(names, row))  # noqa: B905, as the keyword takes time
