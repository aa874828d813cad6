"""`streamlda demo`"""

import logging
import sys
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from streamlda.cli import showing
from streamlda.cli.options import http_options
from streamlda.cli.serve import keep_page_up
from streamlda.evaluation.trials import FIRST_TIME, OURS
from streamlda.interop import answers
from streamlda.runtime.ports import ReadOptions
from streamlda.runtime.registry import open_source

if TYPE_CHECKING:
    from streamlda.engine import Engine
    from streamlda.evaluation.report import Report

log = logging.getLogger(__name__)

EVENTS = 60_000
LIVE_SPEED = 1000  # the simulated clock runs this much faster than ours
SAMPLE = 3000
LINK_SHARE = 0.44  # of the simulated events, roughly
TOPICS_SHOWN, USERS_SHOWN, SUGGESTIONS_SHOWN = 12, 3, 3


@click.command()
@click.option(
    "--events",
    metavar="N",
    type=click.IntRange(1000),
    help=f"Length of the stream.  [default: {EVENTS}; with --http, endless]",
)
@click.option(
    "--users", metavar="N", type=click.IntRange(50), default=2000, help="How many.  [default: 2000]"
)
@click.option("--seed", metavar="N", type=click.IntRange(0), default=0, help="Of stream and model.")
@http_options
def command(events: int | None, users: int, seed: int, http: int | None, http_host: str) -> None:
    """Learn a simulated social network, and show what was found."""
    from streamlda.connectors.pacing import Paced
    from streamlda.engine import Engine
    from streamlda.evaluation.report import Evaluation
    from streamlda.runtime.display import run_in_terminal
    from streamlda.runtime.runner import Runner

    live = events is None and http is not None
    events = events or EVENTS
    url = f"simulated://?events={'null' if live else events}&users={users}&seed={seed}&chinese=true"
    source = open_source([url], ReadOptions())
    engine = Engine(seed=seed)
    evaluation = Evaluation(engine, SAMPLE, expected=int(events * LINK_SHARE))
    runner = Runner(engine, Paced(source, LIVE_SPEED) if live else source, watchers=[evaluation])
    with ExitStack() as stack:
        if http is not None:
            from streamlda.web import serving

            stack.enter_context(serving(runner, http_host, http))
        log.info(f"Learning from {users:,} simulated users{', until Ctrl-C' if live else ''}.")
        status = run_in_terminal(runner)
        with runner.shared.asking():
            _show_topics(engine)
            _show_suggestions(engine)
        _show_hit_rate(evaluation.report())
        if http is not None and runner.status.finished:
            keep_page_up()
    sys.exit(status)


def _heading(text: str) -> None:
    showing.show_line()
    showing.show_line(text, "bold")


def _show_topics(engine: "Engine") -> None:
    _heading("The largest topics")
    showing.show_topics(answers.topics(engine, words=7).topics[:TOPICS_SHOWN])


def _show_suggestions(engine: "Engine") -> None:
    _heading("Whom a few users will link to next")
    rows = []
    for user in engine.users()[::7][:USERS_SHOWN]:
        for rank, each in enumerate(engine.suggest(user, k=SUGGESTIONS_SHOWN)):
            why = engine.explain(user, each.target)
            mostly = max(why.contributions, key=why.contributions.__getitem__)
            shared = ", ".join([*why.contacts[:1], *why.words[:2]])
            rows.append(("" if rank else user, each.target, f"{each.score:.1%}", mostly, shared))
    showing.show_table(["user", "target", ">chance", "mostly from", "they share"], rows)


def _show_hit_rate(report: "Report") -> None:
    if figures := report.groups.get(FIRST_TIME):
        _heading(f"Hit rate on {figures.links:,} first-time links, each predicted before it came")
        rival = figures.best_heuristic
        labels = {OURS: OURS, rival: f"best heuristic ({rival})"}
        rows = [
            (label, f"{method.hits_at_k.value:.1%}", f"{method.mrr.value:.3f}")
            for name, label in labels.items()
            for method in [figures.methods[name]]
        ]
        showing.show_table(["method", f">in the top {report.k}", ">MRR"], rows)
