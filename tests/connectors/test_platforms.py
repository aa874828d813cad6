"""Each platform's mapping, on records written for these tests."""

import copy
import json
import random

import pytest
from source_helpers.reading import handles, links, posts, read, write_lines
from source_helpers.records import (
    POST,
    START,
    account,
    commit,
    in_second_protocol,
    notice,
    skeet,
    status,
)

from streamlda.connectors.formats import Decoder
from streamlda.connectors.formats.bluesky import DECLARATION, LIST_BLOCK, LIST_ITEM, PROFILE
from streamlda.errors import InvalidEvent
from streamlda.events import Account, Block, Delete, Forget, Member, Post, validated
from streamlda.runtime.ports import ReadOptions
from streamlda.simulations import crawls


def decode(*records, **options):
    decoder = Decoder(ReadOptions(**options))
    return [event for record in records for event in decoder.decode(json.dumps(record).encode())]


def uri(name, collection=POST):
    return {"uri": f"at://did:plc:{name}/{collection}/1"}


def facet(start, end, **feature):
    return {"index": {"byteStart": start, "byteEnd": end}, "features": [feature]}


@pytest.fixture(params=[1, 2], ids=["protocol 1", "protocol 2"])
def jetstream(request):
    frame = in_second_protocol if request.param == 2 else dict
    return lambda *messages, **options: decode(*map(frame, messages), **options)


def test_bluesky_posts(jetstream):
    facets = [
        facet(6, 13, did="did:plc:cy"),
        facet(14, 24, uri="https://x.org"),
        facet(25, 29, tag="tag"),
    ]
    events = jetstream(
        skeet(0, text="café @cy.org x.org/a... #tag", facets=facets, createdAt="2286-01-01"),
        skeet(1, reply={"parent": uri("bo"), "root": uri("di")}),
        skeet(2, embed={"record": uri("di")}),
        skeet(3, embed={"record": {"record": uri("ed")}, "media": {}}),
        skeet(4, embed={"record": uri("fy", "app.bsky.feed.generator")}),
    )
    first = Post(
        id=f"at://did:plc:ann/{POST}/0", author="did:plc:ann", text="café #tag", time=START
    )
    assert events[0] == first and events[1].post == first.id
    kinds = [(kind, target[8:]) for _, kind, target in links(events)]
    assert kinds == [("mention", "cy"), ("reply", "bo"), ("quote", "di"), ("quote", "ed")]


@pytest.mark.parametrize(
    ("collection", "subject", "kind", "of"),
    [
        ("app.bsky.graph.follow", "did:plc:bo", "follow", "link"),
        ("app.bsky.feed.repost", uri("bo"), "repost", "link"),
        ("app.bsky.feed.like", uri("bo"), "like", "link"),
        ("app.bsky.graph.block", "did:plc:bo", None, "block"),
    ],
)
def test_bluesky_deletions_find_their_records(jetstream, collection, subject, kind, of):
    messages = (
        commit("did:plc:ann", collection, "k", {"subject": subject}),
        commit("did:plc:ann", collection, "k"),
    )
    made, deleted = jetstream(*messages, format="bluesky-likes")
    assert made.target == "did:plc:bo" and (made.kind == kind if kind else isinstance(made, Block))
    assert deleted == Delete(id=made.id, of=of, time=START)
    assert jetstream(*messages) == ([] if kind == "like" else [made, deleted])


def test_bluesky_accounts(jetstream):
    who = {"user": "did:plc:ann", "time": START}
    assert jetstream(
        notice("identity", handle="ann.example.org"),
        notice("account", active=False, status="throttled"),
        notice("account", active=False, status="deactivated"),
        notice("account", active=True),
        notice("account", active=False, status="takendown"),
        notice("account", active=True),
        notice("account", active=False, status="deleted"),
    ) == [
        Account(handle="ann.example.org", **who),
        *[Account(discoverable=False, **who), Account(discoverable=True, **who)] * 2,
        Forget(**who),
    ]


def test_bluesky_records_after_a_sync_are_past(jetstream):
    def follow(did, at):
        return commit(did, "app.bsky.graph.follow", "k", {"subject": "did:plc:cy"}, at)

    same_revision = skeet(1, at=6, reply={"parent": uri("bo")})
    same_revision["commit"]["rev"] = "r"
    events = jetstream(
        notice("sync", at=5, rev="r"),
        follow("did:plc:ann", at=5),
        same_revision,
        follow("did:plc:bo", at=5),
        skeet(2, at=7),
    )
    assert [event.past for event in events] == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("key", "operation", "past"),
    [
        ("3mmoojp4cd223", "create", False),  # a moment before its commit
        ("3mmmojp4cd223", "create", False),  # 19 hours
        ("3mmlojp4cd223", "create", True),  # 29 hours
        ("3mmlojp4cd223", "update", False),
        ("chosen-by-hand", "create", False),
    ],
)
def test_bluesky_old_records_are_past_even_if_the_sync_was_missed(jetstream, key, operation, past):
    message = skeet(0)
    message["commit"] |= {"rkey": key, "rev": "3mmoojpaqkn2z", "operation": operation}
    assert [event.past for event in jetstream(message)] == [past]


@pytest.mark.parametrize(
    ("collection", "reason", "out", "back"),
    [
        (
            PROFILE,
            "no-unauthenticated",
            {"labels": {"values": [{"val": "bot"}, {"val": "!no-unauthenticated"}]}},
            {"labels": {"values": [{"val": "bot"}]}},
        ),
        (
            DECLARATION,
            "no-recommendations",
            {"hideFromAlgorithmicRecommendations": True},
            {"hideFromAlgorithmicRecommendations": False},
        ),
    ],
)
def test_bluesky_opt_outs(jetstream, collection, reason, out, back):
    changes = ("self", out), ("other", back), ("self", back), ("self", out), ("self", None)
    assert jetstream(*(commit("did:plc:ann", collection, *change) for change in changes)) == [
        Account("did:plc:ann", None, shown, reason, time=START) for shown in (False, True) * 2
    ]


def test_bluesky_list_blocks(jetstream):
    spam = "at://did:plc:bo/app.bsky.graph.list/spam"
    block, item = f"at://did:plc:ann/{LIST_BLOCK}/k", f"at://did:plc:bo/{LIST_ITEM}/k"
    assert jetstream(
        commit("did:plc:ann", LIST_BLOCK, "k", {"subject": spam}),
        commit("did:plc:bo", LIST_ITEM, "k", {"subject": "did:plc:cy", "list": spam}),
        commit("did:plc:b", LIST_ITEM, "k", {"subject": "did:plc:di", "list": spam}),
        commit("did:plc:bo", LIST_ITEM, "k"),
        commit("did:plc:ann", LIST_BLOCK, "k"),
    ) == [
        Block("did:plc:ann", id=block, target_list=spam, time=START),
        Member(spam, "did:plc:cy", item, time=START),
        Delete(item, "member", time=START),
        Delete(block, "block", time=START),
    ]


def test_mastodon_html_becomes_words():
    content = (
        '<p><span class="h-card"><a class="u-url mention">@<span>bo</span></a></span> fish &amp; '
        'ch<b>ip</b>s<br>see <a href="https://x.org"><span>https://</span><span>x.org</span></a></p>'
        '<p class="quote-inline">RE: <a href="https://x.org/1">x.org/1</a></p>'
        '<p>at <a class="mention hashtag">#<span>noon</span></a></p>'
    )
    assert posts(decode(status(1, content, spoiler_text="food"))) == [
        ("1", "food fish & chips see at #noon")
    ]


@pytest.mark.parametrize("visibility", ["private", "direct", "local"])
def test_mastodon_learns_nothing_from_a_post_that_is_not_open_to_all(visibility):
    hidden = status(1, visibility=visibility, account=account("2"), mentions=[account("3")])
    edit = {"event": "status.update", "payload": json.dumps(hidden)}
    assert decode(hidden, edit, status(2, reblog=hidden)) == []
    assert handles(decode(status(3, quote={"quoted_status": hidden}))).keys() == {"1"}


def test_mastodon_links_and_their_deletion():
    other = status(9, account=account("4"))
    events = decode(
        status(1, in_reply_to_account_id="2", mentions=[account("2"), account("3")]),
        status(2, reblog=other),
        status(3, quote={"quoted_status": other}),
        {"stream": ["public"], "event": "delete", "payload": "2"},
    )
    assert [kind + target for _, kind, target in links(events)] == [
        "reply2",
        "mention3",
        "repost4",
        "quote4",
    ]
    assert posts(events) == [("1", "post 1"), ("1", "post 3")]
    assert Delete(id="2", of="link") in events


def test_mastodon_suggests_only_those_known_to_consent():
    events = decode(
        status(1, account=account("in")),
        status(2, account=account("out", False)),
        status(3, account=account("unset", None)),
        status(4, mentions=[{"id": name, "acct": name} for name in ("in", "out", "stranger")]),
    )
    consent = {event.user: event.discoverable for event in events if isinstance(event, Account)}
    assert consent == {"in": True, "out": False, "unset": False, "1": True, "stranger": False}


@pytest.mark.parametrize(
    "mark", [{"limited": True}, {"suspended": True}, {"memorial": True}, {"moved": account("9")}]
)
def test_mastodon_does_not_suggest_an_account_that_is_out_of_use(mark):
    marked = status(1, account=account("2") | mark)
    usual = status(5, account=account("2") | {"limited": False, "moved": None})
    edit = {"event": "status.update", "payload": json.dumps(marked)}
    for record in (
        marked,
        edit,
        status(2, reblog=marked),
        status(3, quote={"quoted_status": marked}),
    ):
        accounts = [each for each in decode(usual, record, usual) if isinstance(each, Account)]
        assert [each.discoverable for each in accounts if each.user == "2"] == [True, False, True]


def tweet(id, text="hi", user="1", **fields):
    author = {"id_str": user, "screen_name": f"name{user}"}
    time = "Fri Jan 02 03:04:05 +0000 1970"
    return {"id_str": id, "id": 1.5e18, "text": text, "user": author, "created_at": time} | fields


def mentioning(*ids):
    return {"user_mentions": [{"id_str": id, "screen_name": f"name{id}"} for id in ids]}


def test_twitter():
    long = {"full_text": "the whole &amp; more", "entities": mentioning("2", "3", "1")}
    events = decode(
        tweet("10", "the who…", extended_tweet=long, in_reply_to_user_id_str="2"),
        tweet(
            "11", "RT @name4: hi", retweeted_status=tweet("9", user="4"), entities=mentioning("4")
        ),
        tweet("12", "half \ud83d and whole 😀", quoted_status=tweet("8", user="5")),
        {"limit": {"track": 5}},
        {"delete": {"status": {"id_str": "10"}}},
    )
    assert posts(events) == [("1", "the whole & more"), ("1", "half \ufffd and whole 😀")]
    assert [kind + target for _, kind, target in links(events)] == [
        "reply2",
        "mention3",
        "repost4",
        "quote5",
    ]
    assert handles(events) == {id: f"name{id}" for id in "12345"}
    assert sum(isinstance(event, Account) for event in events) == 5
    assert events[0].time == 97_445 and Delete(id="10") in events


def test_twitter_v2_reads_the_same_paged_streamed_or_flattened():
    tweets = [
        {
            "id": "12",
            "author_id": "1",
            "text": "RT @bo: x",
            "referenced_tweets": [{"type": "retweeted", "id": "9"}],
        },
        {
            "id": "11",
            "author_id": "1",
            "text": "so",
            "referenced_tweets": [{"type": "quoted", "id": "8"}],
        },
        {
            "id": "10",
            "author_id": "1",
            "text": "hi",
            "entities": {"mentions": [{"username": "Bo"}]},
        },
    ]
    includes = {"users": [{"id": "2", "username": "bo"}], "tweets": [{"id": "9", "author_id": "2"}]}
    flat = copy.deepcopy(tweets)
    flat[0]["referenced_tweets"][0]["author_id"] = "2"
    flat[2]["entities"]["mentions"][0]["id"] = "2"
    for records in (
        [{"data": tweets, "includes": includes}, {"meta": {"result_count": 0}}],
        [{"data": each, "includes": includes} for each in reversed(tweets)],
        reversed(flat),
    ):
        events = decode(*records)
        assert posts(events) == [("1", "hi"), ("1", "so")]
        assert links(events) == [
            ("1", "mention", "2"),
            ("1", "quote", "post 8"),
            ("1", "repost", "2"),
        ]


WHEN = "2026-05-28T20:26:40.000+00:00"  # START


@pytest.mark.parametrize("format", [None, "twitter", "twitter-v2"])
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("user_delete", [Forget("7", time=START)]),
        ("user_protect", [Account("7", None, False, "protected", time=START)]),
        ("user_unprotect", [Account("7", None, True, "protected", time=START)]),
        ("user_suspend", [Account("7", None, False, "suspended", time=START)]),
        ("user_unsuspend", [Account("7", None, True, "suspended", time=START)]),
        ("user_withheld", [Account("7", None, False, "withheld", time=START)]),
        ("user_undelete", []),
        ("user_profile_modification", []),
        ("scrub_geo", []),
    ],
)
def test_twitter_notices_about_users(name, expected, format):
    for record in (
        {name: {"id": 7, "timestamp_ms": f"{START}000"}},
        {name: {"user": {"id": 7.0, "id_str": "7"}, "timestampMs": WHEN}},
        {"data": {name: {"user": {"id": "7"}, "event_at": WHEN}}},
    ):
        assert decode(record, format=format) == expected


@pytest.mark.parametrize("name", ["delete", "drop"])
def test_twitter_notices_about_tweets(name):
    first = {name: {"status": {"id_str": "10", "user_id_str": "1"}}}
    second = {"data": {name: {"tweet": {"id": "10", "author_id": "1"}, "quote_tweet_id": "11"}}}
    assert decode(first) == decode(second) == [Delete("10", "post"), Delete("10", "link")]


def test_twitter_deletes_no_tweet_with_its_like_and_no_user_by_a_rounded_id():
    assert decode({"delete": {"favorite": {"tweet_id_str": "10", "user_id_str": "1"}}}) == []
    with pytest.raises(InvalidEvent, match="rounded"):
        decode({"user_delete": {"id": 1.5e18}})


@pytest.mark.parametrize(
    ("reason", "of_user"),
    [
        ("deleted", Forget("7", time=START)),
        ("deactivated", Forget("7", time=START)),
        ("protected", Account("7", None, False, "protected", time=START)),
        ("suspended", Account("7", None, False, "suspended", time=START)),
        ("scrub_geo", None),
    ],
)
def test_twitter_compliance_jobs(reason, of_user):
    result = {"id": "7", "action": "delete", "created_at": "2020-01-01", "redacted_at": WHEN}
    of_tweet = [Delete("7", "post", time=START), Delete("7", "link", time=START)]
    assert decode(result | {"reason": reason}) == ([*of_tweet, of_user] if of_user else [])
    with pytest.raises(InvalidEvent, match="action = 'erase'"):
        decode(result | {"reason": reason, "action": "erase"})


def test_a_twitter_edit_deletes_the_versions_before_it():
    versions = {"edit_tweet_ids": ["10", "11", "12"]}
    for id, earlier in ("10", []), ("11", ["10"]), ("12", ["10", "11"]):
        for record in (
            {"id": id, "author_id": "1", "text": "x", "edit_history_tweet_ids": ["10", "11", "12"]},
            tweet(id, edit_history=versions),
            tweet(id, ext_edit_control={"edit": {"edit_control_initial": versions}}),
            {"tweet_edit": {"id": id} | versions},
            {"data": {"tweet_edit": {"tweet": {"id": id}} | versions}},
        ):
            assert [each.id for each in decode(record) if isinstance(each, Delete)] == earlier


def test_twitter_does_not_suggest_a_protected_author():
    user = {"id": "1", "username": "ann", "protected": True}
    second = {"id": "10", "author_id": "1", "text": "hi", "conversation_id": "10"}
    for record in (
        tweet("10") | {"user": user},
        second | {"author": user},
        {"data": [second], "includes": {"users": [user]}},
    ):
        hidden = [each for each in decode(record) if isinstance(each, Account) and each.reason]
        assert [(each.user, each.discoverable) for each in hidden] == [("1", False)]


def test_reddit():
    events = decode(
        {"id": "a", "author": "ann", "title": "Tea", "selftext": "[removed]", "created_utc": "60"},
        {
            "id": "b",
            "author": "bob",
            "body": "&gt; Tea\n\nask /u/cyd",
            "parent_id": "t3_a",
            "created_utc": 70,
        },
        {"id": "c", "author": "[deleted]", "body": "x", "parent_id": "t1_b", "created_utc": 80},
    )
    assert events[0] == Post(id="t3_a", author="ann", text="Tea", time=60)
    assert posts(events)[1:] == [("bob", "ask ")]
    assert links(events) == [("bob", "mention", "cyd"), ("bob", "reply", "post t3_a")]


def test_weibospider_finds_the_ids_of_those_mentioned(tmp_path):
    ann, bo = {"_id": "1", "nick_name": "安"}, {"_id": "2", "nick_name": "波"}
    rows = [
        {
            "_id": "11",
            "mblogid": "x",
            "user": bo,
            "retweet_id": "10",
            "content": "好//@丙:别人的话",
            "created_at": "1970-01-01 08:02:00",
        },
        {
            "_id": "10",
            "mblogid": "y",
            "user": ann,
            "content": "你好@波 @丁 ",
            "created_at": "1970-01-01 08:01:00",
        },
        {
            "_id": 12,
            "comment_user": ann,
            "reply_comment": {"user": bo},
            "content": "回复@波:是",
            "created_at": "1970-01-01 08:03:00",
        },
        {"_id": "1_2", "fan_id": "1", "follower_info": bo},
        {"_id": "1_2", "fan_info": bo, "follower_id": "1"},
    ]
    events = read(write_lines(tmp_path / "w.jsonl", rows)).events
    assert posts(events) == [("1", "你好"), ("2", "好"), ("1", "是")] and events[0].time == 60
    assert links(events) == [
        ("1", "mention", "2"),
        ("1", "mention", "@丁"),
        ("2", "repost", "post 10"),
        ("1", "reply", "2"),
        ("1", "follow", "2"),
        ("2", "follow", "1"),
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_weibo_crawler_json_and_csv_agree(tmp_path, indent):
    common = {"user_id": 7, "screen_name": "安"}
    weibo = [
        common
        | {
            "id": 11,
            "text": "转发微博",
            "at_users": "",
            "created_at": "1970-01-03",
            "retweet": {"user_id": 8},
        },
        common | {"id": 10, "text": "看@波 网页链接", "at_users": "波", "created_at": "1970-01-02"},
    ]
    (tmp_path / "7.json").write_text(
        json.dumps({"user": {"id": "7"}, "weibo": weibo}, indent=indent)
    )
    rows = (
        "id,正文,日期,@用户,源用户id",
        "11\t,转发微博,1970-01-03,,8",
        "10\t,看@波 网页链接,1970-01-02,波,",
    )
    write_lines(tmp_path / "7.csv", rows)
    for name in "7.json", "7.csv":
        events = read(tmp_path / name).events
        assert posts(events) == [("7", "看"), ("7", "")] and events[0].time == 16 * 3600
        assert links(events) == [("7", "mention", "@波"), ("7", "repost", "8")]


def test_a_named_format_admits_no_other_and_a_recognised_one_no_bare_rows():
    event = {"type": "post", "author": "ann", "text": "hi"}
    assert len(posts(decode(skeet(1), event, tweet("1"), event))) == 4
    with pytest.raises(InvalidEvent):
        decode(event, format="Twitter")
    with pytest.raises(InvalidEvent, match="type"):
        decode(event, {"author": "ann", "text": "hi"})


def test_each_file_has_a_format_of_its_own(tmp_path):
    write_lines(tmp_path / "a.jsonl", [tweet("1", "first")])
    write_lines(tmp_path / "b.jsonl", [{"user": "2", "body": "second"}])
    assert posts(read(tmp_path).events) == [("1", "first"), ("2", "second")]


def test_a_garbled_line_in_a_saved_mastodon_stream_is_rejected_in_its_place(tmp_path):
    prefixes = ["data: ", "dta: ", "data ", "", ": ", "data:"]
    events = [
        f"event: update\n{start}{json.dumps(status(n))}\n" for n, start in enumerate(prefixes)
    ]
    lines = ["vent: delete", *events, "id: 7", "retry: 5", "event: filters_changed"]
    batch = read(write_lines(tmp_path / "s.sse", lines))
    assert posts(batch.events) == [("1", "post 0"), ("1", "post 5")]
    assert [reject.origin for reject in batch.rejects] == [f"s.sse:{n}" for n in (1, 6, 9, 12, 14)]
    assert batch.rejects[1].raw.startswith("dta: {") and "`data:`" in batch.rejects[1].reason


DRESSES = [
    "bluesky",
    "mastodon",
    "twitter",
    "twitter_v2",
    "reddit",
    "weibospider",
    "weibo_crawler",
    "row",
]
ODD = [
    None,
    "",
    "x" * 500,
    "x" * 600,
    "\ud800",
    -1,
    10**30,
    1e308,
    True,
    [],
    [None],
    {},
    {"id": {}},
    "inf",
]


def spoil(value, rng):
    """Replace one value somewhere inside."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return rng.choice(ODD)
    keys = range(len(value)) if isinstance(value, list) else [k for k in value if "other" not in k]
    key = rng.choice(keys)
    value[key] = spoil(value[key], rng)
    return value


@pytest.mark.parametrize("dress", DRESSES)
def test_spoilt_records_give_valid_events_or_rejects(tmp_path, dress):
    rng = random.Random(0)
    records = [spoil(getattr(crawls, dress)(said), rng) for said in crawls.sayings(2_000)]
    batch = read(write_lines(tmp_path / "spoilt.jsonl", map(json.dumps, records)))
    assert batch.rejects and batch.events
    assert validated(batch.events) == batch.events
