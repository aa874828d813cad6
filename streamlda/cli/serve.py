"""`streamlda serve`"""

import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import click

from streamlda.cli import asking
from streamlda.cli.options import http_options

log = logging.getLogger(__name__)

DEFAULT_PORT = 8000
POLL_SECONDS = 0.25


@click.command()
@asking.state_option
@http_options
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(1, 256),
    default=1,
    help="Processes that answer, sharing one copy of the model.  [default: 1]",
)
def command(state: Path, http: int | None, http_host: str, workers: int) -> None:
    """Serve the page and the API from the newest checkpoint, and follow later ones.

    The port is 8000 unless --http gives another.
    """
    from streamlda.web.replica import Replica
    from streamlda.web.server import listening, serving_at
    from streamlda.web.workers import Workers

    if workers > 1 and not hasattr(os, "fork"):
        raise click.UsageError("--workers needs a system that can fork")
    replica, port = Replica(state), DEFAULT_PORT if http is None else http
    replica.warm_up()
    if workers == 1:
        with serving_at(replica, http_host, port):
            wait_for_stop(replica.refresh)
        return
    with (
        listening(replica, http_host, port) as (listener, config, _),
        closing(Workers(workers, listener, config)) as pool,
    ):
        wait_for_stop(lambda: pool.tend(renew=replica.refresh()))


def is_attended() -> bool:
    """Whether someone at a terminal could press Ctrl-C."""
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def keep_page_up() -> None:
    log.info("The page stays up until Ctrl-C.")
    wait_for_stop()


def wait_for_stop(meanwhile: Callable[[], object] = lambda: None) -> None:
    """Returns on Ctrl-C or SIGTERM."""
    with suppress(KeyboardInterrupt):
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, signal.default_int_handler)
        while True:
            meanwhile()
            time.sleep(POLL_SECONDS)
