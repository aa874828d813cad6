"""The collapsed Gibbs sampler, with the post level, the clique prior and the link factor.

A draw is a long chain of dependent steps, so the list of tokens is cut into several tracks that
each draw one token a turn, and the processor overlaps them. A track works out the slow-moving
factors (topic totals, clique prior, link factor) when it comes to a new user, and again every
`refresh` tokens. It counts a post's topics when it comes to the post, so those are never stored.
With one track and `refresh` 1, the sampler is exact.
"""

import numpy as np

from streamlda.kernels import linked_lists, random
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, kernel, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.random import Random
from streamlda.kernels.structs import Array, Scratch, Struct, record, zeros
from streamlda.store import counts as counting
from streamlda.store.tokens import CHUNK, UNASSIGNED, Tokens
from streamlda.text import vocabulary
from streamlda.topics.link_factor import LinkFactor, link_factor
from streamlda.topics.priors import Priors, post_discount
from streamlda.topics.regression import Regression

TRACKS = 8  # enough to hide a draw's latency
# With many topics there are fewer tracks, so that their rows all stay in the fastest cache.
_FEWEST_TRACKS, _CACHED_TOPICS = 2, 1024
_LEAP = (
    8 * LANES
)  # topics that a draw's search passes at once; a plain scan is as quick over so few
_SHORTEST_TRACK = 32  # tokens, which repay a track's first refresh
REFRESH = 128  # tokens; the slow-moving factors hardly change over so few
_MOST_PAIRS = 4  # of a user's, as source and as target, which bounds the cost of a celebrity

# A stream draws each token only a few times. Under priors as sparse as real text wants, words and
# users would stay in the topics where they first fell. So a smoothed draw tops α and β up to these,
# and lowers the odds of the token's present topic. The added α is even over topics, and the added β
# is left out of Vβ: otherwise the largest topics swallow the rest.
_SMOOTHED_ALPHA, _SMOOTHED_BETA, _SMOOTHED_STAY = 50.0, 0.15, 0.6
_SMOOTHED_PAIRS = 2  # of each sort; each is a wait for memory, and a stream's draws are many

_TRACK = record(
    user=np.uint32,
    post=np.uint32,  # its first chunk
    left=np.uint32,  # tokens until the next refresh
    word=np.uint32,
    coming=np.uint32,  # the word of two turns on
    topic=np.uint32,
    word_prior=np.float32,
)
_index = np.uint32  # spares the test for a negative index


class _Tracks(Scratch):
    def __init__(self, width: int) -> None:
        self.rows = zeros(TRACKS, _TRACK)
        self.authors = zeros((TRACKS, width), np.float32)  # N_dk + α·π_k, at the last refresh
        self.changes = zeros((TRACKS, width), np.int32)  # to N_dk, since then
        self.weights = zeros((TRACKS, width), np.float32)  # of topics in the post, less `changes`
        self.tally = zeros(LANES + width, np.int32)  # N_pk, after a place for unassigned tokens
        self.factors = zeros((TRACKS, width), np.float32)  # link factor / (N_k + Vβ)
        self.sums = zeros((TRACKS, width), np.float32)  # of probabilities, down each lane
        self.most_pairs = 0
        self.added_alpha = self.added_beta = 0.0


class Sampler(Struct):
    def __init__(self, tokens: Tokens, priors: Priors, regression: Regression, seed: int) -> None:
        width = len(tokens.counts.totals)
        self.tokens = tokens
        self.priors = priors
        self.random = Random(seed, 1)
        self.track_count = min(max(_CACHED_TOPICS // width, _FEWEST_TRACKS), TRACKS)
        self.refresh = REFRESH
        self.most_pairs = _MOST_PAIRS
        self.links = LinkFactor(regression)
        self.tracks = _Tracks(width)


@kernel
def sample(sampler: Sampler, places: Array, count: int, smoothed: bool) -> None:
    """Redraw the topic of each token in `places[:count]`, given as chunk · CHUNK + offset.

    `smoothed` draws are not from the model's posterior, but find good topics in far fewer sweeps.
    """
    sampler.tracks.added_alpha = max(_SMOOTHED_ALPHA * smoothed - sampler.priors.alpha, 0.0)
    sampler.tracks.added_beta = max(_SMOOTHED_BETA * smoothed - sampler.priors.beta, 0.0)
    most = sampler.most_pairs
    sampler.tracks.most_pairs = min(_SMOOTHED_PAIRS, most) if smoothed else most
    track_count = min(sampler.track_count, 1 + count // _SHORTEST_TRACK)
    stride = -(-count // track_count)
    for turn in range(stride):
        busy = track_count - ((track_count - 1) * stride + turn >= count)
        for track in range(busy):
            position = track * stride + turn
            _look_ahead(sampler, track, places, position, count)
            _take_out(sampler, track, places[_index(position)], smoothed)
        for track in range(busy):
            _draw(sampler, track)
        for track in range(busy):
            _put_back(sampler, track, places[_index(track * stride + turn)], smoothed)
    for track in range(track_count):
        _commit(sampler, track)


@inline
def _look_ahead(sampler: Sampler, track: int, places: Array, position: int, count: int) -> None:
    """Ask memory for the tokens that the track will soon need, and note the coming word."""
    tokens = sampler.tokens
    if position + 2 * CHUNK < count:
        vectors.prefetch(tokens.chunks, _index(places[_index(position + 2 * CHUNK)]) // CHUNK)
        place = _index(places[_index(position + 2)])
        word = tokens.chunks[place // _index(CHUNK)].words[place % _index(CHUNK)]
        sampler.tracks.rows[_index(track)].coming = word


@inline
def _take_out(sampler: Sampler, track: int, place: int, smoothed: bool) -> None:
    """Leave the token out of the counts that the track sees."""
    tokens, priors, state = sampler.tokens, sampler.priors, sampler.tracks.rows[_index(track)]
    chunk, offset = tokens.chunks[_index(place) // _index(CHUNK)], _index(place) % _index(CHUNK)
    word, topic = _index(chunk.words[offset]), chunk.topics[offset]
    if chunk.author != state.user or not state.left:
        _commit(sampler, track)
        if topic != UNASSIGNED:
            counting.count(tokens.counts, chunk.author, chunk.words[offset], topic, -1)
        _refresh(sampler, track, chunk.author)
    elif topic != UNASSIGNED:
        tokens.counts.by_word[word, _index(topic)] -= 1
        sampler.tracks.changes[_index(track), _index(topic)] -= 1
    if chunk.first != state.post and priors.post_alpha:
        _enter_post(sampler, track, chunk.first, topic)
    if smoothed and topic != UNASSIGNED:
        sampler.tracks.factors[_index(track), _index(topic)] *= np.float32(_SMOOTHED_STAY)
    state.word, state.left = word, state.left - 1
    tilt = priors.tilts[word] if priors.is_tilted else 0.0
    state.word_prior = priors.beta * (1 + tilt) + sampler.tracks.added_beta


@inline
def _enter_post(sampler: Sampler, track: int, first: int, left_out: int) -> None:
    """Weigh the post's own tokens in full, and all else of its author's as γ tokens at most."""
    tokens, tracks, tally = sampler.tokens, sampler.tracks, sampler.tracks.tally
    state, width = tracks.rows[_index(track)], len(tally) - LANES
    state.post, row, size = first, first, 0
    while row and tokens.chunks[_index(row)].first == first:
        chunk = tokens.chunks[_index(row)]
        for place in range(CHUNK):  # all of them, as a loop of varying length is mispredicted
            tally[_index(LANES + chunk.topics[place])] += place < chunk.size
        size += chunk.size
        row = linked_lists.newer(tokens.by_author, row) if chunk.size == CHUNK else 0
    tally[_index(LANES + left_out)] -= 1
    elsewhere = tokens.lengths[state.user] - size + sampler.priors.alpha + tracks.added_alpha
    discount = post_discount(sampler.priors, elsewhere)
    for start in range(0, width, LANES):
        place = track * width + start
        own, changes = load(tally, LANES + start), load(tracks.changes, place)
        # Another track may have moved this post's tokens since the author's counts were read.
        others = vectors.maximum(load(tracks.authors, place) + changes - own, 0)
        store(tracks.weights, place, own + others * discount - changes)
        store(tally, LANES + start, vectors.splat(0))


@inline
def _draw(sampler: Sampler, track: int) -> None:
    """Choose a lane by its total over all vectors, then a vector within that lane."""
    tracks, state = sampler.tracks, sampler.tracks.rows[_index(track)]
    by_word, sums = sampler.tokens.counts.by_word[state.word], tracks.sums[_index(track)]
    totals, first = vectors.splat(0), track * len(sums)
    coming = sampler.tokens.counts.by_word[state.coming]
    for start in range(0, len(sums), LANES):
        vectors.prefetch(coming, start)  # asked for all at once, a long row stalls the processor
        by_user = load(tracks.changes, first + start) + load(tracks.weights, first + start)
        by_user *= load(tracks.factors, first + start)
        totals += (load(by_word, start) + state.word_prior) * by_user
        store(sums, start, totals)
    bits = random.bits(sampler.random)
    running = vectors.running_total(totals)
    lane = vectors.count_below(running, vectors.last_lane(running) * _fraction(bits))
    last = len(sums) - LANES
    threshold = sums[_index(last + lane)] * _fraction(bits >> 32)
    if last < _LEAP:
        topic = _scan(sums, lane, last, LANES, threshold)
    else:  # the second scan has a fixed length, so that it is never mispredicted
        near = _scan(sums, lane, last - _LEAP + LANES, _LEAP, threshold)
        near = min(near, lane + len(sums) - _LEAP)
        topic = _scan(sums, near, _LEAP - LANES, LANES, threshold)
    state.topic = min(topic, sampler.tokens.counts.topics - 1)


@inline
def _scan(sums: Array, first: int, span: int, step: int, threshold: float) -> int:
    """Go down a lane from `first`, past each step whose last sum is under the threshold."""
    found = first
    for start in range(0, span, step):
        found += step * (sums[_index(first + start + step - LANES)] < threshold)
    return found


@inline
def _fraction(bits: int) -> np.float32:
    """In (0, 1), from the low bits."""
    return (np.float32(bits & (2**22 - 1)) + np.float32(0.5)) * np.float32(2.0**-22)


@inline
def _put_back(sampler: Sampler, track: int, place: int, smoothed: bool) -> None:
    tokens, state = sampler.tokens, sampler.tracks.rows[_index(track)]
    chunk, offset = tokens.chunks[_index(place) // _index(CHUNK)], _index(place) % _index(CHUNK)
    before, pin = chunk.topics[offset], sampler.priors.pins[state.word]
    if smoothed and before != UNASSIGNED:
        sampler.tracks.factors[_index(track), _index(before)] *= np.float32(1 / _SMOOTHED_STAY)
    topic = _index(pin - 1) if pin else state.topic
    tokens.counts.by_word[state.word, topic] += 1
    sampler.tracks.changes[_index(track), topic] += 1
    chunk.topics[offset] = topic


@routine
def _commit(sampler: Sampler, track: int) -> None:
    """Bring the counts of the user, their clique and the corpus up to date with the track."""
    counts, state = sampler.tokens.counts, sampler.tracks.rows[track]
    changes, clique = sampler.tracks.changes[track], counts.clique_of[state.user]
    if state.user:
        _add(counts.totals, changes)
        _add(counts.by_user[state.user], changes)
        if clique:
            _add(counts.by_clique[clique], changes)
        changes[:] = 0
    state.user = 0


@inline
def _add(counts: Array, changes: Array) -> None:
    for topic in range(len(changes)):
        counts[topic] += changes[topic]


@routine
def _refresh(sampler: Sampler, track: int, user: int) -> None:
    """Work out the track's weights and factors for a user, one of whose tokens is left out."""
    counts, priors, state = sampler.tokens.counts, sampler.priors, sampler.tracks.rows[track]
    weights = (sampler.tracks.authors if priors.post_alpha else sampler.tracks.weights)[track]
    factors = sampler.tracks.factors[track]
    state.user, state.post, state.left = user, 0, sampler.refresh
    link_factor(sampler.links, user, sampler.tracks.most_pairs)

    clique, own = counts.clique_of[user], counts.by_user[user]
    members = counts.by_clique[clique] if clique else own
    of_clique, of_base = 0.0, priors.alpha
    if priors.clique_strength:
        sizes = vectors.splat(0)
        for start in range(0, len(own), LANES):
            sizes += load(members, start)
        of_clique = priors.alpha / (vectors.total(sizes) + priors.clique_strength)
        of_base = of_clique * priors.clique_strength
    added = sampler.tracks.added_alpha / counts.topics
    word_priors = priors.beta * vocabulary.size(sampler.tokens.vocabulary)
    for start in range(0, len(own), LANES):
        base = load(priors.base, start)
        prior = load(members, start) * of_clique + base * of_base + vectors.below(0, base) * added
        store(weights, start, load(own, start) + prior)
        sizes = load(counts.totals, start) + word_priors
        store(factors, start, load(sampler.links.factors, start) / sizes)
