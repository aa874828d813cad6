"""Options that several commands share."""

import functools
import os
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click
from msgspec import inspect

from streamlda.errors import InvalidSetting
from streamlda.runtime.ports import ReadOptions
from streamlda.settings import Settings

PREFIX = "STREAMLDA_"

Command = Callable[..., Any]

POSITIVE = click.FloatRange(0, min_open=True)

speed_option = click.option(
    "--speed", metavar="X", type=POSITIVE, help="Replay at X times the events' own pace."
)


def http_options(command: Command) -> Command:
    """Adds `--http` and `--http-host`."""
    host = click.option(
        "--http-host", metavar="HOST", default="127.0.0.1", help="Address for --http."
    )
    port = click.option(
        "--http", metavar="PORT", type=click.IntRange(0, 65535), help="Serve the page and API."
    )
    return port(host(command))


def engine_settings(command: Command) -> Command:
    """Adds a flag for each setting, and `--config`.

    The command gets `settings`, a checked dict of only those that the user gave, for
    `Engine(**settings)`. A flag beats the environment, which beats the file.
    """

    @functools.wraps(command)
    def with_settings(config: Path | None, **arguments: Any) -> Any:
        _refuse_misspelt_variables()
        given = _read_config(config) if config else {}
        for name in Settings.__struct_fields__:
            if (value := arguments.pop(name)) is not None:
                given[name] = value
        checked = Settings.checked(given)
        return command(settings={name: getattr(checked, name) for name in given}, **arguments)

    fields: Any = inspect.type_info(Settings)
    for field in reversed(fields.fields):
        _setting_option(field)(with_settings)
    return click.option(
        "--config",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        envvar=f"{PREFIX}CONFIG",
        help="A TOML file of the settings below.",
    )(with_settings)


def read_options(command: Command) -> Command:
    """Adds the flags that say how to read records. The command gets `options`, a ReadOptions."""

    @click.option("--format", metavar="NAME", help="Format of the input, if it is not recognised.")
    @click.option("--encoding", metavar="NAME", help="Text encoding of files.  [default: UTF-8]")
    @click.option(
        "--time-format",
        metavar="PATTERN",
        help="How times are written, as in '%d/%m/%Y %H:%M', where dates are ambiguous.",
    )
    @click.option(
        "--time-unit",
        metavar="UNIT",
        help="What times count: ns, us, ms, s, minutes, hours, days or spreadsheet.",
    )
    @click.option("--time-zone", metavar="ZONE", help="For times that give none.  [default: UTC]")
    @click.option("--mapping", metavar="FILE", help="A TOML file of how records become events.")
    @click.option(
        "--column",
        "columns",
        metavar="FIELD=NAME",
        multiple=True,
        callback=functools.partial(_pairs, "FIELD=NAME, as in author=user_id"),
        help="The column that holds an event's field, as in author=user_id. Repeat for others.",
    )
    @click.option(
        "--set",
        "constants",
        metavar="FIELD=VALUE",
        multiple=True,
        callback=functools.partial(_pairs, "FIELD=VALUE, as in kind=follow"),
        help="The value of a field where records give none, as in kind=follow.",
    )
    @click.option("--keep-going", is_flag=True, help="Go on even if nearly all records are bad.")
    @functools.wraps(command)
    def with_options(**arguments: Any) -> Any:
        flags = arguments.keys() & ReadOptions.__struct_fields__
        given = {name: arguments.pop(name) for name in flags}
        options = ReadOptions(**given, resumable=bool(arguments.get("state")))
        return command(options=options, **arguments)

    return with_options


def _pairs(form: str, context: object, option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    by_field = {}
    for pair in pairs:
        field, _, name = pair.partition("=")
        if not field or not name:
            raise click.BadParameter(f"{pair!r} should be {form}")
        by_field[field.strip().lower()] = name
    return by_field


def _setting_option(field: Any) -> Callable[[Command], Command]:
    flag, shape = field.name.replace("_", "-"), field.type.type
    description = field.type.extra_json_schema["description"]
    if field.default not in (None, ()):
        description += f"  [default: {field.default}]"
    option = functools.partial(
        click.option, default=None, envvar=PREFIX + field.name.upper(), help=description
    )
    if isinstance(shape, inspect.UnionType):  # an optional setting, which is unset without its flag
        shape = shape.types[0]
    match shape:
        case inspect.BoolType():
            return option(f"--{flag}/--no-{flag}")
        case inspect.IntType():
            return option(f"--{flag}", type=int)
        case inspect.FloatType():
            return option(f"--{flag}", type=float)
        case inspect.LiteralType(values=values):
            return option(f"--{flag}", type=click.Choice(values, False), metavar="NAME")
        case inspect.VarTupleType(item_type=inspect.VarTupleType()):
            return option(f"--{flag}", type=_groups, metavar="A,B;C,D")
        case inspect.VarTupleType():
            return option(f"--{flag}", type=_words, metavar="A,B")
    return option(f"--{flag}", metavar="NAME")


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _groups(text: str) -> list[list[str]]:
    return [_words(group) for group in text.split(";")] if text else []


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        values = {name.replace("-", "_"): value for name, value in table.items()}
        Settings.checked(values)
    except ValueError as error:
        raise InvalidSetting(f"{path}: {error}") from None
    return values


def _refuse_misspelt_variables() -> None:
    # Only near misses: connectors have variables with this prefix, and Kubernetes adds its own.
    known = [*Settings.__struct_fields__, "config"]
    for variable in os.environ:
        if variable.startswith(PREFIX):
            likely = get_close_matches(variable.removeprefix(PREFIX).lower(), known, 1, 0.75)
            if likely and variable != (right := PREFIX + likely[0].upper()):
                raise InvalidSetting(f"unknown variable {variable}; did you mean {right}?")
