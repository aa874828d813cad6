"""Fills in rows of features, as `layout` arranges them."""

from collections.abc import Callable

from streamlda.features import activity, counters, dormant, layout
from streamlda.features.draft import Draft
from streamlda.features.keywords import KEYWORDS
from streamlda.features.layout import (
    CHEAP_WIDTH,
    DRAFT_AT,
    DRAFT_WIDTH,
    LOGARITHM,
    SHARPNESS_AT,
    SOURCE_WIDTH,
    WIDTH,
)
from streamlda.features.pair import Pair
from streamlda.features.registry import Feature
from streamlda.features.store import FeatureStore
from streamlda.graph import ties
from streamlda.graph.ties import CONTACTS
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine, unrolled
from streamlda.kernels.jit.vectors import LANES, Vector, load, store
from streamlda.kernels.structs import Array
from streamlda.store.users import row_of
from streamlda.topics import profiles, regression

MOST_VALUE = 63.0  # of any input, either way: the replay buffer keeps them in 16 bits
_TARGET_WORDS = 32  # the heavier half of a profile, which holds most of its weight


def _writer(row: list[Feature], subject: str) -> Callable[..., None]:
    own = [(place, each) for place, each in enumerate(row) if each.subject == subject]
    return unrolled([(place, each.function) for place, each in own if each.function])


_of_candidate, _of_pair = _writer(layout.ROW, "candidate"), _writer(layout.ROW, "pair")
_of_source = _writer(layout.SOURCE, "source")
_of_draft, _of_sharpness = _writer(layout.DRAFT, "draft"), _writer(layout.DRAFT, "sharpness")


@inline
def cheap(features: FeatureStore, gains: Array, user: int, retrieved: Array, start: int) -> Vector:
    """One vector of what the pre-ranker sees: the counters, then the retrieved features."""
    if start < counters.WIDTH:
        values = activity.decayed(features.activity, row_of(user), start)
    else:
        values = load(retrieved, start - counters.WIDTH)
    return vectors.rough_log2(1 + values * load(gains, start))


@inline
def lay_out_source(features: FeatureStore, pair: Pair, scale: float) -> None:
    """Spread the source's words over the pair's lookups. Scale 0 clears them again."""
    regression.lay_out_words(features.regression, pair.source, pair.words.values, scale)
    for place, word in enumerate(features.keywords.words[pair.source]):
        pair.keywords.values[word] = scale * features.keywords.weights[pair.source, place]


@routine
def of_source(features: FeatureStore, gains: Array, source: int, row: Array) -> None:
    _of_source(row, features, row_of(source))
    if source < 0:
        dormant.of_source(features, source, row)
    for start in range(0, counters.WIDTH, LANES):
        counts = activity.decayed(features.activity, row_of(source), start)
        store(row, SOURCE_WIDTH - counters.WIDTH + start, counts)
    for start in range(0, SOURCE_WIDTH, LANES):
        store(row, start, _transformed(load(row, start), gains, WIDTH + start))


@inline
def of_pair(features: FeatureStore, gains: Array, pair: Pair, retrieved: Array, row: Array) -> None:
    """The computed features are left raw, for `finish`."""
    for start in range(0, CHEAP_WIDTH, LANES):
        store(row, start, cheap(features, gains, pair.target, retrieved, start))
    texts = features.profiles
    pair.lexical = profiles.word_product(texts, pair.target, pair.words.values, _TARGET_WORDS)
    _of_candidate(row, features, pair.target)
    _of_pair(row, features, pair)


@inline
def finish(gains: Array, row: Array) -> None:
    for start in range(CHEAP_WIDTH, WIDTH, LANES):
        store(row, start, _transformed(load(row, start), gains, start))


@routine
def of_draft(
    features: FeatureStore, gains: Array, draft: Draft, target: int, matched: Array, row: Array
) -> None:
    """All but the sharpness."""
    store(row, 0, load(matched, 0))
    _of_draft(row, features, draft, row_of(target))
    for start in range(0, SHARPNESS_AT, LANES):
        store(row, start, _transformed(load(row, start), gains, DRAFT_AT + start))


@routine
def of_sharpness(
    features: FeatureStore, gains: Array, draft: Draft, source: int, row: Array
) -> None:
    _of_sharpness(row, features, draft, source)
    for start in range(SHARPNESS_AT, DRAFT_WIDTH, LANES):
        store(row, start, _transformed(load(row, start), gains, DRAFT_AT + start))


@inline
def _transformed(values: Vector, gains: Array, start: int) -> Vector:
    values *= load(gains, start)
    logarithms = vectors.rough_log2(1 + vectors.maximum(values, 0))
    values += (logarithms - values) * load(LOGARITHM, start)
    return vectors.minimum(vectors.maximum(values, -MOST_VALUE), MOST_VALUE)  # never NaN, too


@inline
def fetch(features: FeatureStore, source: int, target: int) -> None:
    """Start loading what is read of a target. This only saves time, so it need not be complete."""
    texts, graph, target = features.profiles, features.ties, row_of(target)
    vectors.prefetch(features.activity.histories, target)
    vectors.fetch(features.activity.histories[target].moments, 1)  # the record's second line
    vectors.prefetch(features.standing.accounts, target)
    vectors.fetch(graph.outgoing.ends[target], 1)
    vectors.fetch(graph.incoming.ends[target], 1)
    vectors.fetch(features.post_outcomes.odds[target], 1)
    vectors.fetch(features.embedding.directions[target], 1)
    for start in range(0, len(features.regression.eta), 2 * LANES):
        vectors.prefetch(texts.topics[target], start)
        vectors.prefetch(texts.latest[target], start)
    vectors.fetch(texts.words[target], _TARGET_WORDS)
    vectors.fetch(texts.weights[target], _TARGET_WORDS)
    vectors.fetch(features.keywords.words[target], KEYWORDS)
    vectors.fetch(features.keywords.weights[target], KEYWORDS)
    if graph.targets[source, CONTACTS - 1].user:
        ties.fetch(graph, source, target)
    if graph.sources[source, CONTACTS - 1].user:
        ties.fetch(graph, target, source)
