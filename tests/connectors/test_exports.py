"""Known exports, in samples written for these tests. One conversation reads the same in each."""

import csv
import json

import pandas
import pytest
from msgspec.structs import replace
from source_helpers.reading import handles, links, posts, read, write_lines

from streamlda.connectors import from_frame
from streamlda.errors import StreamldaError
from streamlda.events import Account, Block, Dismiss, Post

NAMES = {"1": "ann", "2": "Bo", "3": "cy"}
START = 1_609_495_200  # 2021-01-01 10:00 UTC
# The id, the author, the text, and whom it replies to, mentions and retweets.
TWEETS = [
    ("10", "1", "Tea &amp; cake", None, [], None),
    ("11", "2", "@ann coming with @CY", "1", ["1", "3"], None),
    ("12", "3", "RT @ann: Tea &amp; cake", None, ["1"], "1"),
]


def user(id, key="username"):
    return id and {"id": int(id), key: NAMES[id]}


def minute(id):
    return f"10:0{id[1]}:00"


def api(id, author, text, reply, mentions, retweet):
    return {
        "id_str": id,
        "user": user(author, "screen_name"),
        "created_at": f"Fri Jan 01 {minute(id)} +0000 2021",
        "text": text,
        "in_reply_to_user_id": reply,
        "entities": {"user_mentions": [user(each, "screen_name") for each in mentions]},
    } | ({"retweeted_status": {"user": user(retweet, "screen_name")}} if retweet else {})


def rtweet(id, author, text, reply, mentions, retweet):
    return {
        "user_id": f"x{author}",
        "status_id": f"x{id}",
        "created_at": f"2021-01-01 {minute(id)}",
        "screen_name": NAMES[author],
        "text": text.removeprefix("RT @ann: "),
        "source": "Twitter Web App",
        "reply_to_user_id": f"x{reply}" if reply else "NA",
        "is_retweet": "TRUE" if retweet else "FALSE",
        "mentions_user_id": " ".join(f"x{each}" for each in mentions) or "NA",
        "mentions_screen_name": " ".join(NAMES[each] for each in mentions) or "NA",
        "retweet_user_id": f"x{retweet}" if retweet else "NA",
    }


def twint(id, author, text, reply, mentions, retweet):
    return {
        "id": int(id),
        "conversation_id": "10" if reply else id,
        "created_at": f"2021-01-01 12{minute(id)[2:]} South Africa Standard Time",
        "date": "2021-01-01",
        "time": f"12{minute(id)[2:]}",
        "timezone": "+0200",
        "user_id": int(author),
        "username": NAMES[author],
        "name": "Same Name",
        "tweet": text,
        "mentions": [NAMES[each].lower() for each in mentions],
        "reply_to": [
            {"user_id": each, "username": NAMES[each]} for each in (author, reply) if each
        ],
        "user_rt_id": retweet or "",
    }


def twarc_csv(id, author, text, reply, mentions, retweet):
    return {
        "id": id,
        "referenced_tweets.retweeted.id": retweet and "10",
        "author_id": author,
        "in_reply_to_user_id": reply,
        "in_reply_to_username": NAMES.get(reply),
        "retweeted_user_id": retweet,
        "created_at": f"2021-01-01T{minute(id)}.000Z",
        "text": text.removeprefix("RT @ann: "),
        "entities.mentions": json.dumps([f"@{NAMES[each]}" for each in mentions]),
        "author.username": NAMES[author],
    }


def snscrape(id, author, text, reply, mentions, retweet):
    return {
        "_type": "snscrape.modules.twitter.Tweet",
        "date": f"2021-01-01T{minute(id)}+00:00",
        "rawContent": text,
        "id": int(id),
        "user": user(author) | {"displayname": "Same Name"},
        "retweetedTweet": retweet and {"id": 10, "user": user(retweet)},
        "inReplyToUser": user(reply),
        "mentionedUsers": list(map(user, mentions)) or None,
    }


def homemade(id, author, text, reply, mentions, retweet):
    return {
        "Tweet ID": id,
        "user_id": author,
        "user_name": "Same Name",
        "screen_name": NAMES[author],
        "tweet_created": f"2021-01-01 {minute(id)}",
        "text": text,
        "in_reply_to_user_id": reply,
    }


def as_csv(path, records):
    with path.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, {name: None for each in records for name in each})
        writer.writeheader()
        writer.writerows(records)
    return read(file.name)


def as_capitals(path, records):
    return as_csv(path, [{name.upper(): cell for name, cell in each.items()} for each in records])


def as_json(path, records):
    return read(write_lines(path.with_suffix(".jsonl"), records))


def as_document(path, value, indent=1):
    path.write_text(json.dumps(value, indent=indent))
    return read(path)


def activity(events):
    """A link's id may hold the handle that its target was found by."""
    return [e if type(e) is Post else replace(e, id=None) for e in events if type(e) is not Account]


@pytest.mark.parametrize("save", [as_csv, as_capitals, as_json])
@pytest.mark.parametrize("tool", [rtweet, twint, twarc_csv, snscrape, homemade])
def test_every_tool_gives_the_events_of_the_api(tmp_path, tool, save):
    expected = as_json(tmp_path / "api", [api(*tweet) for tweet in TWEETS]).events
    assert posts(expected) == [("1", "Tea & cake"), ("2", "@ann coming with @CY")]
    assert links(expected) == [("2", "reply", "1"), ("2", "mention", "3"), ("3", "repost", "1")]
    batch = save(tmp_path / "t", [tool(*tweet) for tweet in TWEETS])
    assert (activity(batch.events), batch.rejects) == (activity(expected), [])
    assert handles(batch.events) == NAMES and expected[1].time == START


def test_a_frame_of_tweets_reads_as_its_file_does(tmp_path):
    records = [snscrape(*tweet) for tweet in TWEETS]
    assert from_frame(pandas.DataFrame(records)) == as_json(tmp_path / "t", records).events


@pytest.mark.parametrize("ids", [[], ["1.2E+18", "1.2E+18", "7"]])
def test_tweets_with_no_sound_ids_go_by_name_in_any_case(tmp_path, ids):
    rows = [{"screen_name": NAMES[author], "text": text} for _, author, text, *_ in TWEETS]
    rows = [row | {"user_id": id} for row, id in zip(rows, ids, strict=True)] if ids else rows
    assert links(as_csv(tmp_path / "t", rows).events) == [
        ("Bo", "mention", "ann"),
        ("Bo", "mention", "cy"),
        ("cy", "repost", "ann"),
    ]


def test_the_app_is_never_the_author(tmp_path):
    rows = [{"tweet_id": 1, "in_reply_to_user_id": 7, "source": "Web App", "text": "Tea"}]
    with pytest.raises(StreamldaError, match=r"no author.*--set author=NAME"):
        as_csv(tmp_path / "t", rows)
    events = read(tmp_path / "t.csv", constants={"author": "5"}).events
    assert (posts(events), links(events)) == ([("5", "Tea")], [("5", "reply", "7")])


def test_the_format_table_applies_no_platforms_rules(tmp_path):
    path = write_lines(tmp_path / "t.csv", ["screen_name,text", "bo,RT @ann: &amp;"])
    assert read(path, format="table").events == [Post("bo", "RT @ann: &amp;")]


def test_twitters_own_archive(tmp_path):
    own = [
        {k: v for k, v in api(*each).items() if "user" != k != "retweeted_status"}
        for each in TWEETS
    ]
    parts = {
        "account": [{"account": {"accountId": "9", "username": "me"}}],
        "tweets": [{"tweet": tweet} for tweet in own[::2]],
        "following": [{"following": {"accountId": "2"}}],
        "follower": [{"follower": {"accountId": "3"}}],
        "block": [{"blocking": {"accountId": "4"}}],
        "mute": [{"muting": {"accountId": "5"}}],
        "direct-messages": [{"dmConversation": {}}],
    }
    for name, records in parts.items():
        text = f"window.YTD.{name.replace('-', '_')}.part0 = {json.dumps(records, indent=2)}"
        (tmp_path / f"{name}.js").write_text(text)
    batch = read(tmp_path)
    assert posts(batch.events) == [("9", "Tea & cake")] and not batch.rejects
    assert set(links(batch.events)) == {
        ("9", "repost", "1"),
        ("9", "follow", "2"),
        ("3", "follow", "9"),
    }
    assert batch.events[-2:] == [Block("9", "4"), Dismiss("9", "5")]
    (tmp_path / "account.js").unlink()
    with pytest.raises(StreamldaError, match=r"account\.js.*--set author"):
        read(tmp_path / "tweets.js")


SUBMISSION = {"id": "q1", "author": "Ann_Lee", "title": "Kettles", "selftext": "", "created_utc": 5}


def comment(id, author, parent, body="Copper"):
    row = {"id": id, "author": author, "body": body, "created_utc": 9.0, "subreddit": "tea"}
    return row | {"parent_id": parent, "link_id": "t3_q1"}


@pytest.mark.parametrize("save", [as_csv, as_json])
@pytest.mark.parametrize(
    "parents", [("t3_q1", "t1_a1"), ("q1", "a1"), (None, int("a1", 36)), (int("q1", 36), "a1")]
)
def test_reddit_replies_meet_their_parents(tmp_path, save, parents):
    records = [
        SUBMISSION,
        comment("a1", "bob", parents[0]),
        comment("a2", "cyd", parents[1], r"&gt; Copper" "\n" r"ask U/ann\_lee"),
        comment("a3", "[deleted]", "t1_a2"),
        comment("a4", None, "t1_a2"),
    ]
    batch = save(tmp_path / "r", records)
    assert [event.id for event in batch.events if type(event) is Post] == [
        "t3_q1",
        "t1_a1",
        "t1_a2",
    ]
    assert posts(batch.events) == [("Ann_Lee", "Kettles"), ("bob", "Copper"), ("cyd", "ask ")]
    assert not batch.rejects and links(batch.events) == [
        ("bob", "reply", "post t3_q1"),
        ("cyd", "mention", "Ann_Lee"),
        ("cyd", "reply", "post t1_a1"),
    ]


def test_a_reddit_comment_does_not_repeat_the_title_of_its_thread(tmp_path):
    row = {"post_id": "q1", "post_title": "Kettles", "subreddit": "tea", "comment_id": "a1"}
    events = as_csv(tmp_path / "r", [row | {"comment_author": "bob", "comment_body": "Tin"}]).events
    assert events[0] == Post("bob", "Tin", "t1_a1")
    assert links(events) == [("bob", "reply", "post t3_q1")]


def test_comments_that_are_numbered_by_their_place_in_a_thread(tmp_path):
    thread = {"url": "https://www.reddit.com/r/tea/comments/q1/kettles/", "golds": 0}
    rows = [thread | {"author": n, "comment": "Tin", "comment_id": n} for n in ("2", "2_1")]
    events = as_csv(tmp_path / "r", rows).events
    assert links(events) == [("2", "reply", "post t3_q1"), ("2_1", "reply", f"post {events[0].id}")]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("is_whole_account", [False, True])
def test_telegram(tmp_path, indent, is_whole_account):
    def message(id, **fields):
        times = {"date": "2021-01-01T13:00:00", "date_unixtime": str(START)}
        return (
            {"id": id, "type": "message", "from": "Same", "from_id": f"user{id}"} | times | fields
        )

    named = {"type": "mention_name", "text": "Cy", "user_id": 3}
    messages = [
        message(1, text="Kettle"),
        message(2, text=["On my ", {"type": "bold", "text": "way"}, named], reply_to_message_id=1),
        message(3, text="News", forwarded_from="Paper"),
        {"id": 4, "type": "service", "actor_id": "user1", "action": "remove_members", "text": ""},
    ]
    chat = {"name": "Tea", "type": "private_group", "id": 77, "messages": messages}
    whole = {"about": "", "chats": {"list": [chat]}} if is_whole_account else chat
    batch = as_document(tmp_path / "result.json", whole, indent)
    assert activity(batch.events)[0] == Post("user1", "Kettle", "77/1", time=START)
    assert posts(batch.events)[1:] == [("user2", "On my way")] and not batch.rejects
    assert links(batch.events) == [("user2", "mention", "user3"), ("user2", "reply", "post 77/1")]


def test_discord(tmp_path):
    def message(id, content, type="Default", **fields):
        author = {"id": id, "name": NAMES[id], "nickname": "Same"}
        common = {"id": f"m{id}", "type": type, "timestamp": "2021-01-01T11:00:00+01:00"}
        return common | {"content": content, "author": author, "mentions": []} | fields

    messages = [
        message("1", "Tea <:cup:123> @cy", mentions=[{"id": "3", "name": "cy"}]),
        message("2", "Yes", "Reply", reference={"messageId": "m1"}, mentions=[{"id": "1"}]),
        message("3", "Joined the server.", "GuildMemberJoin"),
    ]
    batch = as_document(tmp_path / "d.json", {"guild": {}, "channel": {}, "messages": messages})
    assert posts(batch.events) == [("1", "Tea @cy"), ("2", "Yes")] and not batch.rejects
    assert links(batch.events) == [("1", "mention", "3"), ("2", "reply", "post m1")]
    assert handles(batch.events) == NAMES and batch.events[0].time == START
    row = {"AuthorID": "1", "Author": "ann", "Date": "2021-01-01T10:00:00Z", "Content": "Hi <@!2>"}
    assert links(as_csv(tmp_path / "d", [row]).events) == [("1", "mention", "2")]


def test_a_slack_workspace(tmp_path):
    def message(user, text, **fields):
        return {"type": "message", "user": user, "text": text, "ts": f"{START}.000100"} | fields

    day = [
        message("U1", "<@U1> has joined", subtype="channel_join"),
        message("U1", "Tea &amp; <https://example.org|cake> :tea: <@U3>"),
        message("U2", "Yes <@U1>", parent_user_id="U1"),
    ]
    users = [{"id": f"U{n}", "name": f"u{n}", "team_id": "T", "profile": {}} for n in (1, 2)]
    users[1]["deleted"] = True
    channels = [{"id": "C1", "name": "tea", "created": 5, "members": ["U1"]}]
    (tmp_path / "tea").mkdir()
    for name, records in {"tea/2021-01-01": day, "users": users, "channels": channels}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(records, indent=4))
    batch = read(tmp_path)
    assert posts(batch.events) == [("U1", "Tea &"), ("U2", "Yes")] and not batch.rejects
    assert links(batch.events) == [("U1", "mention", "U3"), ("U2", "reply", "U1")]
    assert Account("U2", "u2", False, "deactivated") in batch.events


def test_a_slack_thread_with_no_types_and_a_reply_sent_to_the_channel(tmp_path):
    first = {"user": "U1", "text": "Tea?", "ts": "5.1", "thread_ts": "5.1"}
    shared = {"user": "U3", "ts": "7.1", "subtype": "thread_broadcast", "root": first}
    thread = [first, first | {"user": "U2", "ts": "6.1", "parent_user_id": "U1"}, first | shared]
    events = read(write_lines(tmp_path / "thread.json", [thread])).events
    assert links(events) == [("U2", "reply", "U1"), ("U3", "reply", "U1")]


def test_a_reply_that_names_only_its_tweet_goes_to_whom_it_addresses(tmp_path):
    rows = [
        {"tweet_id": 1, "author_id": "Support", "text": "Hello", "in_response_to_tweet_id": ""},
        {"tweet_id": 2, "author_id": "77", "text": "@support help", "in_response_to_tweet_id": 9},
    ]
    assert links(as_csv(tmp_path / "t", rows).events) == [("77", "reply", "Support")]


def test_the_name_of_a_platforms_json_serves_for_its_table(tmp_path):
    path = write_lines(tmp_path / "7.csv", ["id,正文,日期", "11,茶,1970-01-02"])
    assert read(path, format="weibo-crawler").events == [Post("7", "茶", "11", time=16 * 3600)]
