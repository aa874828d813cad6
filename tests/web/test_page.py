"""The page in a real browser: what an analyst asks of it."""

import re
from functools import cache
from urllib.parse import urlencode

import pytest
import society
from playwright.sync_api import expect

from streamlda import Account, Block, Engine, Link, Post
from streamlda.web import serving_saved

ALEXANDRAS = [f"alexandra-{name}.bsky.social" for name in ("the-first", "the-second", "other")]


@cache
def town():
    """The society, with some whose names and ties a test can know."""
    handles = {"j1": "josephine", "j2": "José García", "a1": "malice.bsky.social"}
    handles |= {"a2": "alice.bsky.social"} | {f"x{n}": name for n, name in enumerate(ALEXANDRAS)}
    engine = Engine(**society.SETTINGS | {"topics": 70})
    engine.learn_many(society.events())
    engine.learn_many(Post(user, "hello") for user in [*handles, "u10", "xu1", "u1", "u2"])
    engine.learn_many(Account(user, handle=handle) for user, handle in handles.items())
    for band in ["x0", "x1", "x2"], ["j1", "j2"]:
        engine.learn_many(Link(a, b) for a in ["u1", *band] for b in band if a != b)
    engine.learn_many([Link("a1", "u10"), Link("a1", "u2"), Block("xu1", "u10")])
    engine.learn_many(Link("a2", "u10", kind="mention", id=f"m{n}") for n in range(6))
    return engine


@pytest.fixture(scope="module")
def url():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("STREAMLDA_TOKEN", raising=False)
        with serving_saved(town(), "127.0.0.1", 0) as url:
            yield url


def visit(page, url, **view):
    page.goto(f"{url}/#{urlencode(view)}")


def expect_list(page, user, k=7, **link):
    best = [each.target for each in town().suggest(user, k, **link)]
    expect(page.locator(".suggestions .who")).to_have_text([town().handle(u) or u for u in best])
    return best


def test_a_search_finds_the_user_who_is_meant(url, page):
    visit(page, url)
    expect(page.locator("#state")).to_have_text("saved model")
    page.get_by_role("searchbox").fill("wren")
    page.locator("#matches a").click()
    expect(page.locator(".name")).to_have_text("Wren.example")
    for text, name in {
        "U1": "u1",
        "jose": "José García",
        "@alice.bsky.social": "alice.bsky.social",
        "no such user": "no such user",
    }.items():
        page.get_by_role("searchbox").fill(text)
        page.keyboard.press("Enter")
        expect(page.locator(".name")).to_have_text(name)
    expect(page.locator(".profile")).to_contain_text("has not been seen")


def test_repeats_a_longer_list_a_draft_and_the_long_horizon_can_be_asked_for(url, page):
    visit(page, url, user="user1")
    lists = [expect_list(page, "user1")]
    page.get_by_label("Length of the list").select_option("20")
    lists.append(expect_list(page, "user1", 20))
    page.get_by_label("include repeats").check()
    lists.append(expect_list(page, "user1", 20, linked=True))
    page.get_by_label("Draft").fill("火锅 饺子")
    page.keyboard.press("Enter")
    lists.append(expect_list(page, "user1", 20, linked=True, text="火锅 饺子"))
    page.get_by_label("Horizon").select_option("long")
    lists.append(expect_list(page, "user1", 20, linked=True, text="火锅 饺子", horizon="long"))
    assert len(set(map(tuple, lists))) == len(lists)


def test_a_view_can_be_shared_and_gone_back_to(url, page):
    visit(page, url)
    user = town().suggest("", 1)[0].target
    any_link = expect_list(page, user)
    page.locator("#kind").select_option("follow")
    follows = expect_list(page, user, kind="follow")
    assert follows != any_link
    assert page.url.endswith(urlencode({"user": user, "kind": "follow"}))
    page.reload()
    expect_list(page, user, kind="follow")
    page.locator(".suggestions .who a").first.click()
    expect_list(page, follows[0], kind="follow")
    page.go_back()
    expect_list(page, user, kind="follow")
    page.go_back()
    expect_list(page, user)
    expect(page.locator("#kind")).to_have_value("")


def test_a_pair_is_explained_in_true_sentences(url, page):
    visit(page, url, user="u10")
    page.get_by_label("Pair with").fill("@alice.bsky.social")
    page.keyboard.press("Enter")
    expect(page.locator(".asked summary")).to_have_text("Has mentioned u10 six times.")
    expect(page.locator(".asked dt").first).to_be_hidden()
    page.locator(".asked summary").press("Enter")
    expect(page.locator(".asked dt:visible")).to_have_count(5)
    strongest = re.compile(r"Links between them: [\d.,]+ times as likely")
    expect(page.locator(".asked dt").first).to_have_text(strongest)

    visit(page, url, user="u10", target="u2")  # neither has linked to their one shared contact
    expect(page.locator(".asked")).to_contain_text("malice.bsky.social links to both.")
    visit(page, url, user="u1", target="x0")
    expect(page.locator(".asked")).to_contain_text("already tied")
    visit(page, url, user="u10", target="xu1")  # who has blocked them
    expect(page.locator(".asked p")).to_have_text("There is nobody else called xu1 to show.")


def test_a_topic_opens_to_its_words_users_and_history(url, page):
    used = [topic for topic in town().topics(30) if topic.words]
    largest = max(used, key=lambda topic: topic.share)
    visit(page, url)
    page.locator("#topic-list a").first.click()
    expect(page.locator("#topic .chip")).to_have_text(largest.words)
    users = [each.handle or each.user for each in town().top_users(largest.number)]
    expect(page.locator("#topic .user")).to_have_text(users)
    expect(page.locator("#topic .line")).to_be_in_viewport()
    page.get_by_label("show all").check()
    assert len(used) > 60
    expect(page.locator("#topic-list li")).to_have_count(len(used))
    page.get_by_role("link", name="Close").click()
    expect(page.locator("#topic")).to_be_hidden()


def test_contacts_are_shown_by_community(url, page):
    visit(page, url, user="u1")
    expect(communities := page.locator(".community")).to_have_count(2)
    found = [set(each.locator(".user").all_inner_texts()) for each in communities.all()]
    assert found == [set(ALEXANDRAS), {"josephine", "José García"}]


def test_a_late_or_failed_answer_leaves_nothing_stale(url, page):
    visit(page, url, user="user1")
    expect_list(page, "user1")
    held = []
    page.route("**/panels/person", lambda it: held.append(it) if len(held) < 2 else it.continue_())
    for count, user in enumerate(["user2", "user3"], 1):
        visit(page, url, user=user)
        while len(held) < count:
            page.wait_for_timeout(10)
        expect(page.locator("#portrait")).to_have_text("Loading…")
    held[1].abort()
    expect(page.locator("#portrait")).to_contain_text("the server did not answer")
    with page.expect_event("requestfinished", lambda request: request.method == "POST"):
        held[0].continue_()
    page.wait_for_event("response")
    assert "@<b>bold</b>" not in page.locator(".name").all_inner_texts()  # user2's handle
    expect(page.locator(".name")).to_have_text("user3")  # it tries again


def test_a_selection_stays_on_a_saved_model(url, page):
    visit(page, url, user="user1")
    for selector in ".name bdi", "#topic-list b":
        page.locator(selector).first.select_text()
        selected = page.evaluate("getSelection().toString()")
        for _ in range(2):
            page.wait_for_event("response")
        assert page.evaluate("getSelection().toString()") == selected != ""
    expect(page.locator(".paused:visible")).to_have_count(0)


def test_markup_and_chinese_stay_text(url, page):
    shown = {user: user for user in society.AWKWARD} | {"user2": "@<b>bold</b>"}
    for user, name in shown.items():
        visit(page, url, user=user, target=society.MARKUP, text=society.MARKUP)
        expect(page.locator(".name")).to_have_text(name)
        assert page.locator("#person img, #person b").count() == 0
    assert page.title() == "streamlda"


def test_a_phone_shows_whom_one_taps_and_tells_long_names_apart(url, page):
    page.set_viewport_size({"width": 380, "height": 600})
    visit(page, url, user=society.MARKUP)
    expect(page.locator(".name")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 380
    visit(page, url, user="u1", linked=True)
    expect(page.locator(".name")).to_have_text("u1")
    labels = page.locator(".neighbourhood text").all_text_contents()
    assert len({label for label in labels if label.startswith("ale") and "…" in label}) == 3
    cut = "all => all.filter(name => name.scrollWidth > name.clientWidth + 1).length"
    assert page.locator(".user").evaluate_all(cut) == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 380

    page.locator('.neighbourhood a[href*="user=x0"] circle').click()
    expect(page.locator(".name")).to_have_text(ALEXANDRAS[0])
    expect(page.locator(".name")).to_be_in_viewport(ratio=1)


def test_the_theme_switches(url, page):
    visit(page, url)
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 19, 22)")
