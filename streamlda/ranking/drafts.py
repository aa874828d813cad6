"""Ranking for a post that has not been sent. It is learned from the links that posts carry."""

from streamlda.features.layout import DRAFT_WIDTH, SHARPNESS_AT
from streamlda.kernels import choice
from streamlda.kernels.jit.compiler import kernel, routine
from streamlda.kernels.jit.vectors import LANES, load, store
from streamlda.kernels.random import Random
from streamlda.kernels.structs import Array, Record
from streamlda.ranking import calibration, network, scoring
from streamlda.ranking.context import Context, begin, draft_model, end, has_draft, rank
from streamlda.ranking.network import ALL_LINKS, NEW_LINKS
from streamlda.retrieval import drafts
from streamlda.topics.inference import Inference, infer_text


@kernel
def read(context: Context, inference: Inference, text: Array, author: int) -> None:
    """Until the next call, the context ranks for this segmented text. It may be empty."""
    count = infer_text(inference, text, author) if context.reads_drafts else 0
    drafts.read(context.matches, inference.reading.words[:count], inference.shares)


@kernel
def learn(
    context: Context,
    inference: Inference,
    generator: Random,
    labels: Array,
    text: Array,
    text_ends: Array,
) -> None:
    """Call before the step is folded in, and not beside a sweep."""
    for label in labels:
        carrier = text[text_ends[max(label.carrier, 0)] : text_ends[label.carrier + 1]]
        for head in range(NEW_LINKS if label.is_new else ALL_LINKS, ALL_LINKS + 1):
            model = draft_model(context, head)
            if label.counts and len(carrier) and choice.wants_lesson(model, generator):
                read(context, inference, carrier, label.source)
                if has_draft(context):
                    _learn(context, label, head)
    drafts.discard(context.matches)


@routine
def _learn(context: Context, label: Record, head: int) -> None:
    begin(context, label.source, label.source_key, False)
    rank(context, head)
    if scoring.could_be(context, label.target):
        outcome = scoring.true_outcome(context, label.target)
        # Only one head has been ranked, so each outcome's row is at its own place.
        rows, weights = context.draft_rows, context.network.weights
        for row in range(context.count):
            own = network.logit(weights, head, context.rows[row], context.hidden[row])
            for start in range(SHARPNESS_AT, DRAFT_WIDTH, LANES):
                store(rows[row], start, load(context.about_draft, start) * own)
        chances = context.chances[: context.count]
        calibration.learn(context.network.draft_tallies[head], chances, context.floor, outcome)
        model = draft_model(context, head)
        choice.learn(model, rows, chances, rows[outcome], model.weights)
    end(context)
