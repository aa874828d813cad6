"""Each reader's speed on a large generated input, against the engine's on the same events.

Reading is the whole job: recognising, mapping, checking, sorting and batching. Both are timed in
the CPU seconds of the calling thread, so the engine's second thread counts as free.
"""

import csv
import json
import math
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import pyarrow
import pyarrow.parquet

from streamlda import Engine
from streamlda.connectors import from_files
from streamlda.simulations import crawls
from streamlda.simulations.crawls import Record, Said


class Layout(NamedTuple):
    suffix: str
    write: Callable[[Path, list[Record]], None]


class Figure(NamedTuple):
    events_per_second: float
    ratio: float  # to the engine's speed

    def __str__(self) -> str:
        return f"{round(self.events_per_second, -3):,.0f} | {self.ratio:.1f}"


def _write_lines(form: Callable[[Record], str]) -> Callable[[Path, list[Record]], None]:
    def write(path: Path, records: list[Record]) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.writelines(map(form, records))

    return write


def _write_csv(path: Path, records: list[Record]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)


def _write_parquet(path: Path, records: list[Record]) -> None:
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)


JSON = Layout(".jsonl", _write_lines(lambda record: json.dumps(record) + "\n"))
SSE = Layout(".sse", _write_lines(lambda record: f"event: update\ndata: {json.dumps(record)}\n\n"))
EDGES = Layout(".txt", _write_lines(lambda record: "{source} {target} {time}\n".format(**record)))
CSV = Layout(".csv", _write_csv)
PARQUET = Layout(".parquet", _write_parquet)


def _event(said: Said) -> Record:
    post = {"type": "post", "id": str(said.id), "author": str(said.user), "text": said.text}
    return post | {"time": said.time.timestamp()}


def _edge(said: Said) -> Record:
    return {"source": said.user, "target": said.to or 1, "time": int(said.time.timestamp())}


READERS: dict[str, tuple[Callable[[Said], Record], Layout]] = {
    "events": (_event, JSON),
    "bluesky": (crawls.bluesky, JSON),
    "mastodon": (crawls.mastodon, SSE),
    "twitter": (crawls.twitter, JSON),
    "twitter-v2": (crawls.twitter_v2, JSON),
    "reddit": (crawls.reddit, JSON),
    "weibospider": (crawls.weibospider, JSON),
    "weibo-crawler": (crawls.weibo_crawler, JSON),
    "weibo-crawler-csv": (crawls.weibo_crawler_row, CSV),
    "json": (crawls.row, JSON),
    "csv": (crawls.row, CSV),
    "parquet": (crawls.row, PARQUET),
    "edges": (_edge, EDGES),
}


def measure(
    records: int, readers: Iterable[str] = READERS, turns: int = 1
) -> Iterator[tuple[str, Figure]]:
    """Each reader, on records that are grouped by user, newest first, as crawls are."""
    sayings = sorted(crawls.sayings(records), key=lambda said: (said.user, -said.id))
    with tempfile.TemporaryDirectory() as folder:
        for reader in readers:
            dress, layout = READERS[reader]
            layout.write(path := Path(folder, "input" + layout.suffix), list(map(dress, sayings)))
            yield reader, time_file(path, turns)


def time_file(path: Path, turns: int) -> Figure:
    """By the best of some turns. The two take turns, so that a busy spell slows both."""
    events = list(from_files(path))
    Engine().learn_many(events[:1_000])  # which loads the compiled code
    reading = learning = math.inf
    for _ in range(turns):
        reading = min(reading, _seconds(lambda: deque(from_files(path), maxlen=0)))
        learning = min(learning, _seconds(partial(Engine().learn_many, events)))
    return Figure(len(events) / reading, learning / reading)


def _seconds(work: Callable[[], object]) -> float:
    began = time.thread_time()
    work()
    return time.thread_time() - began


@click.command()
@click.argument("readers", nargs=-1, type=click.Choice(list(READERS)))
@click.option("--records", default=100_000, show_default=True)
@click.option("--turns", default=3, show_default=True)
@click.option(
    "--file",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Time this file instead. It must have no bad record.",
)
def main(readers: tuple[str, ...], records: int, turns: int, files: tuple[Path, ...]) -> None:
    """Print a Markdown table of the readers' speeds."""
    click.echo("| Reader | Events/s | Times the engine's speed |\n|---|--:|--:|")
    timed = ((path.name, time_file(path, turns)) for path in files)
    for name, figure in timed if files else measure(records, readers or READERS, turns):
        click.echo(f"| {name} | {figure} |")


if __name__ == "__main__":
    main()
