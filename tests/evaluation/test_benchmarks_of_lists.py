"""The commands behind the figures on next links, held lists, spam and cold starts."""

import json
import random
from collections import Counter

import pytest
from click.testing import CliRunner
from scipy.stats import rankdata

from streamlda import Engine, StreamldaError
from streamlda.events import Link, Post, validated
from streamlda.simulations.benchmarks import ablation, cold_start, held_lists, next_links, spam
from streamlda.simulations.benchmarks.rivals import Rivals
from streamlda.simulations.benchmarks.streams import Stream
from streamlda.simulations.stream import simulate

EVENTS = list(simulate(6000, users=300))
SIMULATED = Stream.of("simulated", validated(EVENTS))


def noise():
    rng = random.Random(0)
    return Stream.of("noise", [Link(*rng.sample(range(200), 2), time=n) for n in range(5000)])


def test_a_step_never_splits_an_instant():
    stream = Stream.of("", [Link(n, -1, time=n // 70 + (n > 300) * n) for n in range(420)])
    assert [step.stop for step in stream.steps()] == [140, 280, 380, 420]


def test_only_late_links_between_known_users_are_asked_about():
    early = [Post("c", "tea", id="p", time=0), *(Link("a", "b", time=n) for n in range(1, 300))]
    late = [("a", "b"), ("b", "a"), ("b", "a"), ("a", "a"), ("a", "z"), ("z", "a")]
    links = [Link(*pair, time=300) for pair in late] + [Link("a", target_post="p", time=301)]
    assert next_links.questions(Stream.of("", early + links)) == ([301, 306], [300, 301, 306])


def test_the_rivals_popularity_matches_a_recount():
    stream, engine = noise(), Engine(topics=2)
    rivals, counts = Rivals(stream, engine), Counter()
    for step in slice(0, 130), slice(130, 400):
        engine.learn_many(stream.events[step])
        rivals.learn(step)
    for position in range(400):
        counts[stream.pairs[position][1]] += 0.5 ** ((400 - position) / 100)
    source = stream.pairs[0][0]
    others = [user for user in engine.users() if user != source and not engine.tied(source, user)]
    ranks = [rivals.ranks(source, user)["popular/100"] for user in others]
    assert ranks == rankdata([-counts[user] for user in others]).tolist()


def test_next_links_are_foreseen_and_a_reader_with_no_lists_does_worse():
    figures, lists = next_links.measure(SIMULATED, Engine(topics=8), 500)
    unsent, none = next_links.measure(SIMULATED, Engine(topics=8, lists_per_event=0), 500)
    assert figures["New"].ratio > 1 and figures["All"].mrr > figures["New"].mrr
    assert unsent["Published"].mrr < figures["Published"].mrr
    assert none < lists <= 1


def test_random_links_are_not_foreseen():
    figures, _ = next_links.measure(noise(), Engine(topics=2), 1000)
    assert max(figure.mrr for figure in figures.values()) < 0.03  # chance is 0.02
    held = held_lists.measure(noise(), Engine(topics=2), 1000)
    assert held.hits / held.links == pytest.approx(10 / 180, abs=0.02)
    assert sum(came_true for _, came_true, _ in held.outcomes) == held.hits


def test_spam_that_is_not_held_back_is_counted():
    """Among eight users, a list of ten has room for any spammer."""
    rng = random.Random(0)
    few = Stream.of("", [Link(*rng.sample(range(8), 2), time=n) for n in range(500)])
    assert spam.measure(few, Engine(topics=2), ring=2, blast=4) == (1, 1, 0.2)
    assert max(spam.measure(SIMULATED, Engine(topics=8), ring=20, blast=200)) < 0.1


def test_own_text_finds_the_club_and_only_the_blend_finds_its_star():
    posts = [Post(user, f"club{user % 10}a club{user % 10}b") for user in range(200)]
    links = [Link(user, user % 10) for user in range(10, 200)]
    _, ranks = cold_start.measure(Stream.of("", posts + links), {"topics": 10}, sweeps=2)
    assert ranks["Affinity"] < 4
    assert 5 < ranks["Own text"] < 15 and 5 < ranks["No links"] < 15  # among 19 in the club


@pytest.mark.parametrize(
    ("benchmark", "options"),
    [
        (next_links, ["--sample", "50"]),
        (held_lists, ["--sample", "50"]),
        (spam, ["--ring", "5", "--blast", "20"]),
        (cold_start, ["--fit-sweeps", "1"]),
        (ablation, []),
    ],
)
def test_each_command_prints_its_table_or_says_why_not(benchmark, options, tmp_path):
    def run(name, text):
        (tmp_path / name).write_text(text)
        arguments = [str(tmp_path / name), "--topics", "4", *options]
        return CliRunner().invoke(benchmark.command, arguments, catch_exceptions=False).stdout

    header, rule, row, *_ = run(
        "mine.jsonl", "\n".join(map(json.dumps, EVENTS[:1500]))
    ).splitlines()
    assert row.startswith("| mine | ") and "nan" not in row
    assert header.count("|") == rule.count("|") == row.count("|")
    with pytest.raises(StreamldaError, match="tiny cannot be measured: "):
        run("tiny.csv", "source,target\n1,2\n2,3\n")
