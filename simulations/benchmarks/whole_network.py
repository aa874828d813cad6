"""Packs a made-up dump of follows, learns a live stream on top, and saves and loads the state."""

import gc
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click
import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from streamlda import Engine, Link
from streamlda.connectors.files import open_source
from streamlda.runtime.ports import ReadOptions, take_dumps
from streamlda.runtime.snapshot import take_snapshot
from streamlda.simulations.benchmarks.driving import feed, peak_memory
from streamlda.simulations.stream import simulate

_ROWS_AT_ONCE = 10**6


def write_dump(path: Path, users: int, follows: int) -> None:
    """In no order. A few follow many, and a few are followed by very many."""
    generator, schema = (
        np.random.default_rng(0),
        pyarrow.schema({"source": "string", "target": "string"}),
    )
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for start in range(0, follows, _ROWS_AT_ONCE):
            draws = generator.random((2, min(_ROWS_AT_ONCE, follows - start))) ** [[1.5], [3]]
            numbers = (pyarrow.array(each).cast("string") for each in (users * draws).astype(int))
            ids = [pyarrow.compute.binary_join_element_wise("user", each, "") for each in numbers]
            writer.write_table(pyarrow.table(ids, schema=schema))


def measure(folder: Path, users: int, follows: int, events: int, memory: str) -> Iterator[str]:
    write_dump(folder / "follows.parquet", users, follows)
    engine = Engine(memory=memory)
    engine.warm_up()
    source = open_source(
        [str(folder / "follows.parquet")], ReadOptions(constants={"kind": "follow"})
    )
    began = time.process_time()
    [dump] = take_dumps(source, None, 0, ())
    engine.learn_dump(dump, everyone=False)
    rate = follows / (time.process_time() - began)
    yield f"Packed: {rate:,.0f} rows a CPU second. {_sizes(engine)}"

    stretch = feed(engine, simulate(events, users=users // 10))
    median, slow, longest = 1e3 * np.quantile(stretch.steps, [0.5, 0.99, 1])
    yield (
        f"Live: {stretch.microseconds:.0f} µs an event; a step takes {median:.1f} ms, "
        f"{slow:.1f} at 99% and {longest:,.0f} at most. {_sizes(engine)}"
    )

    asked, began = range(0, users, users // 1000), time.process_time()
    for user in asked:
        engine.suggest(f"user{user}")
    yield f"`suggest`: {1e3 * (time.process_time() - began) / len(asked):.2f} ms."

    lists, began = engine._state.ties.dormant.outgoing, time.process_time()
    lists.compact(np.zeros(len(lists.spans), np.int32))
    yield f"Compacting the outgoing lists: {time.process_time() - began:.1f} s."

    began = time.monotonic()
    with closing(take_snapshot(engine.snapshot())) as snapshot:
        pause = time.monotonic() - began
        snapshot.write(folder / "state", b"{}")
    seconds, size = time.monotonic() - began, (folder / "state").stat().st_size
    yield f"Checkpoint: a pause of {pause:.2f} s, and {size / 1e9:.1f} GB in {seconds:.0f} s."


def _sizes(engine: Engine) -> str:
    stats, arrays = engine.stats(), engine._state.arrays()
    held = {name: each.nbytes for name, each in arrays.items() if "dormant" in name}
    of_ties = sum(held[f"ties.dormant.{side}.entries"] for side in ("outgoing", "incoming"))
    of_users = sum(
        size for name, size in held.items() if name.startswith("users") or "spans" in name
    )
    ties, users = stats.dormant["ties"], stats.dormant["users"] + stats.held["users"]
    return (
        f"{ties:,} dormant ties of {of_ties / ties:.1f} bytes, and {users:,} users of "
        f"{of_users / users:.0f}; {stats.held['users']:,} active. {_peak()}"
    )


def _peak() -> str:
    return f"Peak: {peak_memory() / 1e9:.2f} GB."


@click.command(help=__doc__)
@click.option("--users", default=10_000_000, show_default=True)
@click.option("--follows", default=300_000_000, show_default=True)
@click.option("--events", default=1_000_000, show_default=True)
@click.option("--memory", default="12GB", show_default=True)
def main(users: int, follows: int, events: int, memory: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for line in measure(Path(folder), users, follows, events, memory):
            click.echo(line)
        gc.collect()  # of the first engine
        began = time.monotonic()
        Engine.load(Path(folder) / "state").learn_one(Link("user1", "user2", "follow"))
        click.echo(f"Restart: {time.monotonic() - began:.0f} s. {_peak()}")


if __name__ == "__main__":
    main()
