import gzip
import json
import random
import sqlite3
import tracemalloc

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from source_helpers.reading import batches_of, joined, posts, read, write_lines
from xopen import xopen

from streamlda.connectors.files import open_source, ordering
from streamlda.connectors.lines import split_lines
from streamlda.errors import StreamldaError
from streamlda.runtime.ports import MAX_RECORD_BYTES, ReadOptions


def post(number, time=None):
    return {"type": "post", "id": str(number), "author": "ann", "text": "é", "time": time}


def ids(batch):
    return [event.id for event in batch.events]


def messy(count, shuffled):
    rng = random.Random(1)
    records = [post(n, n // 7) if rng.random() > 0.02 else "{broken" for n in range(count)]
    if shuffled:
        rng.shuffle(records)
    return [*records, "{cut off"]


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_compressed_files_read_like_plain_ones(tmp_path, suffix):
    with xopen(tmp_path / f"e.jsonl{suffix}", "w", threads=0) as file:
        file.write("\n".join(json.dumps(post(n, n)) for n in range(300)))
    batch = read(tmp_path / f"e.jsonl{suffix}")
    assert ids(batch) == [str(n) for n in range(300)]
    assert batch.origins[-1] == f"e.jsonl{suffix}:300"


def test_zstd_with_pushshifts_long_window(tmp_path):
    parameters = zstandard.ZstdCompressionParameters(window_log=31)
    packer = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    data = packer.compress(json.dumps(post(1)).encode()) + packer.flush(
        zstandard.COMPRESSOBJ_FLUSH_BLOCK
    )
    (tmp_path / "RC_2019-02.zst").write_bytes(data + packer.flush())
    assert zstandard.get_frame_parameters(data).window_size == 2**31
    assert ids(read(tmp_path / "RC_2019-02.zst")) == ["1"]


def test_a_cut_off_archive_gives_what_it_holds_and_says_so(tmp_path):
    whole = gzip.compress("".join(json.dumps(post(n, n)) + "\n" for n in range(20_000)).encode())
    (tmp_path / "e.gz").write_bytes(whole[: len(whole) // 2])
    batch = read(tmp_path / "e.gz")
    assert len(batch.events) > 5_000
    assert [reject.reason for reject in batch.rejects] == ["the compressed file is cut off here"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("e.gz", gzip.compress(b"")[:10] + b"\xff" * 100, "cannot read e.gz"),
        ("e.xlsx", b"PK\x03\x04....", "workbook"),
        ("e.jsonl", '{"type":"post"}'.encode("utf-16"), "--encoding"),
        ("e.jsonl", b'{"a":1}\n' * 5_000, "none of the first 1,000.*--column"),
        ("e.parquet", b"PAR1 and no more", "as Parquet"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_unreadable_file_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(StreamldaError, match=cause):
        read(tmp_path / name)


def test_keep_going_reads_past_any_amount_of_rubbish(tmp_path):
    path = write_lines(tmp_path / "e.jsonl", ["{"] * 2_000 + [post(1)])
    assert ids(read(path, keep_going=True)) == ["1"]


def test_missing_files_and_unknown_options_fail_before_any_reading(tmp_path):
    with pytest.raises(StreamldaError, match="no such file"):
        open_source([str(tmp_path / "absent")], ReadOptions())
    path = write_lines(tmp_path / "e.jsonl", [post(1)])
    for options in {"format": "x"}, {"encoding": "x"}, {"encoding": "hex"}, {"columns": {"x": "y"}}:
        with pytest.raises(StreamldaError, match="x"):
            open_source([str(path)], ReadOptions(**options))


@pytest.mark.parametrize(
    ("encoding", "named"), [("utf-8-sig", None), ("utf-16", "utf-16"), ("cp1252", "cp1252")]
)
def test_encodings_and_windows_line_ends(tmp_path, encoding, named):
    line = json.dumps(post(1), ensure_ascii=False)
    (tmp_path / "e.jsonl").write_bytes(f"{line}\r\n\r\n{line}\r\n".encode(encoding))
    batch = read(tmp_path / "e.jsonl", encoding=named)
    assert posts(batch.events) == [("ann", "é")] * 2
    assert (batch.origins, batch.rejects) == (["e.jsonl:1", "e.jsonl:3"], [])


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([post(1), post(2)]),
        json.dumps([post(1), post(2)], indent=2),
        "\n".join(json.dumps(post(n), indent=2) for n in (1, 2)),
    ],
    ids=["array", "indented", "one after another"],
)
def test_json_documents(tmp_path, text):
    (tmp_path / "e.json").write_text(text)
    assert ids(read(tmp_path / "e.json")) == ["1", "2"]


@pytest.mark.parametrize("bad", ["hello", "[1, 2]", '[{"a": 1}]', "{", '{"type":"x"}', "null"])
def test_a_bad_first_line_spoils_only_itself(tmp_path, bad):
    batch = read(write_lines(tmp_path / "e", [bad, post(1), post(2)]))
    assert ids(batch) == ["1", "2"]
    assert [(reject.raw, reject.origin) for reject in batch.rejects] == [(bad, "e:1")]


def test_records_past_the_limits_are_refused_in_bounded_memory(tmp_path):
    with gzip.open(tmp_path / "e.gz", "wt", compresslevel=1) as file:
        file.write(json.dumps(post(1)) + '\n{"type":"post","text":"')
        file.writelines(["a" * MAX_RECORD_BYTES] * 16)
        file.write('"}\n{"type":"post","x":' + "[" * 500_000 + "\n" + json.dumps(post(2)))
    tracemalloc.start()
    batch = read(tmp_path / "e.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ids(batch) == ["1", "2"]
    assert [(reject.origin, reject.reason) for reject in batch.rejects] == [
        ("e.gz:2", "the record is larger than 8 MiB"),
        ("e.gz:3", "the record is nested too deeply"),
    ]
    assert peak < 6 * MAX_RECORD_BYTES


@settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(st.lists(st.text("a\r\n", min_size=1, max_size=5).map(str.encode), max_size=8))
def test_lines_do_not_depend_on_where_blocks_end(blocks):
    lines = [line for some in split_lines(blocks) for line in some]
    assert lines == b"".join(blocks).splitlines(keepends=True)


def test_a_folder_comes_in_time_order_and_ties_keep_theirs(tmp_path):
    rng = random.Random(0)
    records = [post(n, rng.randrange(500)) for n in range(9_000)]
    records[:4_000] = sorted(records[:4_000], key=lambda each: each["time"])  # disorder comes late
    (tmp_path / "b").mkdir()
    write_lines(tmp_path / "a.jsonl", records[:6_000])
    write_lines(tmp_path / "b" / "a.jsonl", records[6_000:])
    for name in "README.txt", ".hidden.jsonl", "photo.jpg":
        (tmp_path / name).write_text("not data")
    batch = read(tmp_path, tmp_path / "a.jsonl")
    assert ids(batch) == [each["id"] for each in sorted(records, key=lambda each: each["time"])]
    assert len(set(batch.origins)) == len(records) and not batch.rejects


def test_an_event_with_no_time_stays_after_all_that_came_before_it(tmp_path):
    records = [
        post(0),
        post(3, 30),
        post(1, 10),
        {"type": "delete", "id": "x"},
        post(2, 20),
        post(4, 40),
    ]
    assert ids(read(write_lines(tmp_path / "e.jsonl", records))) == list("0123x4")


@pytest.fixture
def little_memory(monkeypatch):
    """So that every few kilobytes of input are a run on disk."""
    monkeypatch.setattr("streamlda.connectors.lines.BLOCK_BYTES", 5_000)
    monkeypatch.setattr(ordering, "MEMORY_BYTES", 100_000)


@pytest.mark.parametrize("distinct_times", [1, 30, 10**6])
def test_sorting_on_disk_gives_what_sorting_in_memory_does(tmp_path, request, distinct_times):
    rng = random.Random(0)
    records = [post(n, rng.randrange(distinct_times)) for n in range(5_000)]
    for odd in [post("untimed"), "{broken", post(0, -1) | {"id": 10**30}] * 50:
        records.insert(rng.randrange(len(records)), odd)
    path = write_lines(tmp_path / "e.jsonl", [post("first"), *records])
    in_memory = batches_of(path)
    request.getfixturevalue("little_memory")
    assert batches_of(path) == in_memory


def test_a_sort_on_disk_holds_little(tmp_path, monkeypatch, little_memory):
    records = [post(n, -n % 1_000) | {"text": "x" * 1_000} for n in range(10_000)]
    source = open_source([str(write_lines(tmp_path / "e.jsonl", records))], ReadOptions())
    monkeypatch.setattr(ordering, "MEMORY_BYTES", 10**6)
    tracemalloc.start()
    source.start(None)
    count = sum(len(batch.events) for batch in iter(lambda: source.read(1), None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000 and peak < 6 * 10**6 and source.progress() == 1


def test_a_sort_with_no_room_says_where_to_find_some(tmp_path, monkeypatch, little_memory):
    def connect(*arguments, **keywords):
        store = real(*arguments, **keywords)
        store.execute("PRAGMA max_page_count = 5")
        return store

    real = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect)
    with pytest.raises(StreamldaError, match=r"full.*TMPDIR"):
        read(write_lines(tmp_path / "e.jsonl", [post(n, -n) for n in range(2_000)]))


def test_batches_keep_a_timestamp_together_within_a_limit(tmp_path):
    times = [n // 30 for n in range(600)] + [99] * 1_000
    path = write_lines(tmp_path / "e.jsonl", [post(n, time) for n, time in enumerate(times)])
    sizes = [len(batch.events) for batch in batches_of(path)]
    assert sizes[:5] == [120] * 5 and max(sizes) <= 200 and sum(sizes) == len(times)


@pytest.mark.parametrize("shuffled", [False, True])
def test_every_position_resumes_with_the_same_batches(tmp_path, shuffled):
    path = write_lines(tmp_path / "e.jsonl", messy(1_500, shuffled) + ["{"] * 300)
    batches = batches_of(path)
    assert any(not batch.events for batch in batches)
    for index, batch in enumerate(batches):
        saved = json.loads(json.dumps(batch.position))
        assert batches_of(path, position=saved) == batches[index + 1 :]


def test_a_file_may_grow_even_from_half_a_line(tmp_path):
    text = "".join(json.dumps(post(n, n)) + "\n" for n in range(400)) + "{bad\n"
    path = tmp_path / "e.jsonl"
    path.write_text(text[:10_000])
    first = read(path)
    path.write_text(text)
    rest = joined(batches_of(path, position=first.position))
    assert ids(first) + ids(rest) == [str(n) for n in range(400)]
    assert len(first.rejects) == 1 and [reject.raw for reject in rest.rejects] == ["{bad"]


@pytest.mark.parametrize(
    "change",
    [
        lambda records: records[:150],
        lambda records: [],
        lambda records: [post("other", 0), *records[1:]],
    ],
)
def test_a_file_that_changed_under_its_position_is_refused(tmp_path, change):
    records = [post(n, n) for n in range(500)]
    path = write_lines(tmp_path / "e.jsonl", records)
    position = batches_of(path)[1].position
    write_lines(path, change(records))
    with pytest.raises(StreamldaError, match=r"e.jsonl has changed"):
        batches_of(path, position=position)
