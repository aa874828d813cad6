"""Runs the benchmarks one after another, each in a fresh process, and prints their tables.

STREAMS are files of events. The peers are in the `peers` extra, and Kafka needs Java and Maven.
"""

import subprocess
import sys

import click

OF_TOPICS = "sampler", "perplexity", "coherence"
ON_STREAMS = "pipeline", *OF_TOPICS, "next_links", "held_lists", "spam", "ablation"
SIMULATED = "cliques", "calls", "readers", "interfaces", "http"
LONG = "floods", "scale", "soak", "whole_network"


@click.command(help=__doc__)
@click.argument("streams", nargs=-1, required=True, type=click.Path(exists=True))
@click.option("--long", is_flag=True, help=f"Add those that take an hour: {', '.join(LONG)}.")
def main(streams: tuple[str, ...], long: bool) -> None:
    failed = []
    for name in ON_STREAMS + SIMULATED + LONG * long:
        click.echo(f"\n## {name}\n")
        given = streams[:1] if name == "sampler" else streams if name in ON_STREAMS else ()
        if subprocess.call([sys.executable, "-m", f"{__package__}.{name}", *given]):
            failed.append(name)
    if failed:
        raise click.ClickException(f"these failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
