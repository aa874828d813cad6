"""Where each feature lies in the ranker's input. Every block is padded to whole vectors.

    a candidate's row    counters | retrieved | computed
    the source's row     computed | counters
    a draft's row        matched | computed | sharpness

The pre-ranker sees a candidate's first two blocks. Within a block features go by name, so the
order in which they are declared changes nothing.
"""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from streamlda.features import counters, draft, pair, retrieved, user  # noqa: F401 (these register)
from streamlda.features.registry import REGISTERED, Feature
from streamlda.kernels.jit.vectors import padded
from streamlda.kernels.structs import Array
from streamlda.settings import FeatureGroup

_PADDING = Feature("pair", "", None, 0.0)


def _block(features: list[Feature]) -> list[Feature]:
    return features + [_PADDING] * (padded(len(features)) - len(features))


def _computed(*subjects: str) -> list[Feature]:
    return _block([each for _, each in sorted(REGISTERED.items()) if each.subject in subjects])


_CHEAP = _block([each.of_candidate() for each in counters.COUNTERS]) + _block(retrieved.FEATURES)
ROW = _CHEAP + _computed("candidate", "pair")
SOURCE = _computed("source") + _block([each.of_source() for each in counters.COUNTERS])
INPUTS = ROW + SOURCE
_SHARPNESS = _computed("sharpness")
DRAFT = _block(draft.MATCHED) + _computed("draft") + _SHARPNESS

CHEAP_WIDTH, WIDTH, SOURCE_WIDTH = len(_CHEAP), len(ROW), len(SOURCE)
DRAFT_AT, DRAFT_WIDTH, SHARPNESS_AT = len(INPUTS), len(DRAFT), len(DRAFT) - len(_SHARPNESS)
_ALL = INPUTS + DRAFT
LABELS = [each.label if each.name else "" for each in _ALL]
LOGARITHM = np.array([each.logarithm for each in _ALL], np.float32)
GROUPS = sorted(get_args(FeatureGroup))


def gains(hidden: Sequence[FeatureGroup]) -> Array:
    return np.array([each.gain * (each.group not in hidden) for each in _ALL], np.float32)
