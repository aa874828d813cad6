import json
import random
import re
from itertools import permutations

import pytest
from matplotlib.image import imread

from streamlda import StreamldaError
from streamlda.simulations.stream import Simulation

STREAM = "simulated://?events=8000&users=300"


def test_evaluate_prints_and_writes_the_same_figures(cli, tmp_path):
    out = cli(
        "evaluate", STREAM, "--json", tmp_path / "r.json", "--plot", tmp_path / "r.png", "-k", 5
    )
    report = json.loads((tmp_path / "r.json").read_text())
    groups = report["groups"]
    assert {"first-time", "repeated", "no links yet", "kind: follow", "kind: reply"} <= set(groups)
    assert (
        groups["first-time"]["links"] + groups["repeated"]["links"] == groups["all links"]["links"]
    )
    assert groups["first-time"]["lift"]["value"] > 1
    assert f"{groups['repeated']['methods']['streamlda']['mrr']['value']:.3f}" in out
    ours = groups["first-time"]["methods"]["streamlda"]
    for figure in "auc", "average_precision":
        assert ours[figure]["value"] > 0.7 and f"{ours[figure]['value']:.3f}" in out
    assert 0 < report["lists"]["coverage"] < 1 and f"{report['lists']['widest']:.1%}" in out
    assert "hits@5" in out and "friends-of-friends" in out
    assert len(report["over_time"]) > 5
    assert len(report["reliability"]) > 3
    assert imread(tmp_path / "r.png").std() > 0


def test_a_bad_output_path_is_found_before_the_run(cli, tmp_path):
    assert "no folder" in cli("evaluate", STREAM, "--json", tmp_path / "no" / "r.json", status=2)
    assert ".png" in cli("evaluate", STREAM, "--plot", tmp_path / "r.txt", status=2)


def test_a_source_is_never_written_over(cli, tmp_path):
    path = tmp_path / "events.json"
    path.write_text('{"type":"link","source":"a","target":"b"}\n')
    with pytest.raises(StreamldaError, match="is a source"):
        cli("evaluate", path, "--json", path)


def test_too_little_data_is_explained(cli):
    with pytest.raises(StreamldaError, match="nothing to measure in 50 events"):
        cli("evaluate", "simulated://?events=50")


@pytest.fixture
def daily(tmp_path):
    """Thirty links a day through March 2024, of which no pair repeats."""
    pairs = random.Random(0).sample(list(permutations(range(60), 2)), 31 * 30)
    rows = [f"{a},{b},2024-03-{1 + number // 30:02}" for number, (a, b) in enumerate(pairs)]
    (tmp_path / "daily.csv").write_text("\n".join(["source,target,time", *rows]))
    return tmp_path / "daily.csv"


def test_a_split_tests_the_links_from_its_date_on(cli, daily):
    report = json.loads(cli("evaluate", daily, "--split", "22 March 2024", "--json", "-"))
    assert (report["links"], report["tested"]) == (31 * 30, 10 * 30)


def test_a_split_that_leaves_nothing_is_explained(cli, daily, tmp_path):
    with pytest.raises(StreamldaError, match=r"after the last link.*2024-03-01.* to 2024-03-31"):
        cli("evaluate", daily, "--split", "2025")
    assert "day or the month" in cli("evaluate", daily, "--split", "03/04/2024", status=2)
    (tmp_path / "undated.csv").write_text("source,target\n1,2\n")
    with pytest.raises(StreamldaError, match="needs links with times"):
        cli("evaluate", tmp_path / "undated.csv", "--split", "2024")


def test_the_demo_finds_planted_topics_and_beats_the_heuristics(cli):
    out = cli("demo", "--events", 20_000, "--users", 1000)
    planted = Simulation(chinese=True).planted_topics().values()
    topics = [set(words.split()) for words in re.findall(r"^ +\d+ +[\d.]+% +(.+)$", out, re.M)]
    assert sum(any(len(topic & set(words)) >= 6 for words in planted) for topic in topics) >= 6
    ours, theirs = map(float, re.findall(r"% +(0\.\d{3}) *$", out, re.M))
    assert ours > theirs


def test_a_sorted_edge_list_does_not_give_its_answers_away(cli, tmp_path):
    rng = random.Random(0)
    path = tmp_path / "edges.csv"
    rows = [
        f"{source},{target}" for target in range(10) for source in rng.sample(range(10, 900), 400)
    ]
    path.write_text("\n".join(["source,target", *rows]))

    def mrr(*flags):
        report = json.loads(cli("evaluate", path, "--json", "-", "--sample", 500, *flags))
        assert 400 < report["tested"] <= 500
        return report["groups"]["all links"]["methods"]["streamlda"]["mrr"]["value"]

    assert mrr() < 0.4 < 0.6 < mrr("--keep-order")  # guessing among ten targets gives 0.29
