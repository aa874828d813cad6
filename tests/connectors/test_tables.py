from datetime import UTC, datetime

import networkx
import pandas
import pyarrow.parquet
import pytest
from source_helpers.reading import handles, links, posts, read, write_lines

from streamlda.connectors import from_files, from_frame, from_graph
from streamlda.errors import InvalidEvent, StreamldaError
from streamlda.events import Delete, Forget, Link, Post, Unlink

BIG = "1380242611781386245"
FIRST = datetime(2024, 2, 1, 9, 30, tzinfo=UTC).timestamp()
CLEAN = f"""id,author,time,text
{BIG},007,2024-02-14 09:30,"café, ""au"" ou
lait"
2,Na,2024-02-01 09:30,tea
"""
EVENTS = [
    Post(id="2", author="Na", text="tea", time=FIRST),
    Post(id=BIG, author="007", text='café, "au" ou\nlait', time=FIRST + 13 * 86_400),
]


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"café{separator}", "café,")


def dated(later, earlier):
    return CLEAN.replace("2024-02-14 09:30", later).replace("2024-02-01 09:30", earlier)


def read_text(tmp_path, text, name="t.csv", **options):
    (tmp_path / name).write_bytes(text.encode(options.get("encoding", "utf-8")))
    return read(tmp_path / name, **options)


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "semicolons": "sep=;\n" + separated(";"),
    "tabs": separated("\t"),
    "title": "Posts from February, to check,,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2,", "\n,,,\n\n2,") + " , ,,\n",
    "appended": CLEAN.replace("\n2,", "\n\ufeff2,") + "\ufeffid,author,time,text\n",
    "other names": CLEAN.replace("id,author,time,text", "Tweet ID, User_Id ,Created At,BODY"),
    "day first": dated("14/02/2024 09:30", "01/02/2024 09:30"),
    "month first": dated("2/14/24 9:30 AM", "2/1/24 9:30 AM"),
    "dots": dated("14.02.2024 09:30", "01.02.2024 09:30"),
    "words": dated("Wed Feb 14 09:30:00 +0000 2024", "1 February 2024 10:30 +01:00"),
    "chinese": dated("2024年2月14日 09:30", "2024/2/1 09:30"),
    "digits": dated("20240214093000", "1706779800000"),
    "serial days": dated("45336.3958333", "45323.3958333"),
    "date and time": dated("2024-02-14,09:30", "2024-02-01,9:30").replace("time", "date,time"),
}


@pytest.mark.parametrize("name", ["t.csv", "export.txt"])
@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, name):
    batch = read_text(tmp_path, text, name)
    assert (batch.events, batch.rejects) == (EVENTS, [])


def test_another_encoding_is_named_or_asked_for(tmp_path):
    assert read_text(tmp_path, CLEAN, encoding="cp1252").events == EVENTS
    with pytest.raises(StreamldaError, match=r"t.csv:2: .*--encoding"):
        read(tmp_path / "t.csv")


def test_an_ambiguous_date_is_never_guessed(tmp_path):
    text = dated("03/02/2024 09:30", "01/02/2024 09:30")
    with pytest.raises(StreamldaError, match=r"t.csv:2: the date '03/02.*--time-format"):
        read_text(tmp_path, text)
    assert read_text(tmp_path, text, time_format="%d/%m/%Y %H:%M").events[0] == EVENTS[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,1.38024E+18,1,hi", "rounded by a spreadsheet"),
        ("3,ann,1,one, two", "5 filled cells"),
        ("Total,,,", "1 filled cells"),
        ("3,,1,hi", "no author"),
        ("3,ann,yesterday,hi", "cannot read the time"),
        ("3,ann,Feb 3,hi", "no year"),
        ("3,ann,inf,hi", "out of range"),
        ("3,ann,3 Feb 2024 10:00 IST,hi", "zone IST"),
        ('3,ann,1,"hi" there', "quoting"),
        (f"3,{'a' * 513},1,hi", "longer than 512"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_refused_with_its_place_and_cause(tmp_path, row, cause):
    batch = read_text(tmp_path, f"{CLEAN}{row}\n" + "2,Na,2024-02-01 09:30,tea\n" * 20)
    [reject] = batch.rejects
    assert batch.events == [EVENTS[0]] * 20 + EVENTS
    assert reject.origin == "t.csv:5" and cause in reject.reason


def test_an_unclosed_quote_stops_rather_than_swallow_rows(tmp_path):
    with pytest.raises(StreamldaError, match=r"t.csv:2: a quotation mark"):
        read_text(tmp_path, 'author,text\nann,"hi\nbo,ho\n')


def test_tsv_from_a_database_keeps_its_quotation_marks(tmp_path):
    batch = read_text(tmp_path, 'author\ttext\nann\t"hi" she said\n', "t.tsv")
    assert posts(batch.events) == [("ann", '"hi" she said')]


def test_unusual_columns_are_mapped_or_asked_for(tmp_path):
    text = "who,said\nann,hi\n"
    with pytest.raises(StreamldaError, match=r"'who, said'.*--column"):
        read_text(tmp_path, text)
    with pytest.raises(StreamldaError, match="no column 'when'"):
        read_text(tmp_path, text, columns={"author": "who", "text": "said", "time": "when"})
    batch = read_text(tmp_path, text, columns={"author": "Who", "text": "said"})
    assert posts(batch.events) == [("ann", "hi")]


def test_a_row_can_be_a_post_and_a_reply(tmp_path):
    header = "id,user_id,username,source,text,in_reply_to_user_id"
    events = read_text(
        tmp_path, f"{header}\n5,1,ann,Web App,hi,2.0\n6,2,bo,Web App,ho,NULL\n"
    ).events
    assert posts(events) == [("1", "hi"), ("2", "ho")] and handles(events) == {
        "1": "ann",
        "2": "bo",
    }
    assert links(events) == [("1", "reply", "2")] and events[2].post == "5"


def test_tables_of_links(tmp_path):
    events = read_text(tmp_path, "Source,Target,Type\na,b,Undirected\nb,c,Like\n").events
    assert links(events) == [("a", "link", "b"), ("b", "link", "a"), ("b", "like", "c")]
    events = read_text(tmp_path, "follower_id,followee_id\n1,2\n").events
    assert links(events) == [("1", "follow", "2")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Directed graph\n# FromNodeId\tToNodeId\n0\t1\n", [("0", "1", "link", None)]),
        ("# Undirected graph\n0\t1\n", [("0", "1", "link", None), ("1", "0", "link", None)]),
        (
            "3 4 1082040969\n1  2 1082040961\n",
            [("1", "2", "link", 1082040961), ("3", "4", "link", 1082040969)],
        ),
        ("6,2,4,1289241911.5\n", [("6", "2", "link", 1289241911.5)]),
        ("7 8 1341100972 RT\n", [("7", "8", "rt", 1341100972)]),
        ("ann bo\n", [("ann", "bo", "link", None)]),
    ],
)
def test_edge_lists(tmp_path, text, expected):
    events = read_text(tmp_path, text, "edges.txt").events
    assert [(each.source, each.target, each.kind, each.time) for each in events] == expected


def test_an_edge_lists_other_words_are_asked_about(tmp_path):
    text = "1 2 Paris\n3 4 Oslo\n"
    with pytest.raises(StreamldaError, match=r"e.txt: column 3 holds words, like 'Paris'.*kind=3"):
        read_text(tmp_path, text, "e.txt")

    def first(**columns):
        return links(read(tmp_path / "e.txt", columns=columns).events)[0]

    assert first(kind="3") == ("1", "paris", "2")
    assert first(target="2") == ("1", "link", "2")
    assert first(source="2", target="1") == ("2", "link", "1")
    with pytest.raises(StreamldaError, match="from 1 to 3"):
        first(kind="4")
    with pytest.raises(StreamldaError, match="no column '1'"):
        read_text(tmp_path, "a,b\n1,2\n3,4\n", columns={"source": "1", "target": "2"})


def test_a_teams_own_json(tmp_path):
    records = [
        {"type": "note", "by": {"id": 7}, "said": "hi", "to": "bo", "at": "2024-02-01T09:30:00Z"},
        '{"by": {"id": 8}, "said": "NaN", "to": NaN}',
        {"said": "by nobody"},
    ]
    columns = {"author": "by.id", "text": "said", "time": "at"}
    batch = read(write_lines(tmp_path / "own.jsonl", records), columns=columns)
    assert posts(batch.events) == [("7", "hi"), ("8", "NaN")] and batch.events[0].time == FIRST
    assert links(batch.events) == [("7", "note", "bo")]
    assert [reject.origin for reject in batch.rejects] == ["own.jsonl:3"]


def frame():
    times = pandas.to_datetime(["2024-02-14 09:30", "2024-02-01 09:30"]).as_unit("ns")
    cells = {"id": [int(BIG), 2], "author": ["007", "Na"], "time": times, "extra": [[1], []]}
    return pandas.DataFrame(cells | {"text": [EVENTS[1].text, "tea"]})


def test_parquet_and_frames_read_like_csv(tmp_path):
    frame().to_parquet(tmp_path / "t.parquet")
    assert list(from_files(tmp_path / "t.parquet")) == EVENTS
    assert from_frame(frame()) == from_frame(frame().set_index("time")) == EVENTS


@pytest.mark.parametrize("time", [20240201, 20240201000000, 45323, 45323.0, 1706745600000])
def test_a_number_is_the_same_time_in_any_table(tmp_path, time):
    table = pandas.DataFrame({"from": ["a"], "to": ["b"], "date": [time]})
    table.to_csv(tmp_path / "t.csv")
    table.to_parquet(tmp_path / "t.parquet")
    events = from_frame(table) + read(tmp_path).events + read(tmp_path / "t.parquet").events
    assert [event.time for event in events] == [1706745600] * 4


def test_a_count_of_seconds_is_no_date_for_looking_like_one(tmp_path):
    events = read_text(tmp_path, "from,to,time\na,b,5\na,c,20240201\na,d,20250000\n").events
    assert [event.time for event in events] == [5, 20240201, 20250000]


@pytest.mark.parametrize("kind", [pyarrow.binary(), pyarrow.string_view(), pyarrow.large_string()])
def test_parquet_text_however_it_is_stored(tmp_path, kind):
    table = pyarrow.table({"user": [7], "text": pyarrow.array(["café"], kind), "time": [1]})
    pyarrow.parquet.write_table(table, tmp_path / "t.parquet")
    assert posts(read(tmp_path / "t.parquet").events) == [("7", "café")]


def test_ids_that_a_float_has_rounded_are_refused():
    assert links(from_frame(pandas.DataFrame({"from": [1.0], "to": [2]}))) == [("1", "link", "2")]
    with pytest.raises(InvalidEvent, match=r"frame:0: .*rounded"):
        from_frame(pandas.DataFrame({"from": [float(BIG)], "to": [2]}))


def test_a_frame_of_events():
    records = [
        {"type": "link", "source": "a", "target": "b", "kind": "follow"},
        {"type": "post", "author": "a", "text": "", "id": "1"},
        {"type": "unlink", "source": "a", "target": "b", "kind": "follow"},
        {"type": "delete", "id": "1"},
        {"type": "forget", "user": "b"},
    ]
    assert from_frame(pandas.DataFrame(records)) == [
        Link(source="a", target="b", kind="follow"),
        Post(author="a", text="", id="1"),
        Unlink(source="a", target="b", kind="follow"),
        Delete(id="1"),
        Forget(user="b"),
    ]


def test_graphs():
    graph = networkx.DiGraph([(0, 1, {"kind": "cite"})])
    graph.nodes[0]["abstract"] = "words"
    events = from_graph(graph, text="abstract")
    assert posts(events) == [("0", "words")] and links(events) == [("0", "cite", "1")]
    assert links(from_graph(graph.to_undirected())) == [("0", "cite", "1"), ("1", "cite", "0")]


def test_python_raises_on_a_bad_record_unless_told_to_skip(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN + "3,,1,hi\n")
    with pytest.raises(InvalidEvent, match=r"t.csv:5"):
        list(from_files(tmp_path / "t.csv"))
    assert list(from_files(tmp_path / "t.csv", skip_invalid=True)) == EVENTS
