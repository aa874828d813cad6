"""A state reads each event of each file once, whichever files each run is given."""

import gzip
import json
import os
import random

import msgspec
import pandas
import pytest
from source_helpers import records
from source_helpers.reading import batches_of, joined, read, write_lines

from streamlda.connectors.chunks import Chunk
from streamlda.connectors.copying import Bookmark, Copier, EventFile
from streamlda.connectors.files import open_source, ordering
from streamlda.errors import StreamldaError
from streamlda.events import Account, Post
from streamlda.persistence.file import to_json, write_arrays
from streamlda.runtime.ports import ReadOptions, key_of, saved_position
from streamlda.runtime.rejects import RejectWatch


def post(number, time=None):
    return {"type": "post", "id": str(number), "author": "ann", "text": "tea", "time": time}


def run(state, *paths, batches=None, **options):
    """The ids that a run reads, which may stop after some batches. `state` keeps its position."""
    source = open_source([str(path) for path in paths], ReadOptions(**options))
    source.start(saved_position(source, state))
    whole = joined(list(iter(lambda: source.read(1), None))[:batches])
    if whole.position:
        state[key_of(source)] = json.loads(json.dumps(whole.position))
    return [getattr(event, "id", None) for event in whole.events]


@pytest.mark.parametrize("seed", range(30))
def test_any_mix_of_files_growth_and_stops_reads_each_event_once(tmp_path, monkeypatch, seed):
    rng, state, learned, count = random.Random(seed), {}, [], 0
    if seed % 2:
        monkeypatch.setattr("streamlda.connectors.lines.BLOCK_BYTES", 3_000)
        monkeypatch.setattr(ordering, "MEMORY_BYTES", 50_000)
    paths = [write_lines(tmp_path / f"{name}.jsonl", []) for name in "abcd"]
    for _ in range(8):
        with rng.choice(paths).open("a") as file:
            for number in range(count, count := count + rng.randrange(300)):
                time = rng.choice([None, rng.randrange(50), number]) if seed % 3 else number
                print(json.dumps(post(number, time)), file=file)
                file.write("{bad\n" * (rng.random() < 0.05))
        some = rng.sample(paths, rng.randint(1, 4))
        learned += run(state, *some, batches=rng.choice([1, 2, None]))
    learned += run(state, tmp_path)
    assert sorted(map(int, learned)) == list(range(count))
    assert run(state, *paths) == []
    assert all(len(marks) == 1 for marks in state["files"]["files"].values())


def test_a_file_is_the_same_under_any_spelling_of_its_path(tmp_path, monkeypatch):
    (tmp_path / "days").mkdir()
    path, state = write_lines(tmp_path / "days" / "1.jsonl", [post(1)]), {}
    (tmp_path / "link").symlink_to(path)
    monkeypatch.chdir(tmp_path)
    assert run(state, "days/1.jsonl") == ["1"]
    for spelling in path, path.as_uri(), "./days/../days/1.jsonl", "link", "days":
        assert run(state, spelling) == []


def test_a_file_that_is_gone_does_not_matter(tmp_path):
    one, two, state = tmp_path / "1.jsonl", tmp_path / "2.jsonl", {}
    run(state, write_lines(one, [post(1, 1)]), write_lines(two, [post(2, 2)]))
    one.unlink()
    assert run(state, two, write_lines(tmp_path / "3.jsonl", [post(3, 0)])) == ["3"]


def test_a_file_that_a_stopped_run_never_reached_may_change(tmp_path):
    one, state = write_lines(tmp_path / "1.jsonl", [post(n, n) for n in range(500)]), {}
    run(state, one, write_lines(tmp_path / "2.jsonl", [post("wrong", 900)]), batches=1)
    assert run(state, write_lines(tmp_path / "2.jsonl", [post("right", 900)])) == ["right"]


def test_what_a_file_gains_during_a_run_is_left_for_the_next(tmp_path):
    path = write_lines(tmp_path / "e.jsonl", [post(1, 1)])
    source = open_source([str(path)], ReadOptions())
    source.start(None)
    write_lines(path, [post(1, 1), post(2, 2)])
    first = joined(iter(lambda: source.read(1), None))
    rest = joined(batches_of(path, position=first.position))
    assert [[event.id for event in part.events] for part in (first, rest)] == [["1"], ["2"]]


def test_several_tables_resume_with_the_same_batches(tmp_path):
    rng = random.Random(0)
    for name in "ab":
        rows = [f"{n % 9},u{n % 9},tea,{rng.choice(['', rng.randrange(99)])}" for n in range(400)]
        write_lines(tmp_path / f"{name}.csv", ["user_id,username,text,time", *rows, ",,x,1"])
    write_lines(tmp_path / "0.jsonl", [{"type": "forget", "user": "3"}])
    batches = batches_of(tmp_path)
    for index, batch in enumerate(batches):
        assert batches_of(tmp_path, position=batch.position) == batches[index + 1 :]


@pytest.mark.parametrize("batches", [1, None])
def test_a_parquet_file_read_alone_and_then_with_another(tmp_path, batches):
    table = pandas.DataFrame({"id": range(300), "user": "ann", "text": "tea"})
    table.assign(time=[-n % 70 for n in range(300)]).to_parquet(path := tmp_path / "t.parquet")
    state = {}
    learned = run(state, path, batches=1) + run(state, path, batches=batches)
    learned += run(state, write_lines(tmp_path / "e.jsonl", [post(300, 5)]), path, batches=batches)
    assert sorted(map(int, learned + run(state, tmp_path))) == list(range(301))
    assert run(state, path) == []


def test_a_capture_is_known_without_the_one_that_was_read_before_it(tmp_path):
    first, second = records.status(1), records.status(2)
    second["account"] = second["account"] | {"id": "other"}
    first["account"]["discoverable"] = True
    second["mentions"] = [{"id": first["account"]["id"], "acct": "ann"}]
    paths = write_lines(tmp_path / "1.jsonl", [first]), write_lines(tmp_path / "2.jsonl", [second])
    state = {}
    assert run(state, *paths) and run(state, paths[1]) == []


def test_a_copy_takes_only_the_new_file(tmp_path):
    days, out = [], tmp_path / "out.jsonl"
    for day in 2, 1:
        days.append(str(write_lines(tmp_path / f"day{day}.jsonl", [post(day, day)])))
        Copier(open_source(days, ReadOptions()), tmp_path).run(
            str(out), False, RejectWatch(False), None
        )
    assert [json.loads(line)["id"] for line in out.read_text().splitlines()] == ["2", "1"]
    assert len(read(out).events) == 2


def change_readers(monkeypatch):
    """As a later release might: each post has another text, and an event before it."""
    of = Chunk.of

    def changed(item):
        if type(item) is not Post:
            return [item]
        return [
            Account(item.author, item.id, time=item.time),
            msgspec.structs.replace(item, text=""),
        ]

    def chunk(records, name, places):
        return of(
            [[new for item in each for new in changed(item)] for each in records], name, places
        )

    monkeypatch.setattr(Chunk, "of", chunk)


def rows(numbers, dated=True):
    return [
        {"id": str(n), "author": "ann", "text": "tea", "time": n * 7 % 50 + 1 if dated else None}
        for n in numbers
    ]


@pytest.mark.parametrize("batches", [1, None])
@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("name", ["t.jsonl", "t.csv", "t.csv.gz", "t.parquet"])
def test_a_position_outlives_a_change_of_readers(tmp_path, monkeypatch, name, dated, batches):
    path, state = tmp_path / name, {}

    def append(numbers):
        frame = pandas.DataFrame(rows(numbers, dated))
        if "csv" in name:
            text = frame.to_csv(index=False, header=not path.exists())
        else:
            text = frame.to_json(orient="records", lines=True)
        with (gzip.open if name.endswith("gz") else open)(path, "at") as file:
            file.write(text)

    if name == "t.parquet":
        pandas.DataFrame(rows(range(400), dated)).to_parquet(path)
    else:
        append(range(300))
    learned = run(state, path, batches=batches)
    change_readers(monkeypatch)
    later = run(state, path, batches=1)
    if name != "t.parquet":
        append(range(300, 400))
    later += run(state, path)
    assert later.count(None) == 400 - len(learned)
    assert sorted(map(int, learned + list(filter(None, later)))) == list(range(400))
    assert run(state, path) == []


@pytest.mark.parametrize("write", ["to_parquet", "to_json"])
def test_a_file_that_is_written_anew_to_grow_is_known_by_its_events(tmp_path, write):
    path, state = tmp_path / "t", {}
    options = {"orient": "records"} if write == "to_json" else {}
    for numbers, new in (range(300), range(300)), (range(400), range(300, 400)):
        getattr(pandas.DataFrame(rows(numbers)), write)(path, **options)
        assert sorted(map(int, run(state, path))) == list(new)
    getattr(pandas.DataFrame(rows(range(1, 500))), write)(path, **options)
    with pytest.raises(StreamldaError, match="has changed"):
        run(state, path)


@pytest.mark.parametrize(("rest", "new"), [("b\n3,c,d\n", ["2", "3"]), ("\n3,c,d\n", ["3"])])
def test_a_row_that_was_half_written_is_read_again(tmp_path, rest, new):
    path, state = tmp_path / "t.csv", {}
    path.write_text(text := "id,source,target\n1,a,b\n2,a,bo")
    assert run(state, path) == ["1", "2"]
    path.write_text(text + rest)
    assert run(state, path) == new


# As release 0.1.0 saved them for the files of `old`, with the number of events that it had read.
OLD_POSITIONS = [
    ({"events": 100, "rejects": 0, "digest": "d4e62e5f4dc9028c"}, 100),
    ({"events": 200, "rejects": 0, "digest": "377ed8bb337b2b3b", "unread": 43}, 157),
    ({"events": 300, "rejects": 2, "digest": "6fc39b9dc5f4f1bc"}, 300),
]


@pytest.fixture
def old(tmp_path):
    paths = [tmp_path.resolve() / "a.jsonl", tmp_path.resolve() / "b c.jsonl"]
    for first, path in enumerate(paths):
        write_lines(path, [*(post(n, n // 2) for n in range(first, 300, 2)), "{bad"])
        os.utime(path, (0, 0))
    return paths


@pytest.mark.parametrize(("position", "done"), OLD_POSITIONS)
@pytest.mark.parametrize("as_folder", [False, True])
@pytest.mark.parametrize("added", [[], ["new"]])
def test_a_position_of_the_first_release_resumes(old, position, done, as_folder, added):
    given = [old[0].parent] if as_folder else list(old)
    state = {" ".join(map(str, given)): position}
    for id in added:
        given.append(write_lines(old[0].with_name("0.jsonl"), [post(id, 3)]))
    assert run(state, *given) == [*added, *map(str, range(done, 300))]
    old[0].unlink()
    assert list(state) == ["files"] and run(state, old[1]) == []


def test_an_old_position_serves_a_run_of_fewer_files(old):
    state = {" ".join(map(str, old)): OLD_POSITIONS[0][0]}
    assert run(state, old[1]) == [str(n) for n in range(101, 300, 2)]
    assert run(state, old[1], old[0]) == [str(n) for n in range(100, 300, 2)]


def test_an_old_position_that_cannot_be_checked_stops_only_runs_of_its_files(old):
    state = {" ".join(map(str, old)): OLD_POSITIONS[2][0]}
    old[0].unlink()
    assert run(state, write_lines(old[0].with_name("new.jsonl"), [post("new")])) == ["new"]
    with pytest.raises(StreamldaError, match=r"300 events.*leave those files out"):
        run(state, old[1])


@pytest.mark.parametrize("column", ["user", "screen_name"])
def test_a_table_of_the_first_release_resumes_exactly_under_a_platforms_rules(tmp_path, column):
    rows = [f"{n},ann,@bo @cy,{'bo' * (n < 50)}" for n in range(200)]
    path = write_lines(tmp_path.resolve() / "t.csv", [f"id,{column},text,to", *rows])
    state = {str(path): {"events": 100, "rejects": 0, "digest": "bf9917ffe573f19f"}}
    assert [id for id in run(state, path) if "/" not in id] == [str(n) for n in range(50, 200)]


def test_rows_that_the_first_release_read_may_now_give_nothing(tmp_path):
    rows = [f"a{n},{'[deleted]' if n % 5 else 'ann'},tea,{n + 1},t3_q" for n in range(100)]
    path = write_lines(tmp_path / "t.csv", ["id,author,body,created_utc,parent_id", *rows])
    assert run(misread(path, 100, clock=51), path)[0] == "t1_a55"


SAVED_AT = 1_000


def misread(path, events, clock=None, **more):
    """The state of a release that found other events in the file, which is untouched since."""
    os.utime(path, (0, 0))
    state = {str(path.resolve()): {"events": events, "rejects": 0, "digest": "other"} | more}
    saved_position(open_source([str(path)], ReadOptions()), state, SAVED_AT, lambda: clock)
    return state


@pytest.fixture
def table(tmp_path):
    """0.1.0 gave one link for each row: it knew neither `block` nor `discoverable`."""
    lines = [f"{n},u{n},bo,{'like' if n % 100 else 'block'},,{n // 2}" for n in range(1, 301)]
    lines[6] = "7,u7,bo,like,false,3"
    return write_lines(tmp_path / "t.csv", ["id,source,target,kind,discoverable,time", *lines])


@pytest.mark.parametrize(("done", "clock"), [(101, None), (101, 50), (300, None), (300, 150)])
def test_of_what_the_first_release_misread_only_refusals_come_again(table, done, clock, caplog):
    everything, state = read(table).events, misread(table, done, clock)
    whole = joined(batches_of(table, position=state["files"]))
    refusals = [event for event in everything[: done + 1] if not hasattr(event, "kind")]
    assert whole.events == refusals + everything[done + 1 :] and len(refusals) == 1 + done // 100
    assert caplog.text.count("in part" if done < 300 else "to the end") == 1
    assert not joined(batches_of(table, position=whole.position)).events


def test_refusals_that_come_again_survive_a_stop(tmp_path):
    lines = [f"{n},u{n},bo,{'like' if n % 2 else 'block'}" for n in range(600)]
    path = write_lines(tmp_path / "t.csv", ["id,source,target,kind", *lines])
    position, events = misread(path, 500)["files"], []
    while batches := [batch for batch in batches_of(path, position=position) if batch.events]:
        position, events = batches[0].position, events + batches[0].events
    assert [int(event.source[1:]) for event in events] == [*range(0, 500, 2), *range(500, 600)]


def test_profiles_that_the_first_release_passed_over_are_not_counted(tmp_path):
    profile = records.commit("did:plc:bo", "app.bsky.actor.profile", "self", {}, 0)
    path = write_lines(tmp_path / "b.jsonl", [profile, *map(records.skeet, range(1, 151))])
    ids = run(misread(path, 100), path)
    assert ids[0] is None and [int(id.rpartition("/")[2]) for id in ids[1:]] == [*range(101, 151)]


@pytest.mark.parametrize("counted", [80, 120])
def test_the_clock_corrects_the_count(table, counted):
    assert run(misread(table, counted, clock=50), table)[2] == "102"


def test_a_clock_that_may_be_another_sources_is_not_used(table):
    state = {"kafka://host/topic": {}, str(table): {"events": 101, "rejects": 0, "digest": ""}}
    os.utime(table, (0, 0))
    saved_position(open_source([str(table)], ReadOptions()), state, SAVED_AT, lambda: 150)
    assert run(state, table)[2] == "102"


def test_a_copy_by_the_first_release_goes_on_after_its_last_event(table, tmp_path):
    out, bookmark = tmp_path / "out.jsonl", Bookmark(events=120)
    bookmark.sources[str(table)] = {"events": 120, "rejects": 0, "digest": "other"}
    copied = EventFile(out, bookmark, overwrite=False)
    copied.write([Post("ann", "tea", time=50)] * 120)
    copied.flush()
    os.utime(table, (0, 0))
    write_arrays(tmp_path / "copy", {"bookmark": to_json(bookmark)})
    copier = Copier(open_source([str(table)], ReadOptions()), tmp_path)
    copier.run(str(out), False, RejectWatch(False), None)
    added = [json.loads(line) for line in out.read_text().splitlines()[120:]]
    assert [event["type"] for event in added[:2]] == ["account", "block"]
    assert [event["source"] for event in added[2:]] == [f"u{n}" for n in range(102, 301)]


def test_a_folder_that_was_misread_may_have_gained_a_file(table, tmp_path):
    os.utime(table, (0, 0))
    write_lines(tmp_path / "new.jsonl", [post("new", 0)])
    assert run(misread(tmp_path, 300), tmp_path)[:2] == ["new", None]


@pytest.mark.parametrize("sign", ["newer", "newer in its folder", "far shorter", "plain"])
def test_a_file_that_shows_a_change_is_not_taken_for_misread(table, sign):
    path = table.parent if "folder" in sign else table
    if sign == "plain":
        path = write_lines(table.with_name("e.jsonl"), map(post, range(300)))
    state = misread(path, 900 if sign == "far shorter" else 300)
    if "newer" in sign:
        os.utime(table, (SAVED_AT + 1, SAVED_AT + 1))
    with pytest.raises(StreamldaError, match="has changed"):
        run(state, path)
