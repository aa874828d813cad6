"""Both commands, from a file of simulated events to tables and plots."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from streamlda.errors import StreamldaError
from streamlda.simulations.papers import wallach, yang
from streamlda.simulations.papers.report import Table
from streamlda.simulations.stream import simulate


def saved(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return str(path)


@pytest.fixture(scope="module")
def stream(tmp_path_factory):
    events = simulate(4000, users=120, seed=0, topics=6)
    one_kind = (event | {"kind": "cite"} if event["type"] == "link" else event for event in events)
    return saved(tmp_path_factory.mktemp("papers") / "events.jsonl", one_kind)


def figures(command, folder, *arguments):
    arguments = [*arguments, "--to", str(folder), "--seeds", "2"]
    result = CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert result.stdout == (folder / "tables.md").read_text(encoding="utf-8")
    assert [plot.read_bytes()[1:4] for plot in folder.glob("*.png")] == [b"PNG"] * 3
    return json.loads((folder / "figures.json").read_text())


def test_yang_finds_the_planted_communities(stream, tmp_path):
    found = figures(yang.command, tmp_path, stream, "--sweeps", "15", "--tokens", "60")
    perplexities, ranks, pmis, values = found.values()
    assert len(perplexities) == 5 and len(ranks) == 12 and len(pmis) == len(values) == 9
    assert all(len(set(ranks[model]["cite"])) == 2 for model in pmis)  # seeds differ
    for name in "Default (rescaled)", "TF-IDF, blended":
        assert max(ranks[name]["cite"]) < 50  # chance is 60
    assert min(values["Default (rescaled)"]["gap in SDs"]) > 0


def test_wallach_compares_five_priors_at_four_sizes(stream, tmp_path):
    arguments = stream, "--sweeps", "15", "--tokens", "40", "--held-out", "10"
    likelihoods, _, between, across, _ = figures(wallach.command, tmp_path, *arguments).values()
    for table, columns, repeats in (likelihoods, 4, 2), (between, 4, 1), (across, 3, 2):
        assert np.shape([list(row.values()) for row in table.values()]) == (5, columns, repeats)
    assert all(-9 < value < -3 for row in likelihoods.values() for value in row["K = 25"])
    assert all(0 < row["K = 25"][0] < 2 * np.log2(25) for row in between.values())


@pytest.mark.parametrize(
    ("command", "events", "message"),
    [
        (yang.command, [{"type": "post", "author": "ann", "text": "red fox"}], "no kind of link"),
        (wallach.command, [{"type": "link", "source": "ann", "target": "bo"}], "too little text"),
        (
            wallach.command,
            [{"type": "post", "author": name, "text": "fox", "id": "p"} for name in ("ann", "bo")],
            "2.*another author",
        ),
    ],
)
def test_unusable_input_is_explained(command, events, message, tmp_path):
    arguments = [saved(tmp_path / "in.jsonl", events), "--to", str(tmp_path / "out")]
    with pytest.raises(StreamldaError, match=message):
        CliRunner().invoke(command, arguments, catch_exceptions=False)
    assert not (tmp_path / "out").exists()


def test_a_bad_record_is_one_line_that_names_its_place(tmp_path):
    events = [{"type": "post", "author": "ann", "text": "fox"}, {"type": "post", "text": "fox"}]
    module = "streamlda.simulations.papers.yang"
    command = [sys.executable, "-m", module, saved(tmp_path / "in.jsonl", events)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    _, error = done.stderr.splitlines()  # the first says how the file was read
    assert "in.jsonl:2" in error


def test_a_table_gives_the_spread_and_keeps_names_as_text():
    table = Table("Ranks", 1)
    for value in 1, 2, 3:
        table.add("LDA", "a|<b>", value)
    table.add("RTM", "cite", 4)
    for value in 1, np.nan:  # a mean over only some seeds would mislead
        table.add("LDA", "cite", value)
    assert table.markdown().splitlines()[2:] == [
        r"|  | a\|\<b> | cite |",
        "| --- | --- | --- |",
        "| LDA | 2.0 ± 1.0 | – |",
        "| RTM | – | 4.0 |",
    ]
