"""Moves saved weights to where their features and kinds now lie, by name.

A feature that is new since the state was saved starts at zero, so predictions stay as they were.
A kind that is new starts from the weights for any kind.
"""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import msgspec
import numpy as np

from streamlda.features import counters, layout
from streamlda.kernels.structs import Array, record, zeros
from streamlda.persistence.file import Arrays
from streamlda.publishing import priority
from streamlda.ranking.network import HEAD_NAMES, HIDDEN
from streamlda.settings import Settings

Head = tuple[str, str | None]  # its name, and its kind or None for any

_WEIGHTS = "network.weights", "trainer.parameters", "trainer.first_moment", "trainer.second_moment"
# The choice models, and their labels.
_CHOICES = {"draft_new": "draft", "draft_all": "draft", "next_actor": "source", "tail": "row"}


class Labels(msgspec.Struct):
    """The name of each lane, block by block. Padding has an empty one."""

    counters: list[str]
    cheap: list[str]
    computed: list[str]
    source: list[str]
    priority: list[str]
    heads: list[str]
    draft: list[str]

    @classmethod
    def present(cls) -> "Labels":
        ends = 0, layout.CHEAP_WIDTH, layout.WIDTH, layout.DRAFT_AT, None
        cheap, computed, source, draft = (layout.LABELS[a:b] for a, b in pairwise(ends))
        return cls(counters.LABELS, cheap, computed, source, priority.LABELS, HEAD_NAMES, draft)

    @property
    def row(self) -> list[str]:
        return self.cheap + self.computed

    def of_heads(self, kinds: Sequence[str | None]) -> list[Head]:
        return [(name, kind) for kind in kinds for name in self.heads]

    def of_weights(self, heads: Sequence[Head]) -> list[tuple[Hashable, ...]]:
        """In the order of `ranking.network`."""
        inputs = [*self.row, *self.source, "bias"]
        head = [
            *((unit, "output") for unit in range(HIDDEN)),
            *((name, "linear") for name in self.row),
            *((name, "pre-ranker") for name in self.cheap),
        ]
        return [
            *((name, unit) for name in inputs for unit in range(HIDDEN)),
            *((*each, *own) for own in heads for each in head),
        ]


def realign(arrays: Arrays, old: Labels, before: Settings, after: Settings) -> None:
    new, old_kinds = Labels.present(), [None, *before.kinds]
    if (old, before.kinds) != (new, after.kinds):
        like = [None, *(kind if kind in old_kinds else None for kind in after.kinds)]
        old_heads, heads = old.of_heads(old_kinds), new.of_heads(like)
        for name in _WEIGHTS:
            arrays[name] = _moved(arrays[name], old.of_weights(old_heads), new.of_weights(heads))
        for name in {"network.biases", "network.tallies"} & arrays.keys():
            by_head = arrays[name].reshape(len(old_heads), -1).T
            arrays[name] = _moved(by_head, old_heads, heads).T.reshape(2 * len(heads), -1)
        for model, block in _CHOICES.items():
            for name in {f"{model}.weights", f"{model}.second_moment"} & arrays.keys():
                arrays[name] = _moved(arrays[name], getattr(old, block), getattr(new, block))
        for name in "replay.means", "replay.variances":
            arrays[name] = _moved(arrays[name], old.row + old.source, new.row + new.source)
        for name in "priority.weights", "priority.means", "priority.second_moment":
            arrays[name] = _moved(arrays[name], old.priority, new.priority)
        arrays["activity.counts"] = _moved(arrays["activity.counts"], old.counters, new.counters)
        # An example of a kind that is no longer predicted is still one of some link.
        heads, kept = new.of_heads([None, *after.kinds]), set(after.kinds)
        numbers = [heads.index((name, kind if kind in kept else None)) for name, kind in old_heads]
        for name in {"replay.examples", "snapshots.kept"} & arrays.keys():
            arrays[name] = _examples(arrays[name], old, new, np.array(numbers))
    for name in "published.lists", "published.popular":
        arrays[name] = _moved(arrays[name], _places(before), _places(after))


def _examples(saved: Array, old: Labels, new: Labels, heads: Array) -> Array:
    rows = _moved(saved["rows"].reshape(len(saved), -1, len(old.row)), old.row, new.row)
    fields = {name: saved[name] for name in saved.dtype.names or ()} | {
        "rows": rows.reshape(len(saved), -1),
        "source": _moved(saved["source"], old.source, new.source),
        "head": heads[saved["head"]].astype(saved["head"].dtype),
    }
    shapes = {name: (each.dtype, each.shape[1:]) for name, each in fields.items()}
    examples = zeros(len(saved), record(**shapes))
    for name, each in fields.items():
        examples[name] = each
    return examples


def _places(settings: Settings) -> list[tuple[str | None, int]]:
    return [
        (kind, place) for kind in (None, *settings.kinds) for place in range(settings.list_size)
    ]


def _moved(values: Array, old: Sequence[Hashable], new: Sequence[Hashable]) -> Array:
    """Along the last axis. Padding, and a label that is not among the old, gets zero."""
    if values.shape[-1] != len(old):
        raise ValueError("an array does not match its labels")
    if old == new:
        return values
    place_of = {label: place for place, label in enumerate(old) if not _is_padding(label)}
    places = np.array([place_of.get(label, -1) for label in new])
    moved: Array = np.take(values, places, axis=-1)
    moved[..., places < 0] = 0
    return moved


def _is_padding(label: Hashable) -> bool:
    return (label[0] if isinstance(label, tuple) else label) == ""
