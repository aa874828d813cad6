"""Ids, users, flags and texts as records hold them, which is however their last tool saved them."""

import ast
import json
import re
from contextlib import suppress
from email.utils import getaddresses
from typing import Any

from msgspec import Struct
from numpy import ndarray

from streamlda.connectors.formats.posts import checked, checked_text
from streamlda.events import MAX_ID_LENGTH, MAX_TEXT_LENGTH

# As spreadsheets, SQL, R, Python and Reddit write nothing. `Nan` and `Na` are names.
NOTHING = {"", "-", "\\N", "N/A", "#N/A", "NA", "<NA>", "nan", "NaN", "NaT", "None", "null", "NULL"}
NOTHING |= {"[deleted]", "[removed]"}
ID_KEYS = "user_id", "id_str", "id", "_id"

_WHOLE_FLOAT = re.compile(r"([1-8]?\d{1,15})[.,]0+")
ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d\.\d+E\d\d|\d{16,}\.0")
_ADDRESS = re.compile(r"\w@[\w-]+\.\w")
_NAMED_ADDRESS = re.compile(r"[^<>]*<([^<>@\s]+@[^<>\s]+)>")
_NEGATIVE = re.compile(r"(?i)[-\u2212(][0., ]*[1-9].*|[0., ]*[1-9].*-|neg(ative)?|distrust")
_R_VECTOR = re.compile(r"c\((.*)\)")
_R_ESCAPE = re.compile(r"<U\+((?!D[89A-F])[\dA-F]{4}|000[1-9A-F][\dA-F]{4})>")
_PYTHON_TIME = re.compile(r"datetime\.datetime\([^()]*\)")
_SNSCRAPE_USER = re.compile(r"(?:^\[|, )User\(username='(\w+)', (?:displayname=.*?, )??id=(\d+)")
_FLAGS: dict[str, bool | None] = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", "falsch", "faux", "falso"), False),
    **dict.fromkeys(map(str.lower, NOTHING)),
}


class Person(Struct, gc=False):
    id: str | None
    handle: str | None = None
    protected: bool = False


class Spoilt(ValueError):
    """An id that is past mending. The rest of its record may still be of use."""


def as_id(cell: Any) -> str | None:
    """The id as a string, whole, or None for an empty cell."""
    if type(cell) is not str:
        if cell is None or cell != cell:
            return None
        if type(cell) is not int:
            if isinstance(cell, float) and not (cell.is_integer() and abs(cell) < 2**53):
                raise Spoilt(f"the id {cell} was rounded as a float; store ids as text")
            if isinstance(cell, bool | bytes | list | dict):
                raise ValueError(f"an id must be text or a whole number, not {cell!r:.40}")
        cell = str(int(cell) if isinstance(cell, float) else cell)
    if not cell.isalnum() and (cell := cell.strip()) and cell[0].isdecimal():
        if whole := _WHOLE_FLOAT.fullmatch(cell):  # pandas writes 7.0 in a column with gaps
            return whole[1]
        if ROUNDED.fullmatch(cell):
            raise Spoilt(f"the id {cell} was rounded by a spreadsheet; save the column as text")
    return None if cell in NOTHING else cell if len(cell) <= MAX_ID_LENGTH else checked(cell)


def as_ids(cell: Any) -> list[str]:
    return [person.id for person in as_names(cell) if person.id]


def as_names(cell: Any) -> list[Person]:
    """From handles, in which there is no space."""
    return as_people(cell, r"[\s,;|]")


def as_person(cell: Any) -> Person | None:
    """From an id, an email address, or an object with an id or a handle."""
    if type(cell) is str and not cell.isalnum():
        address = _NAMED_ADDRESS.fullmatch(cell)
        cell = address[1] if address else parsed(cell)
    if type(cell) is not dict:
        return Person(user) if (user := as_id(cell)) else None
    for key in ID_KEYS:
        if (id := cell.get(key)) is not None:
            break
    id = as_id(id)
    handle = as_id(cell.get("screen_name") or cell.get("username") or cell.get("nick_name"))
    return Person(id, handle, cell.get("protected") in (True, "True")) if id or handle else None


def as_people(cell: Any, separator: str | None = None) -> list[Person]:
    """From one user or a list. `separator` is a pattern for what else may stand between them."""
    if type(cell) is str and cell and not cell.isalnum() and as_id(cell[:100]):
        cell = parsed(cell)
        if type(cell) is str and cell.count("@") > 1 and _ADDRESS.search(cell):
            cell = [address for _, address in getaddresses([cell.replace(";", ",")])] or cell
        elif type(cell) is str and separator and not _WHOLE_FLOAT.fullmatch(cell):
            cell = [cell] if _NAMED_ADDRESS.fullmatch(cell) else re.split(separator, cell)
    if type(cell) is not str and isinstance(cell, (list, tuple, ndarray)):
        return list(filter(None, map(as_person, cell))) if len(cell) else []
    return [person] if cell != "" and (person := as_person(cell)) else []


def parsed(cell: Any) -> Any:
    """The list or object that JSON, Python or R has written into a cell. Or else the cell."""
    if type(cell) is not str or not cell.startswith(("[", "{", "c(")):
        return cell
    if users := _SNSCRAPE_USER.findall(cell):
        return [{"username": handle, "id": id} for handle, id in users]
    text = f"[{vector[1]}]" if (vector := _R_VECTOR.fullmatch(cell)) else cell
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(_PYTHON_TIME.sub("None", text))
    if "'" in cell or '"' in cell:
        raise Spoilt(f"cannot read the list or object {cell!r:.40}")
    return cell


def as_flag(cell: Any) -> bool | None:
    try:
        return _FLAGS[written(cell).lower()]
    except KeyError:
        raise ValueError(f"is {cell!r:.40} true or false? Write one of those") from None


def as_word(cell: Any) -> str | None:
    return None if (word := str(cell).strip()) in NOTHING else word


def is_negative(cell: Any) -> bool:
    """Whether a weight is negative, as a number, an account book or a word may put it."""
    return bool(_NEGATIVE.fullmatch(str(cell).strip()))


def as_text(cell: Any) -> str | None:
    """The parts of a list, such as a title and a body, are lines."""
    if type(cell) is not str:
        if type(cell) in (dict, bytes):
            raise ValueError(f"the text must be a string, not a {type(cell).__name__}")
        if type(cell) is list:
            return checked_text("\n".join(as_text(part) or "" for part in cell if part))
        return checked_text(str(cell)) if cell == cell else None
    if "<" in cell:
        cell = _R_ESCAPE.sub(lambda code: chr(int(code[1], 16)), cell)
    return cell if len(cell) <= MAX_TEXT_LENGTH else checked_text(cell)


def written(cell: Any) -> str:
    return str(cell).strip().removesuffix(".0")
