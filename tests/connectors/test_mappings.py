"""The mapping language, for files and for messages."""

import json
import random

import jmespath
import pandas
import pytest
from source_helpers.reading import links, read, write_lines

from streamlda.connectors import from_files, from_frame
from streamlda.connectors.formats import Decoder
from streamlda.connectors.formats.paths import compiled
from streamlda.errors import InvalidEvent, InvalidSetting, StreamldaError
from streamlda.events import Block, Link, Post
from streamlda.runtime.ports import ReadOptions

APP = """
author = "actor.id"
time = "at"
time_unit = "ms"
leave_out = ["id"]

[[rule]]
when.type = "commented"
text = "[object.title, object.body]"
mentions = "object.tags[?sort == 'user'].value"

[[rule]]
when.type = ["subscribed", "Followed"]
target = "object.users"
set.kind = "follow"

[[rule]]
when = "type == 'flagged' && object.severity > `2`"
target = "object.user"
set.type = "block"

[[rule]]
when.type = "session_deleted"
ignore = true
"""
TAGS = [{"sort": "user", "value": "bo"}, {"sort": "topic", "value": "tea"}]
RECORDS = [
    {"type": type, "id": "same", "actor": {"id": 7}, "at": 1_500, "object": object}
    for type, object in [
        ("commented", {"title": "Tea", "body": "at four", "tags": TAGS}),
        ("followed", {"users": ["bo", "cy"]}),
        ("flagged", {"user": "di", "severity": 3}),
        ("session_deleted", None),
    ]
]
EVENTS = [
    Post("7", "Tea\nat four", time=1.5),
    Link("7", "bo", "mention", time=1.5),
    Link("7", "bo", "follow", time=1.5),
    Link("7", "cy", "follow", time=1.5),
    Block("7", "di", time=1.5),
]


def mapping(folder, text=APP):
    (folder / "app.toml").write_text(text)
    return str(folder / "app.toml")


@pytest.mark.parametrize("framing", [b"", b"\0\0\0\1\n"])
def test_one_mapping_serves_files_frames_and_messages(tmp_path, framing):
    app = mapping(tmp_path)
    assert list(from_files(write_lines(tmp_path / "a.jsonl", RECORDS), mapping=app)) == EVENTS
    assert from_frame(pandas.DataFrame(RECORDS), mapping=app) == EVENTS
    decode = Decoder(ReadOptions(mapping=app)).decode
    assert [
        e for record in RECORDS for e in decode(framing + json.dumps(record).encode())
    ] == EVENTS


def test_avro_from_a_schema_registry_is_named():
    with pytest.raises(InvalidEvent, match="Avro or Protobuf"):
        Decoder(ReadOptions()).decode(b"\0\0\0\0\7\x06ann")


def test_a_value_that_no_rule_covers_is_named_and_stops_the_run_if_it_says_no(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", [*RECORDS, RECORDS[0] | {"type": "waved"}])
    [reject] = read(path, mapping=mapping(tmp_path)).rejects
    assert (reject.origin, reject.reason) == (
        "a.jsonl:5",
        "no rule of app.toml covers type = 'waved'",
    )
    with pytest.raises(InvalidEvent, match=r"a.jsonl:1: .*'user_blocked'.*--keep-going"):
        read(write_lines(path, [RECORDS[0] | {"type": "user_blocked"}]), mapping=mapping(tmp_path))


def test_a_rule_with_no_condition_makes_no_link_of_a_refusal(tmp_path):
    app = mapping(tmp_path, "[[rule]]\nwhen.op = 'ping'\nignore = true\n[[rule]]\nset.kind = 'fan'")
    path = write_lines(tmp_path / "t.csv", ["from,to,op", "a,b,ping", "a,b,add", "a,c,block"])
    assert read(path, mapping=app).events == [Link("a", "b", "fan"), Block("a", "c")]


def test_records_inside_a_record_see_it_and_a_rule_may_go_on(tmp_path):
    text = """
        records = "parse(payload).items"
        source = '"$parent".owner'
        time = "when"
        time_zone = "Europe/Paris"
        [[rule]]
        target = "seller"
        continue = true
        [[rule]]
        target = "sku"
        set.kind = "buy"
    """
    items = [{"seller": "bo", "sku": 5, "when": "1970-01-01 01:00:09"}]
    path = write_lines(
        tmp_path / "a.jsonl", [{"owner": "ann", "payload": json.dumps({"items": items})}]
    )
    assert read(path, mapping=mapping(tmp_path, text)).events == [
        Link("ann", "bo", time=9),
        Link("ann", "5", "buy", time=9),
    ]


def test_flags_overrule_the_mapping(tmp_path):
    path = write_lines(tmp_path / "t.csv", ["a,b,c,t", "ann,bo,cy,2"])
    app = mapping(tmp_path, 'source = "a"\ntarget = "b"\ntime = "t"\ntime_unit = "hours"')
    events = read(path, mapping=app, columns={"target": "c"}, time_unit="minutes").events
    assert events == [Link("ann", "cy", time=120)]


def test_a_path_that_finds_nothing_is_pointed_out(tmp_path, caplog):
    app = mapping(tmp_path, 'time = "meta.tiem"')
    path = write_lines(tmp_path / "a.jsonl", [{"from": "a", "to": "b", "meta": {"time": 5}}])
    assert links(read(path, mapping=app).events) == [("a", "link", "b")]
    assert "a.jsonl: no record has a value for time at 'meta.tiem'" in caplog.text


def test_another_mapping_does_not_resume_a_file(tmp_path):
    path = write_lines(tmp_path / "a.jsonl", RECORDS)
    position = read(path, mapping=mapping(tmp_path)).position
    assert not read(path, mapping=mapping(tmp_path, APP + "# a note"), position=position).events
    with pytest.raises(StreamldaError, match="reading options"):
        read(path, mapping=mapping(tmp_path, APP.replace('"ms"', '"s"')), position=position)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("author = ", "Invalid value"),
        ('autor = "a"', "no key 'autor'; did you mean 'author'"),
        ("author = 3", "Expected `str`"),
        ('[[rule]]\nwhen = "a =="', "a =="),
        ('[[rule]]\nwhen = "lower(a)"', "no function 'lower'"),
        ('[[rule]]\nset.knd = "a"', "'knd'"),
        ('time_unit = "weeks"', "no time unit 'weeks'"),
        ('time_zone = "Mars/Olympus"', "unknown time zone"),
        ("rule = [1]", "Expected `object`"),
    ],
)
def test_a_bad_mapping_is_named_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InvalidSetting, match=f"app.toml: .*{cause}"):
        Decoder(ReadOptions(mapping=mapping(tmp_path, text)))


def test_paths_give_what_the_library_does():
    rng = random.Random(0)

    def value(depth):
        if depth and rng.random() < 0.6:
            return {name: value(depth - 1) for name in rng.sample("abc", rng.randint(0, 3))}
        return rng.choice([None, False, True, 0, 0.0, 1, "", "x", [], [{"a": 1}], {}])

    for path in "a.b.c", "a || b", "a.b || b.a || c", "(a || b).c", "a[].a || b", "a.[b, c]":
        for record in [value(3) for _ in range(300)]:
            assert repr(compiled(path).get(record)) == repr(jmespath.search(path, record))


def test_a_row_in_kafka_connects_envelope():
    message = {"schema": {"type": "struct"}, "payload": {"from": "a", "to": "b"}}
    assert Decoder(ReadOptions()).decode(json.dumps(message).encode()) == [Link("a", "b")]


def test_two_sides_that_share_ids_are_pointed_out_until_they_are_kept_apart(tmp_path, caplog):
    path = write_lines(tmp_path / "t.csv", ["user_id,item_id", "1,2", "2,1"])
    app = mapping(tmp_path, 'target = "item_id"\ntarget_prefix = "item:"')
    assert read(path, mapping=app).events[0] == Link("1", "item:2") and not caplog.text
    read(path, columns={"target": "item_id"})
    assert "some ids in 'item_id' are users' too" in caplog.text
