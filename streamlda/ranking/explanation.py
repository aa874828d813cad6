"""Splits a score among the groups of features, by their exact Shapley values."""

import math

import numpy as np

from streamlda.features.layout import GROUPS, ROW, WIDTH
from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array
from streamlda.ranking import network, scoring
from streamlda.ranking.calibration import ANYONE, FIRST
from streamlda.ranking.context import Context, begin, end, logit, rank
from streamlda.retrieval.candidates import is_eligible

# For each subset of the groups, the features that keep their real values.
_SUBSETS = np.array(
    [
        [not feature.group or subset >> GROUPS.index(feature.group) & 1 for feature in ROW]
        for subset in range(2 ** len(GROUPS))
    ],
    np.bool_,
)
_STANDING = GROUPS.index("activity")  # the group that a penalty is put down to
_TEXT = GROUPS.index("text")


def contributions(
    context: Context, source: int, source_key: int, head: int, target: int
) -> tuple[float, dict[str, float]]:
    """The score with every group as an average candidate's, and what each adds to its log."""
    scores = np.zeros(len(_SUBSETS))
    _score_subsets(context, source, source_key, head, target, scores)
    if not scores.all():
        return 0.0, dict.fromkeys(GROUPS, 0.0)
    logs, others = np.log(scores), len(GROUPS) - 1
    return float(scores[0]), {
        group: sum(
            float(logs[subset | 1 << bit] - logs[subset])
            / (len(GROUPS) * math.comb(others, subset.bit_count()))
            for subset in range(len(_SUBSETS))
            if not subset >> bit & 1
        )
        for bit, group in enumerate(GROUPS)
    }


@kernel
def _score_subsets(
    context: Context, source: int, key: int, head: int, target: int, scores: Array
) -> None:
    begin(context, source, key, network.is_long(head))
    rank(context, head)
    if is_eligible(context.candidates, target):
        real, first = scoring.row_of(context, target), context.described + 1
        usual = context.draft_logits[FIRST : context.count].sum() / max(context.count - FIRST, 1)
        for subset, is_real in enumerate(_SUBSETS):
            for feature in range(WIDTH):
                value = context.rows[real if is_real[feature] else ANYONE, feature]
                context.rows[first + subset, feature] = value
            context.penalties[first + subset] = context.penalties[real] * (subset >> _STANDING & 1)
            context.draft_logits[first + subset] = (
                context.draft_logits[real] if subset >> _TEXT & 1 else usual
            )
        weights, rows, hidden = (
            context.network.weights,
            context.rows[first:],
            context.hidden[first:],
        )
        network.to_hidden(weights, context.source_input, rows, len(scores), hidden)
        shortlisted = scoring.outcome_of(context, target) != 0
        for subset in range(len(scores)):
            row = first + subset
            own = logit(context, row) if shortlisted else scoring.tail_logit(context, row)
            scores[subset] = scoring.chance(context, own, shortlisted)
    end(context)
