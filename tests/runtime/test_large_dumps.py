"""A Parquet dump past `max_ties` is packed without becoming events."""

import random

import pyarrow
import pyarrow.parquet
import pytest
from engine.acts import forget, link, post, ties, unlink
from engine.twin import audit
from runtime.helpers import read_lines, write_events

from streamlda import Engine
from streamlda.cli import main
from streamlda.connectors.files import large_dumps
from streamlda.ingest import bulk
from streamlda.sizing import BASE

RNG = random.Random(0)
PAIRS = [(RNG.randrange(300), int(300 * RNG.random() ** 3)) for _ in range(12_000)]
FOLLOWS = {(str(source), str(target)) for source, target in PAIRS if source != target}


@pytest.fixture
def run(monkeypatch, tmp_path):
    """With batches and sorts so small that a dump takes many. Gives the engine, or the error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(large_dumps, "_BATCH_ROWS", 1000)
    monkeypatch.setattr(bulk, "_SORTING_SHARE", 200_000)

    def call(arguments):
        line = f"streamlda run --state state --topics 2 --max-ties 500 {arguments}"
        monkeypatch.setattr("sys.argv", line.split())
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or Engine.load("state")

    return call


def write(pairs, names=("source", "target"), **others):
    columns = dict(zip(names, zip(*pairs, strict=True), strict=True)) | others
    pyarrow.parquet.write_table(pyarrow.table(columns), "dump.parquet", row_group_size=5000)


def was_packed(engine):
    return not engine.stats().expired["ties"]


@pytest.mark.parametrize("users", [1000, 40])
def test_every_follow_is_kept_and_all_who_fit_get_a_list(run, tmp_path, users):
    write([pair[::-1] for pair in PAIRS], ["b", "a"], kind=["follow"] * len(PAIRS))
    engine = run(f"dump.parquet --column source=a --column target=b --to out --max-users {users}")
    assert was_packed(engine) and ties(engine) == dict.fromkeys(FOLLOWS, (1, {"follow"}))
    assert engine.seq == len(FOLLOWS) and engine.suggest("stranger")[0].target == "0"
    lists = {
        each["user"]: each["suggestions"] for each in read_lines(tmp_path / "out/scores.jsonl")
    }
    assert len(lists) == min(users, 300) and all(len(each) == 20 for each in lists.values())
    assert not FOLLOWS & {(user, each["target"]) for user in lists for each in lists[user]}
    audit(engine)


def test_it_is_merged_with_what_is_known_and_learned_only_once(run, tmp_path):
    (ann, bo), (cy, di) = sorted(pair for pair in FOLLOWS if "7" not in pair)[:2]
    known = [link(s, t, "like", time=n) for n, (s, t) in enumerate(PAIRS[:900])]
    known += [link(ann, bo, "follow", id="f", time=900), post(5, time=901), forget(7, time=902)]
    write_events(tmp_path / "before.jsonl", known)
    write_events(tmp_path / "after.jsonl", [unlink(cy, di, "follow", time=903)])
    write(PAIRS)
    expected = {
        pair: kinds for pair, (_, kinds) in ties(run("before.jsonl --max-users 200")).items()
    }
    for pair in FOLLOWS - {(cy, di)}:
        if "7" not in pair:
            expected.setdefault(pair, set()).add("follow")
    for more in "", "--max-ties 1000000":
        engine = run(f"dump.parquet after.jsonl --set kind=follow {more}")
        assert {pair: kinds for pair, (_, kinds) in ties(engine).items()} == expected
        assert "7" not in engine
        audit(engine)


def test_cells_are_read_as_they_are_row_by_row_and_a_mutual_kind_ties_both_ways(run):
    odd = [(" 1 ", "2.0"), (None, "x"), ("y", "NULL"), ("z" * 600, "1"), ("é", "é "), ("é", "名")]
    write([*FOLLOWS, *odd])
    engine = run("dump.parquet --set kind=friend --mutual friend")
    pairs = FOLLOWS | {("1", "2"), ("é", "名")}
    assert was_packed(engine) and set(ties(engine)) == pairs | {pair[::-1] for pair in pairs}
    audit(engine)


def test_a_refusal_far_down_is_not_taken_for_a_link(run):
    write([*PAIRS, PAIRS[0]], kind=["follow"] * len(PAIRS) + ["unfollow"])
    engine = run("dump.parquet")
    assert set(ties(engine)) == FOLLOWS - {tuple(map(str, PAIRS[0]))}


def test_a_dump_must_say_its_kind_and_must_fit(run):
    write(PAIRS)
    assert "--set kind=follow" in run("dump.parquet --kinds follow")
    budgets = " ".join(
        f"--max-{name} 10" for name in ("users", "words", "tokens", "posts", "links")
    )
    refusal = run(f"dump.parquet --memory {BASE + 200_000} {budgets}")
    assert "12,000 links and the 0 users met so far, `memory` must be 0.7GB" in refusal
