"""`streamlda evaluate`"""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from streamlda.cli import showing
from streamlda.cli.options import engine_settings, read_options
from streamlda.cli.reporting import show_report
from streamlda.errors import StreamldaError
from streamlda.runtime.ports import Learner, ReadOptions, introduce
from streamlda.runtime.registry import open_source

if TYPE_CHECKING:
    from streamlda.evaluation.census import Census

log = logging.getLogger(__name__)

PLOT_ENDINGS = ".png", ".svg", ".pdf"
LIVE_SAMPLE = 5000
SAMPLE_TIMES_USERS = 100_000_000  # testing a link takes a pass over all users


def _output(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Finds a bad path now, not after the whole run."""
    if path and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}")
    if path and option.name == "plot" and path.suffix.lower() not in PLOT_ENDINGS:
        raise click.BadParameter(f"the name must end in one of {', '.join(PLOT_ENDINGS)}")
    return path


OUTPUT: dict[str, Any] = {
    "metavar": "FILE",
    "type": click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path),
    "callback": _output,
}


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option("--json", **OUTPUT, help="Write every figure as JSON; - is standard output.")
@click.option("--plot", **OUTPUT, help="Draw quality over time, and the reliability of scores.")
@click.option(
    "-k", metavar="N", type=click.IntRange(1), default=10, help="For hits@k.  [default: 10]"
)
@click.option(
    "--skip",
    metavar="EVENTS",
    type=click.IntRange(0),
    default=0,
    help="Only learn from this many events at first.  [default: 0]",
)
@click.option("--split", metavar="DATE", help="Test only the links from this date or time on.")
@click.option(
    "--sample",
    metavar="LINKS",
    type=click.IntRange(100),
    help="Most links behind the figures.  [default: 1000 to 20000, fewer with more users]",
)
@click.option("--keep-order", is_flag=True, help="Take the order of the rows for that in time.")
@read_options
@engine_settings
def command(
    sources: tuple[str, ...],
    json: Path | None,
    plot: Path | None,
    k: int,
    skip: int,
    split: str | None,
    sample: int | None,
    keep_order: bool,
    options: ReadOptions,
    settings: dict[str, Any],
) -> None:
    """Measure the predictions on your data, beside heuristics.

    Each link is predicted before it is learned, and its target is ranked among all users.
    Ctrl-C reports on what has been read so far.
    """
    for output in filter(None, (json, plot)):
        if output.is_file() and output.resolve() in [Path(each).resolve() for each in sources]:
            raise StreamldaError(f"{output} is a source, so it cannot be an output too")
    moments = _readings(split, options)
    source = open_source(sources, options)

    from streamlda.engine import Engine
    from streamlda.evaluation.instants import ByInstant
    from streamlda.evaluation.report import Evaluation
    from streamlda.evaluation.split import chosen
    from streamlda.runtime.display import run_in_terminal
    from streamlda.runtime.runner import Runner

    engine, counted = Engine(**settings), None
    if source.live:
        start, expected, affordable = next(iter(moments), None), 0, LIVE_SAMPLE
    else:
        counted = _quiet_census(sources, options, skip, engine.settings.mutual)
        if counted.only_past:  # a dump beside dated posts alone, which `run` too fits as a whole
            options = msgspec.structs.replace(options, static=True)
            source = open_source(sources, options)
            counted = _quiet_census(sources, options, skip, engine.settings.mutual)
        introduce(source, Learner(engine.settings.kinds))
        start = chosen(moments, counted.times) if moments else None
        expected = len(counted.times) if start is None else int((counted.times >= start).sum())
        affordable = min(max(SAMPLE_TIMES_USERS // (counted.users + 1), 1000), 20_000)
    evaluation = Evaluation(engine, sample or affordable, skip, expected, start, thorough=True)
    if not keep_order:
        source = ByInstant(source, engine.settings, counted)
        if counted and counted.foretold:
            log.warning(
                f"{len(counted.foretold):,} past links are made again later, so the dump may have "
                "been taken after them: each is learned only when it arrives. If the dump holds "
                "another kind of link, give it a `kind` column."
            )
    runner = Runner(
        engine, source, watchers=[evaluation], keep_going=options.keep_going, converge=False
    )
    status = run_in_terminal(runner)
    report = evaluation.report(k)
    if not report.groups:
        raise StreamldaError(
            f"nothing to measure in {report.events:,} events with {report.links:,} links: a link "
            "counts only if it is not past, comes after --skip and --split, and its target was "
            "known at an earlier time, in an earlier batch of about 100 events"
        )
    if source.live and not (engine.ordered or runner.status.finished or keep_order):
        log.warning("The data has no times, so these figures take its order for the order in time.")

    if json == Path("-"):
        showing.show_json(report)
    else:
        show_report(report)
        if json:
            json.write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")
    if plot:
        from streamlda.evaluation.plot import save_plot

        save_plot(report, plot)
    sys.exit(status)


def _readings(split: str | None, options: ReadOptions) -> list[float]:
    from streamlda.evaluation.split import readings

    try:
        return [] if split is None else readings(split, options.time_format)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--split") from None


def _quiet_census(
    sources: tuple[str, ...], options: ReadOptions, skip: int, mutual: tuple[str, ...]
) -> "Census":
    from streamlda.evaluation.census import census

    logging.disable(logging.WARNING)  # the reader will say it all again
    try:
        return census(open_source(sources, options), skip, mutual)
    finally:
        logging.disable(logging.NOTSET)
