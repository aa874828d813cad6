"""`streamlda suggest`"""

from pathlib import Path

import click

import streamlda
from streamlda.cli import asking, showing
from streamlda.interop import answers, tables


@click.command()
@click.argument("users", metavar="USER...", nargs=-1, required=True)
@asking.state_option
@click.option(
    "-k", metavar="N", type=click.IntRange(1), default=20, help="How many.  [default: 20]"
)
@asking.kind_option
@asking.linked_option
@asking.horizon_option
@asking.text_option
@click.option(
    "--where",
    metavar="NAME=VALUE",
    multiple=True,
    help="Only accounts with this attribute. Repeat for other attributes, or other values.",
)
@click.option("--exclude", metavar="USER", multiple=True, help="Not this user. Repeat for others.")
@click.option("--among", metavar="USER", multiple=True, help="Only this user. Repeat for others.")
@asking.form_options
def command(
    users: tuple[str, ...],
    state: Path,
    k: int,
    kind: str | None,
    linked: bool,
    horizon: answers.Horizon,
    text: str | None,
    where: tuple[str, ...],
    exclude: tuple[str, ...],
    among: tuple[str, ...],
    form: str | None,
) -> None:
    """Show whom a user will link to next.

    A USER is an id or a handle. A score is the probability that their next new link goes there.
    """
    engine = streamlda.Engine.load(state)
    ids = [asking.identify(engine, user) for user in users]
    question = answers.Question(linked=linked, kind=kind, horizon=horizon, text=text)
    rules = answers.rules_of(
        where,
        "=",
        [asking.identify(engine, user, "there is nobody to exclude") for user in exclude],
        [asking.identify(engine, user, "they cannot be suggested") for user in among],
    )
    found = [answers.suggestions(engine, user, k, question, rules) for user in ids]
    if form == "csv":
        showing.show_csv(tables.suggestions(engine, [(a.user, a.suggestions) for a in found]))
        return
    for answer in found:
        if form == "json":
            showing.show_json(answer)
            continue
        if answer is not found[0]:
            showing.show_line()
        link = f"{'' if linked else 'new '}{kind or 'link'}"
        title = f"The next {link}" if horizon == "next" else f"The coming {link}s"
        showing.show_line(f"{title} of {showing.named(engine, answer.user)}", "bold")
        rows = [
            (rank, showing.named(engine, each.target), showing.percent(each.score))
            for rank, each in enumerate(answer.suggestions, 1)
        ]
        showing.show_table([">rank", "target", ">score"], rows)
