"""On data with nothing to predict, in any shape and order, no method does better than chance."""

import json
import random
import subprocess
import sys
from itertools import combinations, permutations

import pandas
import pytest

USERS, DAY, START = 300, 86_400, 1_700_000_000
PAIRS = random.Random(0).sample(list(permutations(range(USERS), 2)), 1500)
EDGES = sorted({tuple(sorted(pair)) for pair in PAIRS[:900]})
BOTH_WAYS = sorted(EDGES + [(b, a) for a, b in EDGES])


def by_target(rows):
    return sorted(rows, key=lambda row: row[1])


def dated(pairs, each_day=1):
    return [(*pair, START + DAY * (number // each_day)) for number, pair in enumerate(pairs)]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


def lines(events):
    return "\n".join(map(json.dumps, events))


def link(source, target, time=None, **fields):
    return {"type": "link", "source": source, "target": target, "time": time, **fields}


def posts():
    return [{"type": "post", "id": f"p{n}", "author": n, "text": "tea"} for n in range(USERS)]


def meetings():
    """After a day that introduces everyone, each day a random group all link to one another."""
    groups = [random.Random(day).sample(range(USERS), 16) for day in range(30)]
    rows = [
        link(*pair, START + DAY * n) for n, g in enumerate(groups) for pair in permutations(g, 2)
    ]
    return [post | {"time": START - DAY} for post in posts()] + rows


SHAPES = {
    "sorted by target": {"a.csv": table("source,target", by_target(PAIRS))},
    "declared undirected": {"a.txt": table("# Undirected graph", EDGES)},
    "both ways listed": {"a.csv": table("source,target", BOTH_WAYS)},
    "gephi": {"a.csv": table("Source,Target,Type", [(*edge, "Undirected") for edge in EDGES])},
    "mutual, lower id first": {"a.csv": table("source,target,kind", [(*e, "pal") for e in EDGES])},
    "given twice": dict.fromkeys(["a.csv", "b.csv"], table("source,target", PAIRS)),
    "two kinds a pair": {
        "a.csv": table("source,target,kind", [(*p, k) for k in ("like", "reply") for p in PAIRS])
    },
    "one time for all": {"a.csv": table("source,target,time", dated(BOTH_WAYS, 10**6))},
    "sorted within days": {"a.csv": table("source,target,time", by_target(dated(PAIRS, 500)))},
    "undirected, by day": {
        "a.txt": table("# Undirected", by_target(dated(dict.fromkeys(PAIRS), 300)))
    },
    "groups that meet once": {"a.jsonl": lines(meetings())},
    "dump beside history": {
        "a.csv": table("source,target", by_target(PAIRS[:700])),
        "b.csv": table("source,target,time", dated(PAIRS[700:])),
    },
    "dump taken after the history": {
        "a.csv": table("source,target", PAIRS),
        "b.csv": table("source,target,time", dated(PAIRS[700:])),
    },
    "undated links and posts after dated links": {
        "a.csv": table("source,target,time", dated(PAIRS[:600])),
        "b.jsonl": lines(posts() + [link(*pair) for pair in by_target(PAIRS[600:])]),
    },
    "replies to posts, both ways": {
        "a.jsonl": lines(posts() + [link(a, None, target_post=f"p{b}") for a, b in BOTH_WAYS])
    },
}


def assert_is_chance(report):
    for name in "first-time", "all links":
        group = report["groups"][name]
        assert group["links"] > 250
        for method, figures in group["methods"].items():
            assert figures["mrr"]["value"] < 2 * group["chance_mrr"], (name, method)
            assert figures["auc"]["value"] < 0.55, (name, method)
            assert figures["average_precision"]["value"] < 0.58, (name, method)


def evaluated(cli, *arguments):
    return json.loads(cli("evaluate", *arguments, "--json", "-", "--sample", 600, "--topics", 2))


@pytest.mark.parametrize("shape", SHAPES)
def test_no_method_beats_chance(cli, tmp_path, shape):
    for name, text in SHAPES[shape].items():
        (tmp_path / name).write_text(text)
    assert_is_chance(evaluated(cli, tmp_path, "--mutual", "pal"))


def test_nor_in_parquet(cli, tmp_path):
    frame = pandas.DataFrame(by_target(dated(PAIRS, 500)), columns=["source", "target", "time"])
    frame.to_parquet(tmp_path / "a.parquet")
    assert_is_chance(evaluated(cli, tmp_path))


def test_nor_through_a_pipe():
    command = [sys.executable, "-m", "streamlda", "evaluate", "-", "--json", "-", "--sample", "600"]
    text = table("source,target", by_target(BOTH_WAYS))
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert_is_chance(json.loads(done.stdout))


@pytest.mark.parametrize("each_day", [500, 10**6])
def test_the_order_of_rows_moves_no_figure(cli, tmp_path, each_day):
    rows, reports = dated(list(combinations(range(55), 2)), each_day), []
    for order in rows, random.Random(0).sample(rows, len(rows)):
        (tmp_path / "a.csv").write_text(table("source,target,time", order))
        reports.append(evaluated(cli, tmp_path))
    assert reports[0] == reports[1]
