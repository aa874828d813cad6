"""TGB's and DyGLib's protocols."""

import random

import numpy as np
import pytest
from click.testing import CliRunner

from streamlda import StreamldaError
from streamlda.events import Link
from streamlda.runtime.ports import ReadOptions
from streamlda.simulations.benchmarks import dyglib, temporal, tgb
from streamlda.simulations.benchmarks.streams import Stream, read
from streamlda.simulations.benchmarks.temporal import EdgeBank, Links


def links_of(rows):
    return Links(Stream.of("rows", [Link(a, b, time=time) for a, b, time in rows]))


def habits(count=3000):
    """Each user writes to one partner for a while, and then to another, or to themselves."""
    rng, partners = random.Random(0), list(range(40))
    for time in range(count):
        user = rng.randrange(40)
        partners[user] = rng.randrange(40) if rng.random() < 0.1 else partners[user]
        yield f"u{user}", f"u{partners[user]}", 1_700_000_000 + time // 3


class Counting:
    learned = 0

    def learn(self, rows):
        assert rows.start == self.learned
        self.learned = rows.stop


@pytest.mark.parametrize("sees", ["instant", "batch"])
def test_each_test_link_is_scored_once_and_before_it_is_learned(sees):
    links, method, scored = links_of(habits()), Counting(), []
    for turn in temporal.replay(links, method, sees):
        assert method.learned == turn.start
        assert sees == "batch" or links.times[turn.start - 1] < links.times[turn.start]
        scored += range(turn.start, turn.stop)
    assert (links.validation, scored) == (2100, list(range(2550, 3000)))


def test_tgbs_mrr_matches_a_hand_calculation():
    training = [(0, 1 + time % 2, time) for time in range(15)] + [(9, 3, 15), (9, 5, 16)]
    links = links_of([*training, (0, 1, 17), (0, 4, 18), (0, 2, 18)])
    # 1 ties with 2. Then 4 is behind 1 and ties with 3 and 5, and 2 ties with 1.
    expected = np.mean([1 / 1.5, 1 / 3, 1 / 1.5])
    assert tgb.mrr(links, EdgeBank(links, None), "instant") == pytest.approx(expected)
    # Of two negatives, one is an old partner and the other is not.
    expected = np.mean([1 / 1.5, 1 / 2.5, 1 / 1.5])
    assert tgb.mrr(links, EdgeBank(links, None), "instant", 2) == pytest.approx(expected)


@pytest.mark.parametrize("count", [3000, 600])
def test_historical_negatives_have_linked_before_as_far_as_there_are_any(count):
    links = links_of(habits(count))
    drawn = list(map(tuple, dyglib.historical_pairs(links).tolist()))
    assert len(drawn) == count - links.test
    for rows in temporal.batches(links.test, count):
        negatives = set(drawn[rows.start - links.test : rows.stop - links.test])
        earlier = set(links.pairs[: rows.start]) - set(links.pairs[rows])
        assert negatives.isdisjoint(links.pairs[rows])
        assert negatives <= earlier or earlier <= negatives


def test_edgebank_gives_its_published_figure(shared_data):
    links = Links(read(str(shared_data / "uci.jsonl.gz"), ReadOptions()))
    negatives = dyglib.random_targets(links), dyglib.historical_pairs(links)
    figure, _ = dyglib.precisions(
        links, dyglib.contestant("edgebank", links, {}), "batch", *negatives
    )
    assert figure == pytest.approx(0.7620, abs=5e-5)


def test_the_engine_stops_training_where_validation_begins(monkeypatch):
    links, frozen_at = links_of(habits()), []
    monkeypatch.setattr(temporal.Engine, "freeze", lambda engine: frozen_at.append(engine.seq))
    next(temporal.replay(links, temporal.Streamlda(links, {"topics": 2}), "batch"))
    assert frozen_at[0] == 2000  # the last whole batch of training, self-links included


@pytest.mark.parametrize("protocol", [tgb, dyglib])
def test_the_engine_beats_a_memory_of_all_pairs(protocol, tmp_path):
    path = tmp_path / "habits.csv"
    path.write_text("u,i,ts\n" + "".join(f"{a},{b},{time}\n" for a, b, time in habits()))
    columns = ["--column=source=u", "--column=target=i", "--column=time=ts"]
    result = CliRunner().invoke(protocol.command, [str(path), *columns], catch_exceptions=False)
    rows = [line.strip("| ").split(" | ") for line in result.stdout.splitlines()[2:]]
    figures = {method: np.array(cells, float) for _, method, *cells in rows}
    assert (figures["streamlda"] > figures["edgebank"]).all()
    assert (figures["edgebank-window"] > figures["edgebank"]).all()


def test_a_stream_with_nothing_to_test_is_refused():
    with pytest.raises(StreamldaError, match="none is left to test"):
        links_of([(1, 2, 0), (2, 3, 5), (3, 1, 5)])
