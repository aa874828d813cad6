"""`streamlda inspect`"""

import sys
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from streamlda.cli.options import read_options
from streamlda.errors import StreamldaError
from streamlda.runtime.ports import ReadOptions
from streamlda.runtime.terminal import printable

SHOWN = 3  # events, and rejects
MOST_CHARACTERS = 200  # of each


@click.command()
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@read_options
def command(paths: tuple[Path, ...], options: ReadOptions) -> None:
    """Show how each file would be read, and learn nothing.

    The exit status is 1 if any file cannot be read.
    """
    from streamlda.connectors.files.listing import named_files

    failed = False
    for name, path in named_files(paths).items():
        try:
            facts = list(_facts(name, path, options))
        except StreamldaError as error:
            facts, failed = [("error", str(error))], True
        click.echo(printable(name))
        for label, value in facts:
            click.echo(f"  {label:<9} {printable(value)}")
    sys.exit(failed)


def _facts(name: str, path: Path, options: ReadOptions) -> Iterator[tuple[str, str]]:
    from streamlda.connectors.files.layouts import read_file
    from streamlda.connectors.formats import Decoder
    from streamlda.connectors.formats.reading import counted, spanned
    from streamlda.runtime.rejects import stop_at_refusal

    decoder = Decoder(options)
    events: list[str] = []
    rejects: list[str] = []
    for chunk in read_file(path, name, decoder):
        decoder.reading.count(chunk)
        batch = chunk.batch()
        stop_at_refusal(() if options.keep_going else batch.rejects)
        events += [msgspec.json.encode(e).decode() for e in batch.events[: SHOWN - len(events)]]
        rejects += [f"{r.origin}: {r.reason}" for r in batch.rejects[: SHOWN - len(rejects)]]
    reading = decoder.reading
    facts = {
        "format": reading.format,
        "fields": ", ".join(f"{field}={' '.join(path.split())}" for field, path in reading.fields),
        "unused": ", ".join(filter(None, reading.unused)),
        "times": spanned(reading.span),
        "counts": counted(reading.counts),
        "kinds": ", ".join(f"{count:,} {kind}" for kind, count in reading.kinds.most_common(10)),
        "ignored": f"{reading.ignored:,} of the records" if reading.ignored else "",
    }
    yield from ((label, value) for label, value in facts.items() if value)
    yield from (("event", event[:MOST_CHARACTERS]) for event in events)
    yield from (("rejected", reject) for reject in rejects)
    yield from (("warning", warning) for warning in reading.warnings())
