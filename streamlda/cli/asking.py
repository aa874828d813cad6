"""What the commands that question a saved model share."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from streamlda.errors import StreamldaError
from streamlda.interop.answers import Horizon
from streamlda.interop.names import Names

if TYPE_CHECKING:
    from streamlda.cli.options import Command
    from streamlda.engine import Engine

log = logging.getLogger(__name__)

state_option = click.option(
    "--state",
    metavar="DIR",
    required=True,
    type=click.Path(exists=True, path_type=Path),
    help="The folder of `run --state`, or a file from Engine.save.",
)
kind_option = click.option("--kind", metavar="KIND", help="A kind of link given to `run --kinds`.")
linked_option = click.option("--linked", is_flag=True, help="Let existing ties compete too.")
text_option = click.option("--text", metavar="DRAFT", help="Rank for this unsent post, or bio.")
horizon_option = click.option(
    "--horizon",
    type=click.Choice(get_args(Horizon), case_sensitive=False),
    default="next",
    help="Predict the next link, or those of the coming period.  [default: next]",
)


def form_options(command: "Command") -> "Command":
    """Adds `--json` and `--csv`. The command gets `form`, which is None for people."""
    as_json = click.option("--json", "form", flag_value="json", help="Write JSON.")
    as_csv = click.option("--csv", "form", flag_value="csv", help="Write CSV.")
    return as_json(as_csv(command))


def identify(
    engine: "Engine", name: str, if_unknown: str | None = "this is what any newcomer gets"
) -> str:
    """The id of the user with this id or handle. Without `if_unknown` to say, they must exist."""
    if name in engine:
        return name
    if (user := Names(engine).identify(name)) != name:
        return user
    similar = engine.find(wanted, 5) if (wanted := name.removeprefix("@")) else []
    hint = f" (similar: {', '.join(similar)})" if similar else ""
    if if_unknown is None:
        raise StreamldaError(f"the model has no user {name!r}{hint}")
    log.warning(f"The model has no user {name!r}{hint}, so {if_unknown}.")
    return name
