"""Which files some paths stand for, and what each is called."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from streamlda.errors import StreamldaError

log = logging.getLogger(__name__)

DATA_SUFFIXES = {".json", ".jsonl", ".ndjson", ".sse", ".csv", ".tsv", ".tab", ".txt", ".edges"}
DATA_SUFFIXES |= {".edgelist", ".parquet", ".gz", ".bz2", ".xz", ".zst"}
DATA_SUFFIXES |= {".graphml", ".gexf", ".gml", ".net", ".mtx"}

# KONECT's edges, and the parts of Twitter's archive that are read.
_DATA_NAME = re.compile(r"out\..+|(tweets?(-part\d+)?|account|follow(er|ing)|block|mute)\.js")


def named_files(paths: Sequence[Path]) -> dict[str, Path]:
    """Each file once, under a short name that no other has."""
    found: dict[Path, str] = {}
    for path in paths:
        if path.is_dir():
            for file in _data_files(path):
                found.setdefault(file.resolve(), file.relative_to(path).as_posix())
        else:
            found.setdefault(path.resolve(), path.name)
    unique = len(set(found.values())) == len(found)
    return {as_name(name if unique else file): file for file, name in found.items()}


def as_name(path: str | Path) -> str:
    """A file name need not be valid Unicode, but an origin or a position must."""
    return str(path).encode(errors="backslashreplace").decode()


def _data_files(folder: Path) -> list[Path]:
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    data = [file for file in files if _is_data(file)]
    if not data:
        raise StreamldaError(f"no data files in {folder}")
    if others := sorted(set(files) - set(data)):
        log.warning(
            "%s: left out %d files that are not data, like %r", folder, len(others), others[0].name
        )
    return data


def _is_data(file: Path) -> bool:
    name = Path(file.name.lower())
    if name.name.partition(".")[0] in ("readme", "license", "licence", "_success"):
        return False
    return bool(
        not name.suffix or DATA_SUFFIXES & {*name.suffixes} or _DATA_NAME.fullmatch(name.name)
    )
