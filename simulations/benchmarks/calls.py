"""Single calls on a small and a large state, and how long the program takes to start.

Times are CPU times, so they leave out waiting for the disk.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click
import numpy as np

import streamlda
from streamlda import Engine
from streamlda.simulations.benchmarks.driving import feed
from streamlda.simulations.stream import simulate

_CALLS = 2000
_START = "import streamlda; streamlda.Engine().warm_up()"


def simulated(users: int) -> Engine:
    engine = Engine()
    feed(engine, simulate(20 * users, users=users))
    return engine


def measure_calls(engine: Engine) -> dict[str, float]:
    """Mean milliseconds for each call. The engine learns some events on the way."""
    engine.warm_up()
    rng, everyone = np.random.default_rng(0), engine.users()
    groups = [[everyone[n] for n in row] for row in rng.integers(len(everyone), size=(_CALLS, 100))]
    posts = (event for event in simulate() if event["type"] == "post")
    events = [
        event
        for users, post in zip(groups[::2], posts, strict=False)
        for event in (
            {"type": "post", "author": users[1], "text": post["text"]},
            {"type": "link", "source": users[1], "target": users[2]},
        )
    ]
    drafts = [{"user": post["author"], "text": post["text"]} for post in events[::2]]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        return {
            "suggest, 20": _mean_ms(lambda users: engine.suggest(users[0]), groups),
            "suggest, with a draft": _mean_ms(lambda asked: engine.suggest(**asked), drafts),
            "score, 1 target": _mean_ms(lambda users: engine.score(users[0], users[1:2]), groups),
            "score, 100 targets": _mean_ms(lambda users: engine.score(users[0], users), groups),
            "score_pairs, 50": _mean_ms(lambda ids: engine.score_pairs(ids[:50], ids[50:]), groups),
            "learn_one": _mean_ms(engine.learn_one, events),
            "save": _mean_ms(engine.save, [path]),
            "load": _mean_ms(Engine.load, [path]),
        }


def measure_starts(first_run: bool = False) -> dict[str, float]:
    """Seconds for a new process, run from a copy of the package that nobody may write to.

    As root may write all the same, the copy is also checked afterwards.
    """
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(Path(streamlda.__file__).parent, Path(folder, "site", "streamlda"))
        files = sorted(copy.rglob("*"))
        for path in copy, *files:
            path.chmod(0o555)
        variables = {"PYTHONPATH": str(copy.parent), "PYTHONDONTWRITEBYTECODE": "1"}
        found = {"--help": _process_seconds(["-m", "streamlda", "--help"], variables)}
        if first_run:
            variables["NUMBA_CACHE_DIR"] = str(Path(folder, "cache"))
        first = _process_seconds(["-c", _START], variables)
        found |= {"first run": first} if first_run else {}
        found["warm start"] = _process_seconds(["-c", _START], variables)
        if sorted(copy.rglob("*")) != files:
            raise AssertionError("the package wrote into its own folder")
    return found


def _mean_ms(call: Callable[[Any], object], arguments: Iterable[Any]) -> float:
    started = time.process_time()
    count = len([call(argument) for argument in arguments])
    return 1e3 * (time.process_time() - started) / count


def _process_seconds(arguments: list[str], variables: dict[str, str]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-P", *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


@click.command(help=__doc__)
@click.option("--large", type=click.Path(exists=True), help="A saved engine; else 100,000 users.")
@click.option("--first-run", is_flag=True, help="Also compile everything afresh.")
def main(large: str | None, first_run: bool) -> None:
    engines = simulated(2000), Engine.load(large) if large else simulated(100_000)
    sizes = " | ".join(f"{engine.stats().held['users']:,} users" for engine in engines)
    small, big = map(measure_calls, engines)
    click.echo(f"| Milliseconds | {sizes} |\n|---|--:|--:|")
    for call in small:
        click.echo(f"| {call} | {small[call]:,.3f} | {big[call]:,.3f} |")
    for start, seconds in measure_starts(first_run).items():
        click.echo(f"{start}: {seconds:.2f} s")


if __name__ == "__main__":
    main()
