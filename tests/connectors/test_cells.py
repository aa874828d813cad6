"""One bad cell costs as little as it can, and times keep their hour, zone and unit."""

import os

import pytest
from source_helpers.reading import links, posts, read, write_lines

from streamlda.errors import InvalidEvent, StreamldaError
from streamlda.events import Dismiss, Link, Post

TEN = 1_577_959_200  # 2020-01-02 10:00 UTC


def table(tmp_path, *lines, **options):
    return read(write_lines(tmp_path / "t.csv", lines), **options)


@pytest.mark.parametrize("cell", ["NA", "nan", "None", "null", "NULL", "<NA>", "[deleted]", " - "])
def test_nobody(tmp_path, cell):
    batch = table(tmp_path, "user,text,to,time", f"Nan,tea,{cell},{cell}", f"{cell},cake,Nan,")
    assert batch.events == [Post("Nan", "tea")]
    assert [reject.reason for reject in batch.rejects] == ["the row has no author or source"]


@pytest.mark.parametrize("id", ["5.71E+017", "1.1234567890123456e+18", "1380242611781386240.0"])
def test_a_rounded_id_is_lost_and_not_its_post(tmp_path, id, caplog):
    batch = table(tmp_path, "id,user,text,parent_id", f"{id},ann,tea,", f"2,bo,cake,{id}")
    assert (batch.events, batch.rejects) == ([Post("ann", "tea"), Post("bo", "cake", "2")], [])
    assert "t.csv: rows that lost a rounded or unreadable id: 2" in caplog.text
    with pytest.raises(InvalidEvent, match=r"t.csv:2: .*rounded.*--keep-going"):
        table(tmp_path, "user,to,kind", f"ann,{id},block")


@pytest.mark.parametrize(
    ("lines", "ids"),
    [
        (["src,dst,post_id", "a,b,q", "b,c,q"], [None, None]),
        (["post_id,user,text", "q,a,tea", "q,b,cake"], [None, None]),
        (["post_id,comment_id,user,text", "q,1,a,tea", "q,2,b,cake"], ["1", "2"]),
        (["post_id,user,text", "p,a,tea", "q,b,cake"], ["p", "q"]),
    ],
)
def test_a_threads_id_is_not_the_rows(tmp_path, lines, ids):
    assert [event.id for event in table(tmp_path, *lines).events] == ids


@pytest.mark.parametrize(
    ("column", "source", "cell", "targets"),
    [
        ("to", "a", "b@x.org, c@x.org", ["b@x.org", "c@x.org"]),
        ("to", "a", '""Chan, Bo"" <b@x.org>; Cy <c@x.org>', ["b@x.org", "c@x.org"]),
        ("to", "a", "Chan, Bo <b@x.org>", ["b@x.org"]),
        ("recipients", "a", "Bo Chan, cy", ["Bo Chan", "cy"]),
        ("target", "a", "['bo', 'cy']", ["bo", "cy"]),
        ("target", "a", 'c(""1"", ""2"")', ["1", "2"]),
        ("target", "a", "bo;cy", ["bo", "cy"]),
        ("target", "a", "Washington, D.C.", ["Washington, D.C."]),
        ("to", "Lee, Ann", "Chan, Bo", ["Chan, Bo"]),
    ],
)
def test_several_recipients_are_several_links(tmp_path, column, source, cell, targets):
    events = table(tmp_path, f"id,from,{column}", f'1,"{source}","{cell}"').events
    assert [link.target for link in events] == targets
    assert len({link.id for link in events}) == len(targets)


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("time", "Thu Jan 02 2020 11:00:00 GMT+0100 (Central European Standard Time)", {}),
        ("time", "2020-01-02 05:00:00 EST", {}),
        ("time", "2020-01-02 10:00:00 UTC", {}),
        ("time", "2020-01-02 15:30:00 IST", {"time_zone": "Asia/Kolkata"}),
        ("time", "2020-01-02 18:00", {"time_zone": "+08:00"}),
        ("time", f"{TEN}000000000", {}),
        ("time", "202001021000", {}),
        ("time", f"{TEN // 3600}", {"time_unit": "hours"}),
        ("time_ms", f"{TEN}000", {}),
        ("Relationship Date (UTC)", "2020-01-02 10:00", {}),
        ("date,hour", "2020-01-02,10", {}),
        ("date,time", "2020-01-02 00:00:00,10 AM", {}),
        ("date,time", "43832,0.416666667", {}),
        ("created_at,time", "2020-01-02,10:00", {}),
        ("date,time,timezone", "2020-01-02,12:00,+0200", {}),
        ("date,timestamp", f"2020-01-02,{TEN}", {}),
    ],
)
def test_times(tmp_path, header, cells, options):
    events = table(tmp_path, f"from,to,{header}", f"a,b,{cells}", **options).events
    assert events == [Link("a", "b", time=TEN)]


@pytest.mark.parametrize("cell", ["1,077.0", "1.077,0", "1 077", "1'077.00", "1077,0"])
def test_a_time_with_a_mark_between_its_thousands(tmp_path, cell):
    assert table(tmp_path, "from,to,time", f'a,b,"{cell}"').events == [Link("a", "b", time=1077)]


def test_a_lone_comma_before_three_digits_is_not_guessed_at(tmp_path):
    batch = table(tmp_path, "from;to;time", "a;b;1,077", "a;c;0,077", "a;d;1.077")
    assert [event.time for event in batch.events] == [0.077, 1.077]
    assert "thousands or a fraction" in batch.rejects[0].reason


def test_seconds_or_days_is_asked(tmp_path):
    lines = "time,from,to", "30000,a,b", "30020,a,c"
    with pytest.raises(StreamldaError, match=r"t.csv: .*--time-unit s or"):
        table(tmp_path, *lines)
    for unit, gap in ("s", 20), ("spreadsheet", 20 * 86_400):
        first, second = table(tmp_path, *lines, time_unit=unit).events
        assert second.time - first.time == gap


def test_one_bad_byte_costs_its_row(tmp_path):
    (path := tmp_path / "t.csv").write_bytes("user,text\na,é\n".encode() + b"b,\xc3\nc,tea\n")
    batch = read(path)
    assert posts(batch.events) == [("a", "é"), ("c", "tea")]
    assert [reject.origin for reject in batch.rejects] == ["t.csv:3"]


def test_a_table_as_r_writes_it(tmp_path):
    lines = '"user","text"', r'"1","ann","say \"tea\" <U+0001F375>"', '"2","bo",""'
    assert posts(table(tmp_path, *lines).events) == [("ann", 'say "tea" 🍵'), ("bo", "")]


@pytest.mark.parametrize(
    ("name", "whole", "half", "rest"),
    [
        ("t.csv", "from,to\n1,2\n", "3,4", "5\n"),
        ("t.csv", "from,to,note\n1,2,\n", '3,45,"one\ntwo\n', '"\n'),
        ("t.txt", "1 2\n", "3 4", "5\n"),
    ],
)
def test_half_a_last_line_waits_for_the_next_run(tmp_path, name, whole, half, rest):
    (path := tmp_path / name).write_text(whole + half)
    first = read(path, resumable=True)
    assert first.events == [Link("1", "2")] and "next run" in first.rejects[0].reason
    assert not read(path, resumable=True, position=first.position).events
    path.write_text(whole + half + rest)
    assert read(path, resumable=True, position=first.position).events == [Link("3", "45")]


def test_a_finished_file_needs_no_last_line_end(tmp_path):
    (path := tmp_path / "t.csv").write_text("from,to\n1,2\n3,4")
    position = read(path, resumable=True).position
    assert len(links(read(path).events)) == 2
    os.utime(path, (0, 0))
    assert read(path, resumable=True, position=position).events == [Link("3", "4")]


@pytest.mark.parametrize("cell", ["-1", "-.5", "\u22122", "(2.5)", "3-", "negative"])
def test_a_negative_weight_however_it_is_written(tmp_path, cell):
    events = table(tmp_path, "from,to,sign", f"a,b,{cell}", "a,c,-0.0", "a,d,1e-3").events
    assert events == [Dismiss("a", "b"), Link("a", "c"), Link("a", "d")]


def test_a_total_is_no_post(tmp_path):
    batch = table(tmp_path, "user,text,time,likes", "ann,,5,2", "Total,,,2")
    assert batch.events == [Post("ann", "", time=5)] and len(batch.rejects) == 1


def test_posts_with_no_header_go_by_the_columns_numbers(tmp_path):
    lines = '"0","14","x","y","ann","tea; cake"', '"4","15","x","y","bo","jam"'
    with pytest.raises(StreamldaError, match="column's number"):
        table(tmp_path, *lines)
    events = table(tmp_path, *lines, columns={"author": "5", "text": "6"}).events
    assert events == [Post("ann", "tea; cake"), Post("bo", "jam")]
