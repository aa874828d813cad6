"""Features read zeros for whatever is dormant. These fill in those that its summary can give."""

from streamlda.features.layout import LABELS, WIDTH
from streamlda.features.store import FeatureStore
from streamlda.graph import ties
from streamlda.graph.ties import IN, OUT
from streamlda.kernels import recents
from streamlda.kernels.jit import vectors
from streamlda.kernels.jit.compiler import inline, routine
from streamlda.kernels.structs import Array

_OF_USER = "in degree", "out degree", "received lately", "sent lately", "joined lately"
_OF_CANDIDATE = tuple(LABELS.index(f"candidate: {name}") for name in _OF_USER)
_OF_SOURCE = tuple(LABELS.index(f"source: {name}") - WIDTH for name in _OF_USER)
_LINKS_SENT, _LINKS_BACK = LABELS.index("pair: links sent"), LABELS.index("pair: links back")


@routine
def of_source(features: FeatureStore, source: int, row: Array) -> None:
    for place, value in enumerate(_of_user(features, source)):
        row[_OF_SOURCE[place]] = value


@routine
def fetch(features: FeatureStore, targets: Array) -> None:
    for is_second in False, True:
        for target in targets:
            ties.fetch_dormant(features.ties, target, is_second)
            vectors.prefetch(features.users.dormant.rows, max(-target, 0))


@routine
def of_pair(features: FeatureStore, source: int, target: int, row: Array) -> None:
    """They are numbers. Either user may be dormant, or only their ties."""
    if target < 0:
        for place, value in enumerate(_of_user(features, target)):
            row[_OF_CANDIDATE[place]] = value
    row[_LINKS_SENT] += ties.dormant_summary(features.ties, source, target).links
    row[_LINKS_BACK] += ties.dormant_summary(features.ties, target, source).links


@inline
def _of_user(features: FeatureStore, user: int) -> tuple[float, float, float, float, float]:
    kept = features.users.dormant.rows[-user]
    return (
        float(ties.degree(features.ties, user, IN)),
        float(ties.degree(features.ties, user, OUT)),
        _lately(features, kept.received_at),
        _lately(features, kept.acted_at),
        _lately(features, kept.joined_at),
    )


@inline
def _lately(features: FeatureStore, seq: int) -> float:
    return (seq != 0) / (recents.age(seq, features.clock.seq) + 1)
