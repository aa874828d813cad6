"""State saved in each released format must open, whole. Never remake a released fixture."""

import json
import lzma
from pathlib import Path

import pytest
from scipy.stats import spearmanr

from streamlda import Engine, Link, Post
from streamlda.persistence.file import FORMAT_VERSION
from streamlda.simulations.stream import simulate

FIXTURES = Path(__file__).parents[1] / "fixtures"


def heaviest_words(state, user):
    words = state.model.profiles.words[state.users.find(user), :20]
    return [state.vocabulary.spelling(word) for word in words if word]


def answers(engine):
    users = engine.users()
    return {
        "seq": engine.seq,
        "held": engine.stats().held,
        "users": users,
        "handle": engine.handle("user1"),
        "ties": sorted([tie.source, tie.target, tie.links, tie.kinds] for tie in engine.ties()),
        "cliques": [sorted(clique) for clique in engine.cliques()],
        "words": [heaviest_words(engine._state, user) for user in users],
        "published": [engine.published(user, "follow") for user in users],
        "scores": engine.score(users[0], users, linked=True).tolist(),
    }


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_answers_as_it_did_and_goes_on_learning(version, tmp_path):
    saved = tmp_path / "saved"
    saved.write_bytes(lzma.decompress((FIXTURES / f"format-{version}.xz").read_bytes()))
    expected = json.loads((FIXTURES / f"format-{version}.json").read_text())
    from engine.twin import audit  # which is not on the path when this file runs as a script

    engine = Engine.load(saved)
    found = answers(engine)
    scores, before = found.pop("scores"), expected.pop("scores")
    # A few features of earlier formats are gone, which moves scores but hardly their order.
    assert scores == pytest.approx(before, rel=1e-3 if version == FORMAT_VERSION else 0.25)
    assert spearmanr(scores, before).statistic > 0.98
    assert found == expected
    engine.learn_many([Link("user1", "someone new"), Post("user1", "the C++ of novelty")])
    audit(engine)
    assert engine.stats().held["words"] == expected["held"]["words"] + 2
    assert engine.tied("user1", "someone new")


if __name__ == "__main__":  # writes the fixture of the present format
    made = Engine(topics=4, kinds=["follow"])
    made.learn_many(simulate(300, users=20, topics=2, churn=True))
    made.learn_many([{"type": "account", "user": "user1", "handle": "one"}])
    path = FIXTURES / f"format-{FORMAT_VERSION}.xz"
    made.save(path)
    path.write_bytes(lzma.compress(path.read_bytes()))
    path.with_suffix(".json").write_text(json.dumps(answers(made)) + "\n")
