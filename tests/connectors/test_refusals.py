"""A word that says no becomes its event, or stops the run. It is never a link or a post."""

import json

import networkx
import pandas
import pytest
from source_helpers.reading import links, read, write_lines

from streamlda import Engine, StreamldaError
from streamlda.connectors import from_files, from_frame, from_graph
from streamlda.connectors.formats import Decoder
from streamlda.errors import InvalidEvent
from streamlda.events import Account, Block, Delete, Dismiss, Forget, Link, Post, Unblock, Unlink
from streamlda.refusals import UnclearRefusal, refusal
from streamlda.runtime.ports import ReadOptions, Reject
from streamlda.runtime.rejects import RejectWatch

PAIR = "ann", "bo"


@pytest.mark.parametrize(
    ("words", "event"),
    [
        ("block,BLOCKED,user_blocked,UserBlocked,user.block,blocks,user_reported", Block(*PAIR)),
        ("unblock,un-blocked,USERUNBLOCKED,block_removed", Unblock(*PAIR)),
        ("mute,muting,dismissed,not_interested,Not Interested,hide,dislike", Dismiss(*PAIR)),
        ("unfollow,Un-Follow,follow_deleted,stopped_following", Unlink(*PAIR, "follow")),
        ("user_unfollowed,USER_UNFOLLOWED", Unlink(*PAIR, "user_followed")),
        ("unfriend,removeFriend", Unlink(*PAIR, "friend")),
        ("post_deleted,DeleteTweet,comment.removed", Delete("p1")),
    ],
)
def test_words_about_another(words, event):
    assert {word: refusal(word, *PAIR, "p1") for word in words.split(",")} == dict.fromkeys(
        words.split(","), event
    )


@pytest.mark.parametrize(
    ("words", "event"),
    [
        ("account_deleted,DeleteAccount,account.closed,gdpr_erasure,forget_me", Forget("ann")),
        ("opt_out,OptedOut,opt-out,OPTOUT", Account("ann", None, False)),
        ("opt_in", Account("ann", None, True)),
        ("account_deactivated,user_suspended,banned", Account("ann", None, False, "suspended")),
        ("unbanned,account_reactivated", Account("ann", None, True, "suspended")),
    ],
)
def test_words_about_oneself(words, event):
    for word in words.split(","):
        assert refusal(word, "ann") == event
        with pytest.raises(UnclearRefusal, match="which user"):
            refusal(word, *PAIR)


def test_harmless_words():
    words = "blockchain BlockChain unique reply repost reporter reports_to commute mutual union"
    words += " banner close_friend discuss undirected follow_created roadblock end_user 关注"
    assert [word for word in words.split() if refusal(word, *PAIR)] == []


@pytest.mark.parametrize(
    "word",
    ["deleted", "blocked_by", "request_declined", "account_deletion_cancelled", "undo_unblock"],
)
def test_a_word_that_may_mean_several_things_is_asked_about(word):
    with pytest.raises(UnclearRefusal, match=f"does '{word}' mean.*write block"):
        refusal(word, "ann", "bo", "p1")


def as_csv(folder, rows):
    pandas.DataFrame(rows).to_csv(folder / "t.csv", index=False)
    return read(folder / "t.csv").events


def as_parquet(folder, rows):
    pandas.DataFrame(rows).to_parquet(folder / "t.parquet")
    return read(folder / "t.parquet").events


def as_json(folder, rows):
    return read(write_lines(folder / "t.jsonl", rows), format="json").events


def as_frame(folder, rows):
    return from_frame(pandas.DataFrame(rows))


def as_messages(folder, rows):
    decode = Decoder(ReadOptions(format="json")).decode
    return [event for row in rows for event in decode(json.dumps(row).encode())]


every_reader = pytest.mark.parametrize(
    "reader", [as_csv, as_parquet, as_json, as_frame, as_messages]
)


@every_reader
@pytest.mark.parametrize("column", ["type", "kind", "relation", "event", "Action"])
@pytest.mark.parametrize("follows", [1, 20])
def test_every_reader_gives_the_events(tmp_path, reader, column, follows):
    said = [("followed", "bo")] * follows + [("User_Blocked", "cy"), ("unfollow", "bo")]
    said += [("mute", "di"), ("post_deleted", None), ("opt_out", None), ("account_deleted", None)]
    rows = [
        {"user_id": "ann", "to": to, column: word, "post_id": "p1", "time": 7} for word, to in said
    ]
    kind = "link" if column in ("event", "Action") else "followed"
    assert reader(tmp_path, rows) == [
        *[Link(*PAIR, kind, time=7)] * follows,
        Block("ann", "cy", time=7),
        Unlink(*PAIR, kind, time=7),
        Dismiss("ann", "di", time=7),
        Delete("p1", time=7),
        Account("ann", None, False, time=7),
        Forget("ann", time=7),
    ]


def test_edge_lists_graphs_and_a_column_named_for_a_refusal(tmp_path):
    edges = write_lines(tmp_path / "e.txt", ["1 2 follow", "1 3 follow", "1 4 block"])
    assert read(edges).events[-1] == Block("1", "4")
    assert from_graph(networkx.DiGraph([(*PAIR, {"kind": "muted"})])) == [Dismiss(*PAIR)]
    table = write_lines(tmp_path / "t.csv", ["user_id,blocked_id", "ann,bo"])
    assert read(table, columns={"target": "blocked_id"}).events == [Block(*PAIR)]


def test_a_table_of_nothing_but_users_and_what_they_did(tmp_path):
    path = write_lines(tmp_path / "t.csv", ["user_id,event", "ann,account_deleted", "bo,login"])
    batch = read(path)
    assert batch.events == [Forget("ann")] and "neither a text" in batch.rejects[0].reason


def test_among_our_own_events(tmp_path):
    pair = {"source": "ann", "target": "bo"}
    said = [
        {"type": "link", "kind": "blockchain"} | pair,
        {"type": "link", "kind": "Blocked"} | pair,
        {"type": "unfollow"} | pair,
        {"type": "block", "from": "ann", "to": "bo"},
        {"event": "account_deleted", "user_id": "ann"},
    ]
    meant = [Link(*PAIR, "blockchain"), Block(*PAIR), Unlink(*PAIR, "follow"), Block(*PAIR)]
    assert read(write_lines(tmp_path / "e.jsonl", said)).events == [*meant, Forget("ann")]
    assert read(write_lines(tmp_path / "e.jsonl", said[:2])).events == meant[:2]


@pytest.mark.parametrize(
    ("rows", "kind"),
    [
        (["source,target,type,time", "a,b,unfollow,2", "a,b,follow_created,1"], "follow_created"),
        (["source,target,type,kind", "a,b,link,fan", "a,b,unfollow,fan"], "fan"),
        (["follower,followee,type", "a,b,", "a,b,unlink"], "follow"),
    ],
)
def test_an_unfollow_has_the_kind_of_its_follow(tmp_path, rows, kind):
    link, unlink = read(write_lines(tmp_path / "t.csv", rows)).events
    assert (type(unlink), unlink.kind, link.kind) == (Unlink, kind, kind)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("ann,bo,restricted,1", "does 'restricted' mean"),
        ("ann,,block,1", "missing|needs"),
        ("ann,,mute,1", "between whom"),
        ("ann,bo,mute,yesterday", "cannot read the time"),
        ("ann,bo,mute,1,more", "5 filled cells"),
    ],
)
def test_a_refusal_that_is_not_understood_stops_unless_told_to_go_on(tmp_path, row, cause):
    path = write_lines(tmp_path / "t.csv", ["source,target,type,time", "ann,cy,like,0", row])
    with pytest.raises(InvalidEvent, match=f"t.csv:3: .*({cause}).*--keep-going"):
        next(from_files(path))
    batch = read(path, keep_going=True)
    assert links(batch.events) == [("ann", "like", "cy")] and len(batch.rejects) == 1


def test_a_message_that_is_not_understood_stops_a_stream():
    with pytest.raises(InvalidEvent) as raised:
        Decoder(ReadOptions()).decode(b'{"from":"ann","to":"bo","kind":"restrict"}')
    rejects = [Reject("", "events:0:7", str(raised.value))]
    RejectWatch(keep_going=True).admit(rejects)
    with pytest.raises(InvalidEvent, match="events:0:7: does 'restrict' mean"):
        RejectWatch(keep_going=False).admit(rejects)


def test_an_unmute_is_rejected_and_the_run_goes_on(tmp_path):
    batch = read(write_lines(tmp_path / "t.csv", ["from,to,kind", "ann,bo,unmute"]))
    assert batch.events == [] and "has no event" in batch.rejects[0].reason


@every_reader
@pytest.mark.parametrize(
    ("yes", "no"),
    [(True, False), ("TRUE", "False"), ("Yes", " no"), ("y", "N"), (1, 0), (1.0, 0.0)],
)
def test_a_discoverable_column(tmp_path, reader, yes, no):
    consent = [Account("ann", None, False), Account("bo", None, True)]
    for user in "user_id", "id":
        rows = [{user: "ann", "Discoverable": no}, {user: "bo", "Discoverable": yes}]
        assert reader(tmp_path, rows) == consent
    rows = [{"user": "ann", "text": "tea", "discoverable": flag} for flag in (no, None)]
    assert reader(tmp_path, rows) == [consent[0], Post("ann", "tea"), Post("ann", "tea")]


def test_consent_that_is_unclear_is_asked_about(tmp_path):
    path = write_lines(tmp_path / "t.csv", ["user,text,discoverable", "ann,tea,friends"])
    with pytest.raises(InvalidEvent, match=r"t.csv:2: is 'friends' true or false"):
        read(path)
    write_lines(path, ["id,username,discoverable", "7,ann,no"])
    with pytest.raises(InvalidEvent, match="--column author=NAME"):
        read(path)
    assert read(path, columns={"author": "id"}).events == [Account("7", "ann", False)]
    assert read(path, columns={"author": "username"}).events == [Account("ann", None, False)]


@pytest.mark.parametrize("flags", [[(1, 10), (1, 30), (0, 20)], [(0, 20), (1, 10), (1, 30)]])
def test_a_late_row_does_not_cost_a_stream_the_latest_consent(tmp_path, flags):
    rows = [{"user": "ann", "handle": "Ann", "discoverable": f, "time": t} for f, t in flags]
    latest = Account("ann", "Ann", True, time=30)
    assert latest in as_messages(tmp_path, rows) and as_csv(tmp_path, rows)[-1] == latest


@pytest.mark.parametrize("name", ["a", "z"])
@pytest.mark.parametrize("time", [None, 5])
def test_an_undated_refusal_in_a_file_of_its_own_comes_last(tmp_path, name, time):
    others = [
        {"type": "post", "author": "ann", "text": "tea", "time": time},
        {"type": "unblock", "source": "bo", "target": "cy", "time": time},
    ]
    write_lines(tmp_path / "m.jsonl", others)
    write_lines(tmp_path / "n.csv", ["user,discoverable", "di,yes", "ed,no"])
    refusals = [
        {"type": "forget", "user": "ann"},
        {"type": "block", "source": "bo", "target": "cy"},
        {"type": "account", "user": "di", "discoverable": False},
    ]
    write_lines(tmp_path / f"{name}.jsonl", refusals)
    last = [Forget("ann"), Block("bo", "cy"), Account("di", None, False)]
    assert read(tmp_path).events[-3:] == last
    frames = pandas.DataFrame([{"user": "di", "discoverable": False}]), pandas.DataFrame(others[:1])
    assert from_frame(*frames)[-1] == last[-1]


def test_an_unclear_word_stays_a_link_only_where_the_event_says_that_it_is_one(tmp_path):
    declared, table = tmp_path / "events.jsonl", tmp_path / "table.csv"
    declared.write_text('{"type":"link","source":"ann","target":"bo","kind":"report"}\n')
    table.write_text("source,target,kind\nann,bo,report\n")
    engine = Engine(topics=2)
    engine.learn_many(from_files(declared))
    assert engine.tied("ann", "bo", "report")
    with pytest.raises(StreamldaError, match="does 'report' mean"):
        list(from_files(table))
