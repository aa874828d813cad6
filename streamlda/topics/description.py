"""Names each topic by the words that add most to its divergence from the whole corpus.

A word counts once for each post that has it, so that one pasted log cannot name a topic.
"""

import math

import numpy as np

from streamlda.kernels.jit.compiler import kernel
from streamlda.kernels.structs import Array
from streamlda.results import Topic
from streamlda.store.tokens import Tokens

_FOR_USE = 0.01  # so that, where all words are as common as elsewhere, the most used lead


def describe(tokens: Tokens, words: int) -> list[Topic]:
    totals = tokens.counts.totals[: tokens.counts.topics]
    best = np.zeros((len(totals), words + 1), np.int32)
    if words:
        needed = np.where(totals, 0.0, np.inf)
        _telling_words(tokens, best, np.full(best.shape, -np.inf), needed)
    return [
        Topic(
            number,
            total / max(tokens.total, 1),
            [tokens.vocabulary.spelling(word) for word in row[:words] if word],
        )
        for number, (total, row) in enumerate(zip(totals.tolist(), best.tolist(), strict=True))
    ]


@kernel
def _telling_words(tokens: Tokens, best: Array, scores: Array, needed: Array) -> None:
    """Fill each topic's row of `best`, best first. The last column is working room.

    `needed` is how many uses a word must pass to enter each row. Most words are too rare for
    any, and their counts are never read.
    """
    counts, last, least = tokens.counts, best.shape[1] - 1, 0.0
    for word in range(len(counts.by_word)):
        everywhere, posts = tokens.vocabulary.rows[word].tokens, tokens.vocabulary.rows[word].posts
        for topic in range(counts.topics if posts > least else 0):
            uses, place = counts.by_word[word, topic], last
            if uses > needed[topic]:
                most = math.log(tokens.total / counts.totals[topic]) + _FOR_USE  # for one use
                score = uses * posts / everywhere * (most + math.log(uses / everywhere))
                while place and scores[topic, place - 1] < score:
                    scores[topic, place] = scores[topic, place - 1]
                    best[topic, place] = best[topic, place - 1]
                    place -= 1
                scores[topic, place], best[topic, place] = score, word
                if place < last:
                    needed[topic] = least = max(scores[topic, last - 1] / most, 0.0)
                    for other in needed:
                        least = min(least, other)
