"""Scores arriving links against the state before them, and turns them into training examples."""

import math

from streamlda.features import standing
from streamlda.features.store import has_text
from streamlda.kernels import random
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.structs import Array, Record
from streamlda.ranking import calibration, replay, scoring, tail
from streamlda.ranking.context import Context, begin, end, rank
from streamlda.ranking.labels import is_example
from streamlda.ranking.network import ALL_LINKS, HEADS_EACH, NEW_LINKS, asker_of
from streamlda.ranking.replay import ReplayBuffer

_AS_STRANGER = 0.2  # share of new links that also teach what to suggest to someone unknown
# With text, time is short. So once examples are no longer scarce, this share of sources teach the
# heads for all links.
_OF_ALL_LINKS = 0.25
_LEAST_SCORE = 1e-6  # in the loss, as a link to someone unknown scores 0


@kernel
def score_and_keep(
    context: Context, buffer: ReplayBuffer, labels: Array, all_wanted: bool, learns: bool
) -> tuple[float, int]:
    """Score the labels, or a sample, and keep their examples.

    Return that sample's loss in bits, and its size. Neither depends on `all_wanted`.
    """
    for label in labels:
        weight = standing.weight(context.features.standing, label.source)
        label.counts = weight == 1 or random.uniform(buffer.random) < weight
    share = max(replay.scarcity(buffer), _OF_ALL_LINKS) if has_text(context.features) else 1.0
    loss, sampled = 0.0, 0
    for first, label in enumerate(labels):
        if label.first == first:
            label.is_sampled = share == 1 or random.uniform(buffer.random) < share
            _score_source(context, buffer, labels, first, all_wanted, learns)
        if labels[label.first].is_sampled:
            loss, sampled = loss - math.log2(label.score + _LEAST_SCORE), sampled + 1
    if learns:
        _teach_for_strangers(context, buffer, labels)
        tail.commit(context)
    return loss, sampled


@routine
def _score_source(
    context: Context, buffer: ReplayBuffer, labels: Array, first: int, wanted: bool, learns: bool
) -> None:
    """The work on all the labels that share the source of label `first`."""
    model, is_sampled, begun = context.network, labels[first].is_sampled, False
    for new_links in range(0, len(model.predicted), HEADS_EACH):
        for head in new_links, new_links + ALL_LINKS:
            ranked, may_teach = False, head == new_links or is_sampled
            for number in range(first, len(labels)):
                label = labels[number]
                if label.first != first:
                    continue
                teaches = may_teach and is_example(
                    labels, number, model.predicted[head], model.excluded[head]
                )
                if not teaches and not (head == ALL_LINKS and (wanted or is_sampled)):
                    continue
                if not begun:
                    begin(context, label.source, label.source_key, False)
                if not ranked:
                    rank(context, head)
                begun = ranked = True
                if head == ALL_LINKS:
                    label.score = scoring.score(context, label.target)
                if head == NEW_LINKS:
                    label.rank = scoring.shortlist_rank(context, label.target)
                if teaches and learns:
                    _keep(buffer, context, label)
    if begun:
        end(context)


@routine
def _teach_for_strangers(context: Context, buffer: ReplayBuffer, labels: Array) -> None:
    predicted, excluded = context.network.predicted, context.network.excluded
    begin(context, 0, 0, False)
    for head in range(NEW_LINKS, len(predicted), HEADS_EACH):
        ranked = False
        for number, label in enumerate(labels):
            teaches = is_example(labels, number, predicted[head], excluded[head])
            if teaches and label.source and random.uniform(buffer.random) < _AS_STRANGER:
                if not ranked:
                    rank(context, head)
                ranked = True
                _keep(buffer, context, label)
    end(context)


@routine
def _keep(buffer: ReplayBuffer, context: Context, label: Record) -> None:
    if label.counts and scoring.could_be(context, label.target):
        tallies = context.network.tallies[asker_of(context.head, context.pair.source)]
        outcome = scoring.outcome_of(context, label.target)
        calibration.learn(tallies, context.chances[: context.count], context.floor, outcome)
        replay.add_link(buffer, context, label.target)
        if label.target and not outcome:
            tail.learn(context, buffer.random, label.target)
