"""A file of undated links, beside dated events, is the graph before the stream."""

import json
import random

import pandas
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from source_helpers.reading import batches_of, joined, links, read, write_lines

from streamlda import Engine
from streamlda.cli import streamlda
from streamlda.connectors import from_files, from_frame
from streamlda.connectors.files import ordering
from streamlda.connectors.formats.roster import Roster
from streamlda.errors import InvalidSetting, StreamldaError
from streamlda.events import Account, Block, Link, Post, Unblock

FOLLOWS = [(str(n % 37), str(40 + n % 41)) for n in range(450)]
REPLIES = [Link(str(n % 50), str(50 + n * 7 % 31), "reply", time=n + 1.0) for n in range(400)]


def write(path, rows, columns=("source", "target")):
    frame = pandas.DataFrame(rows, columns=columns)
    match path.suffix:
        case ".parquet":
            frame.to_parquet(path)
        case ".jsonl":
            frame.assign(type="link").to_json(path, orient="records", lines=True)
        case ".json":
            frame.to_json(path, orient="records")
        case _:
            frame.to_csv(path, index=False, header=path.suffix != ".txt")
    return path


def cli(*arguments):
    return CliRunner().invoke(streamlda, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def history(tmp_path):
    rows = [(link.source, link.target, link.kind, link.time) for link in REPLIES]
    return write(tmp_path / "history.jsonl", rows, ["source", "target", "kind", "time"])


@pytest.fixture
def dump(tmp_path):
    return write(tmp_path / "dump.csv", FOLLOWS)


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".txt", ".json", ".jsonl", ".parquet"])
def test_no_order_of_files_or_rows_matters(tmp_path, history, dump, monkeypatch, suffix):
    events = list(from_files(dump, history, set={"kind": "follow"}))
    past = sorted(events[:450], key=lambda link: FOLLOWS.index((link.source, link.target)))
    assert past == [Link(*pair, "follow", past=True) for pair in FOLLOWS]
    assert events[450:] == REPLIES

    monkeypatch.setattr(ordering, "MEMORY_BYTES", 20_000)
    dump.unlink()
    rows = random.Random(0).sample(FOLLOWS, 450)
    one, two = write(tmp_path / f"a{suffix}", rows[:99]), write(tmp_path / f"z{suffix}", rows[99:])
    for paths in (history, two, one), (one, history, two), (tmp_path,):
        assert list(from_files(*paths, set={"kind": "follow"})) == events


def test_frames_are_read_as_files_are(history, dump):
    frames = pandas.read_json(history, lines=True, dtype=False), pandas.read_csv(dump)
    assert from_frame(*frames) == from_frame(*frames[::-1]) == read(history, dump).events


def test_undated_data_alone_keeps_its_order(tmp_path, dump):
    posts = write_lines(tmp_path / "posts.csv", ["author,text", "1,tea"])
    assert read(posts, dump).events == [Post("1", "tea"), *(Link(*pair) for pair in FOLLOWS)]


def test_a_file_with_a_time_anywhere_is_no_dump(tmp_path, history):
    rows = [*[("a", "b", None)] * 3_000, ("a", "c", 9)]
    path = write(tmp_path / "log.csv", rows, ["source", "target", "time"])
    assert not any(link.past for link in read(history, path).events)


def test_a_dumps_refusals_have_the_last_word_but_for_a_file_of_them(tmp_path, history):
    rows = [("a", "b", "block"), ("a", "b", "unblock"), ("a", "c", "follow")]
    dump = write(tmp_path / "dump.csv", rows, ["source", "target", "kind"])
    blocks = write_lines(tmp_path / "b.jsonl", [{"type": "block", "source": "a", "target": "b"}])
    first, last = Link("a", "c", "follow", past=True), [Block("a", "b"), Unblock("a", "b")]
    assert read(blocks, dump, history).events == [first, *REPLIES, *last, Block("a", "b")]


def test_a_past_link_to_a_post_waits_for_it(tmp_path):
    likes = write_lines(tmp_path / "likes.csv", ["source,target_post,kind", "bo,p,like"])
    posts = write_lines(tmp_path / "posts.csv", ["id,author,text,time", "p,ann,tea,1"])
    engine = Engine(topics=2)
    engine.learn_many(from_files(likes, posts))
    assert engine.tied("bo", "ann")


def test_every_position_resumes_with_the_same_batches(history, dump):
    dump.write_text(dump.read_text() + "bad,\n")
    batches = batches_of(history, dump)
    for index, batch in enumerate(batches):
        position = json.loads(json.dumps(batch.position))
        assert batches_of(history, dump, position=position) == batches[index + 1 :]


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_growth_and_stops_reads_each_link_once(tmp_path, history, seed):
    rng, position, learned = random.Random(seed), None, []
    for size in 250, 250, 350, 450, 450:
        paths = [write(tmp_path / "dump.csv", FOLLOWS[:size]), history][: rng.randint(1, 2)]
        some = joined(batches_of(*paths, position=position)[:1])
        position, learned = some.position or position, learned + some.events
    learned += joined(batches_of(tmp_path, position=position)).events
    assert sorted((e.source, e.target) for e in learned if e.time is None) == sorted(FOLLOWS)
    assert [link for link in learned if link.time] == REPLIES


def test_a_dump_that_comes_in_a_later_copy_is_past(tmp_path, history, dump):
    for path in history, dump:
        cli("copy", path, tmp_path / "out.jsonl", "--state", tmp_path / "state")
    assert read(tmp_path / "out.jsonl").events[400:] == read(dump, history).events[:450]


def test_a_dump_that_comes_after_another_source_is_past(tmp_path, dump):
    for source in "simulated://?events=300", dump:
        cli("run", source, "--state", tmp_path / "state", "--to", tmp_path / "out")
    assert Engine.load(tmp_path / "state").tied(*FOLLOWS[0])
    assert "dump.csv" not in (tmp_path / "out" / "links.jsonl").read_text()


def test_a_dump_without_a_kind_is_asked_about(tmp_path, history, dump):
    state, asked = tmp_path / "state", r"dump\.csv:2: .* --set kind=follow"
    for command in "run", "evaluate":
        for paths in [dump], [history, dump]:
            with pytest.raises(StreamldaError, match=asked):
                cli(command, *paths, "--kinds", "follow")
    cli("run", history, "--kinds", "follow", "--state", state)
    with pytest.raises(StreamldaError, match=asked):
        cli("run", dump, "--state", state, "--speed", 10)
    assert Engine.load(state).seq == 400
    cli("run", dump, "--state", state, "--set", "kind=follow")
    assert cli("run", dump, history, "--state", state, "--set", "kind=follow").exit_code == 0
    engine = Engine.load(state)
    assert engine.seq == 850 and all(engine.tied(*pair, "follow") for pair in FOLLOWS)


def test_a_dump_that_was_read_without_a_kind_is_not_asked_about_and_cannot_gain_one(tmp_path, dump):
    arguments = "run", dump, "--state", tmp_path / "state"
    assert cli(*arguments).exit_code == cli(*arguments, "--kinds", "follow").exit_code == 0
    with pytest.raises(StreamldaError, match="reading options"):
        cli(*arguments, "--set", "kind=follow")


def test_only_a_record_without_a_kind_takes_the_constant(tmp_path):
    link = {"type": "link", "source": "a", "target": "b"}
    write_lines(tmp_path / "1.jsonl", [link, link | {"kind": "link"}, link | {"type": "unlink"}])
    write_lines(tmp_path / "2.jsonl", [link, "{bad"])
    write_lines(tmp_path / "3.csv", ["source,target,kind", "a,b,", "a,b,like"])
    write_lines(tmp_path / "4.csv", ["source,in_reply_to_user_id", "a,b"])
    events = read(tmp_path, constants={"kind": "Follow"}).events
    assert [kind for _, kind, _ in links(events)] == [
        "follow",
        "link",
        "follow",
        "follow",
        "like",
        "reply",
    ]
    assert events[2].kind == "follow"


@pytest.mark.parametrize(
    ("constants", "cause"),
    [({"id": "5"}, "no field to set"), ({"kind": "block"}, "says no"), ({"kind": " "}, "1 to 32")],
)
def test_a_bad_constant_is_refused(dump, constants, cause):
    with pytest.raises(InvalidSetting, match=cause):
        list(from_files(dump, set=constants))


def test_evaluate_tests_no_past_link(history, dump):
    report = json.loads(cli("evaluate", history, dump, "--json", "-").stdout)
    assert (report["events"], report["links"]) == (850, 400) and 390 < report["tested"] <= 400
    assert "kind: link" not in report["groups"]


def test_evaluate_takes_a_dump_beside_posts_alone_for_a_static_network(tmp_path, dump):
    posts = write_lines(tmp_path / "posts.csv", ["author,text,time", "1,tea,5"])
    assert json.loads(cli("evaluate", posts, dump, "--json", "-").stdout)["tested"] == 450


@pytest.mark.parametrize("field", [f for f in Account.__struct_fields__ if f != "time"])
def test_an_account_is_a_repeat_only_if_nothing_but_its_time_differs(field):
    roster, account = Roster(), Account("1", "ann", time=1)
    roster.needed = True
    news = [account, replace(account, time=2), replace(account, time=3, **{field: "other"})]
    assert roster.keeps(news) == [True, False, True]
