import jsonschema
import msgspec
import pytest
import society

from streamlda import Account, Forget, Post

QUESTIONS = {
    "/api/suggest": {"user": "user1"},
    "/api/score": {"source": "user1", "target": ["user2", "nobody"]},
    "/api/explain": {"source": "user1", "target": "user100"},
    "/api/user": {"user": "user1"},
    "/api/search": {"text": "wren"},
    "/api/topics": {},
}


def get(client, path, **query):
    return client.get(path, params=query).raise_for_status().json()


def post(client, path, body):
    return client.post(path, json=body).raise_for_status().json()


def test_answers_are_the_engines(saved):
    engine = society.trained()
    answer = get(saved, "/api/suggest", user="user1", k=5, kind="follow")
    assert answer["suggestions"] == msgspec.to_builtins(engine.suggest("user1", k=5, kind="follow"))
    assert (answer["seq"], answer["handles"]["user1"]) == (engine.seq, "Wren.example")

    why = get(saved, "/api/explain", source="user1", target="user9", linked=True)["explanation"]
    assert why == msgspec.to_builtins(engine.explain("user1", "user9", linked=True))
    assert get(saved, "/api/search", text="wren")["users"] == ["user1"]
    assert len(get(saved, "/api/topics", words=3)["topics"][0]["words"]) == 3


def test_the_long_horizon_is_the_engines(saved):
    (best,) = society.trained().suggest("user1", k=1, horizon="long")
    pair = {"source": "user1", "target": best.target}
    scores = [
        get(saved, "/api/suggest", user="user1", horizon="long")["suggestions"][0]["score"],
        get(saved, "/api/score", **pair, horizon="long")["pairs"][0]["score"],
        get(saved, "/api/explain", **pair, horizon="long")["explanation"]["score"],
    ]
    assert scores == pytest.approx([best.score] * 3)
    assert get(saved, "/api/score", **pair)["pairs"][0]["score"] != pytest.approx(best.score)


@pytest.mark.parametrize(
    ("rules", "allowed"),
    [
        ({"where": "home:eu:1"}, {"user1", "user4"}),
        ({"where": ["home:eu:0", "home:eu:1", "paid:true"]}, {"user0", "user1", "user3"}),
        ({"where": "home:eu:1", "exclude": ["user4", "nobody"]}, {"user1"}),
        ({"among": ["user2", "user3", "nobody"]}, {"user2", "user3"}),
    ],
)
def test_rules_say_who_is_suggested_and_scored(live, rules, allowed):
    users = [f"user{n}" for n in range(6)]
    live.start()
    live.feed(society.events()[:1000])
    live.feed(
        Account(user, attributes={"home": f"eu:{n % 3}", "paid": n < 4})
        for n, user in enumerate(users)
    )
    found = get(live.client, "/api/suggest", user="newcomer", **rules)["suggestions"]
    assert {each["target"] for each in found} == allowed
    pairs = get(live.client, "/api/score", source="newcomer", target=users, **rules)["pairs"]
    assert {pair["target"] for pair in pairs if pair["score"]} == allowed
    body = {"user": "newcomer", "where": {"home": ["eu:0", "eu:1"], "paid": True}, "exclude": [0]}
    found = post(live.client, "/api/suggest", body)["suggestions"]
    assert {each["target"] for each in found} == {"user0", "user1", "user3"}


def test_pairs_are_scored_in_the_order_asked(saved):
    sources, targets = ["user1", "user2", "user1"], ["user7", "user8", "user9"]
    pairs = get(saved, "/api/score", source=sources, target=targets, linked=True)["pairs"]
    score = society.trained().score
    expected = [score(s, [t], linked=True)[0] for s, t in zip(sources, targets, strict=True)]
    assert [pair["score"] for pair in pairs] == pytest.approx(expected)


def test_any_id_can_be_asked_about(saved):
    for user in society.AWKWARD:
        profile = get(saved, "/api/user", user=user)["profile"]
        assert (profile["user"], set(profile["clique"])) == (user, set(society.AWKWARD))


def test_an_unknown_user_gets_what_is_popular(saved):
    answer = get(saved, "/api/suggest", user="nobody")
    assert not answer["known"]
    assert len(answer["suggestions"]) == 20
    assert saved.get("/api/user?user=nobody").status_code == 404


def test_bad_questions_name_their_cause(saved):
    for query, cause in {
        "suggest": "user",
        "suggest?user=a&k=101": "100",
        "suggest?user=a&kind=reply": "reply",
        "suggest?user=" + "a" * 513: "512",
        "explain?source=a&target=b&horizon=soon": "horizon",
        "suggest?user=a&where=lang": "NAME:VALUE",
        "suggest?user=a&where=lang:en": "attribute 'lang'",
        "suggest?user=a&among=": "among",
        "suggest?user=a&exclude=" + "a" * 513: "512",
        "suggest?user=a" + "&among=b" * 1001: "1000",
        "score?source=a&target=b" + "&exclude=b" * 1001: "1000",
        "score?source=a&target=b" + "&where=a:b" * 201: "200",
        "score?source=a&source=b&target=c": "as many",
        "score?source=a" + "&target=b" * 1001: "1000",
        "score?" + "source=a&target=b&" * 201: "200",
        "suggest?user=a&exlude=b": "`exlude`; it may have",
        "explain?source=a&target=b&exclude=b": "`exclude`",
        "topics?word=3": "`word`",
        "suggest?user=a&user=b": "twice",
    }.items():
        response = saved.get(f"/api/{query}")
        assert response.status_code == 422
        assert cause in response.text


def test_nothing_can_be_written(saved):
    assert {saved.request(how, "/api/suggest").status_code for how in ("PUT", "DELETE")} == {405}
    assert saved.post("/api/topics", json={}).status_code == 405
    before = get(saved, "/api/suggest", user="newcomer")
    post(saved, "/api/suggest", {"user": "newcomer", "text": "telescope orbit"})
    assert get(saved, "/api/suggest", user="newcomer") == before


def test_every_answer_fits_the_openapi_description(saved):
    description = get(saved, "/openapi.json")
    assert {path for path in description["paths"] if path.startswith("/api")} == set(QUESTIONS)
    for path, query in QUESTIONS.items():
        content = description["paths"][path]["get"]["responses"]["200"]["content"]
        schema = content["application/json"]["schema"]
        assert "$ref" in schema
        jsonschema.validate(get(saved, path, **query), schema | description)
        if posted := description["paths"][path].get("post"):
            for part, value in (
                (posted["requestBody"], [query]),
                (posted["responses"]["200"], post(saved, path, [query])),
            ):
                schema = part["content"]["application/json"]["schema"]
                jsonschema.validate(value, schema | description)
    assert saved.get("/docs").status_code == 404


def test_a_draft_is_ranked_for_as_the_engine_would(saved):
    engine, text = society.trained(), "火锅 饺子"
    best = engine.suggest("user1", k=3, text=text)
    assert best != engine.suggest("user1", k=3)
    found = post(saved, "/api/suggest", {"user": "user1", "k": 3, "text": text})
    assert found["suggestions"] == msgspec.to_builtins(best)
    pair = {"source": "user1", "target": best[0].target, "text": text}
    scores = [
        post(saved, "/api/score", pair)["pairs"][0]["score"],
        post(saved, "/api/explain", pair)["explanation"]["score"],
    ]
    assert scores == pytest.approx([best[0].score] * 2)


def test_a_batch_gives_what_its_questions_would_alone(saved):
    batch = [
        {"user": "user1", "text": "火锅"},
        {"user": "user2", "among": ["user7", "user8"], "linked": True},
        {"user": "user1"},
        {"user": "user3", "among": []},
    ]
    found = post(saved, "/api/suggest", batch)
    assert found == [post(saved, "/api/suggest", question) for question in batch]
    assert [len(each["suggestions"]) for each in found] == [20, 2, 20, 0]
    assert len(post(saved, "/api/suggest", [{"user": "user1"}] * 200)) == 200


def test_bad_bodies_name_their_cause(saved):
    for body, cause in (
        ({"user": "a", "exlude": ["b"]}, "exlude"),
        ({"user": "a", "exclude": "b"}, "exclude"),
        ({"user": "a", "text": "a" * 10_001}, "10000"),
        ({"user": "a", "where": {"lang": "en"}}, "attribute 'lang'"),
        ([{"user": "a"}] * 201, "200"),
        ([{"user": "a"}, {"user": "a", "kind": "reply"}], "$[1]"),
        ([{"user": "a"}, {}], "$[1]"),
        (7, "object"),
    ):
        response = saved.post("/api/suggest", json=body)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), cause
    for content in b"", b"user=a", b'{"user": "\xff"}', b'{"user": "\\ud800"}', b"[" * 100_000:
        assert saved.post("/api/suggest", content=content).status_code == 422
    assert saved.post("/api/suggest?k=3", json={"user": "a"}).status_code == 422
    for content in b" " * (2**20 + 1), iter([b" " * 2**19] * 3):
        assert saved.post("/api/suggest", content=content).status_code == 413


def test_a_handle_works_wherever_an_id_does(saved):
    for path, query in (
        ("suggest", "user={}"),
        ("suggest", "user=nobody&among={}"),
        ("suggest", "user=nobody&among=user1&exclude={}"),
        ("score", "source={}&target=user9"),
        ("score", "source=user9&target={}&linked=true"),
        ("explain", "source={}&target=user9"),
        ("explain", "source=user9&target={}"),
        ("user", "user={}"),
    ):
        by_id, by_handle = (
            saved.get(f"/api/{path}?{query.format(name)}").raise_for_status().json()
            for name in ("user1", "@wren.EXAMPLE")
        )
        assert by_handle == by_id


def test_handles_follow_the_stream(live):
    def called(name):
        response = live.client.get("/api/user", params={"user": name})
        return response.json()["profile"]["user"] if response.is_success else response.status_code

    live.start()
    live.feed([*(Post(user, "hello") for user in "abc"), Account("a", handle="Ann")])
    assert called("ann") == "a"
    live.feed([Account("b", handle="ann"), Account("c", handle="a")])
    assert (called("ann"), called("a")) == (422, "a")
    live.feed([Account("a", handle="Anna")])
    assert (called("ann"), called("anna")) == ("b", "a")
    live.feed([Forget("b"), Account("a", discoverable=False)])
    assert (called("ann"), called("anna"), called("a")) == (404, 404, "a")
