"""`streamlda explain`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

import streamlda
from streamlda.cli import asking, showing
from streamlda.interop import answers
from streamlda.interop.tables import Row, Table
from streamlda.results import Explanation

if TYPE_CHECKING:
    from streamlda.engine import Engine


@click.command()
@click.argument("source")
@click.argument("target")
@asking.state_option
@asking.kind_option
@asking.linked_option
@asking.horizon_option
@asking.text_option
@asking.form_options
def command(
    source: str,
    target: str,
    state: Path,
    kind: str | None,
    linked: bool,
    horizon: answers.Horizon,
    text: str | None,
    form: str | None,
) -> None:
    """Show why a pair of users has its score."""
    engine = streamlda.Engine.load(state)
    source = asking.identify(engine, source)
    target = asking.identify(engine, target, if_unknown=None)
    question = answers.Question(linked=linked, kind=kind, horizon=horizon, text=text)
    answer = answers.explanation(engine, source, target, question)
    if form == "json":
        showing.show_json(answer)
    elif form == "csv":
        showing.show_csv(_table(answer.explanation))
    else:
        _show(engine, answer.explanation)
        if not linked and engine.tied(source, target, kind):
            showing.show_line("This tie exists already, so it cannot be new. Try --linked.")


def _show(engine: "Engine", why: Explanation) -> None:
    source, target = showing.named(engine, why.source), showing.named(engine, why.target)
    showing.show_line(f"{source} → {target}: {showing.percent(why.score)}", "bold")
    if why.score:
        score = why.baseline
        rows = [("baseline", "", showing.percent(score))]
        for group, amount in sorted(why.contributions.items(), key=lambda item: -abs(item[1])):
            score *= math.exp(amount)
            factor = f"{'×' if amount >= 0 else '÷'} {math.exp(abs(amount)):,.2f}"
            rows.append((group, factor, showing.percent(score)))
        showing.show_table(["evidence", ">effect", ">score so far"], rows)
    showing.show_line()
    for label, shared in (
        ("Shared contacts", [showing.named(engine, user) for user in why.contacts]),
        ("Shared words", why.words),
        ("Shared topics", [f"{t.number} ({' '.join(t.words[:3])})" for t in why.topics]),
    ):
        showing.show_line(f"{label}: {', '.join(shared) or 'none'}")
    showing.show_line(f"Affinity in the topic model: {why.affinity:.3f}")


def _table(why: Explanation) -> Table:
    rows: list[Row] = [
        ("score", None, why.score),
        ("baseline", None, why.baseline),
        ("affinity", None, why.affinity),
        *(("contribution", group, amount) for group, amount in why.contributions.items()),
        *(("topic", str(topic.number), topic.share) for topic in why.topics),
        *(("word", word, None) for word in why.words),
        *(("contact", user, None) for user in why.contacts),
    ]
    return Table({"part": str, "name": str, "value": float}, rows)
