"""`streamlda run`"""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from streamlda.cli.options import (
    POSITIVE,
    engine_settings,
    http_options,
    read_options,
    speed_option,
)
from streamlda.cli.serve import is_attended, keep_page_up
from streamlda.runtime.ports import Learner, ReadOptions, introduce
from streamlda.runtime.registry import open_sink, open_source, refuse_loop


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--to", metavar="SINK", help="A folder, kafka://HOST:PORT/PREFIX, or - for scores.")
@click.option("--overwrite", is_flag=True, help="Replace output files from another run.")
@click.option(
    "--state",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep checkpoints in this folder, and resume from them.",
)
@click.option(
    "--checkpoint-every",
    metavar="SECONDS",
    type=POSITIVE,
    default=60.0,
    help="Time between checkpoints.  [default: 60]",
)
@http_options
@speed_option
@read_options
@engine_settings
def command(
    sources: tuple[str, ...],
    to: str | None,
    overwrite: bool,
    state: Path | None,
    checkpoint_every: float,
    http: int | None,
    http_host: str,
    speed: float | None,
    options: ReadOptions,
    settings: dict[str, Any],
) -> None:
    """Learn from a stream or a crawl, and write link scores.

    A SOURCE is a path, - for standard input, or a URL such as kafka://HOST:PORT/TOPIC.
    With none of --to, --state and --http, the scores go to standard output.
    """
    source = open_source(sources, options)
    if to is None and state is None and http is None:
        to = "-"
    if to is not None:
        refuse_loop(sources, to, settings.get("kinds", ()))
    sink = None if to is None else open_sink(to, overwrite)

    from streamlda.engine import Engine
    from streamlda.runtime.checkpoints import StateFolder
    from streamlda.runtime.display import run_in_terminal
    from streamlda.runtime.runner import Runner

    with ExitStack() as stack:
        folder = (
            stack.enter_context(closing(StateFolder(state, checkpoint_every))) if state else None
        )
        engine = folder.resume(settings) if folder else Engine(**settings)
        introduce(source, Learner(engine.settings.kinds, dated=bool(engine.stats().time)))
        if speed:
            from streamlda.connectors.pacing import Paced

            source = Paced(source, speed)
        runner = Runner(engine, source, sink, state=folder, keep_going=options.keep_going)
        if http is not None:
            from streamlda.web import serving

            stack.enter_context(serving(runner, http_host, http, state))
        status = run_in_terminal(runner, redraw=not (to == "-" and sys.stdout.isatty()))
        if http is not None and runner.status.finished and is_attended():
            keep_page_up()
        sys.exit(status)
