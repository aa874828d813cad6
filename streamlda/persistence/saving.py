"""Turns the state into the named arrays of `schema`, and back."""

from collections.abc import Mapping
from contextlib import suppress
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from streamlda.dormant import footprint
from streamlda.errors import InvalidSetting, UnreadableState
from streamlda.kernels.packed_lists import PackedLists
from streamlda.kernels.slabs import Slab
from streamlda.kernels.structs import Array, Struct, zeros
from streamlda.persistence import migrations, realignment, schema
from streamlda.persistence.file import FORMAT_VERSION, Arrays, from_json, to_json
from streamlda.persistence.realignment import Labels
from streamlda.persistence.schema import Saved, names_in
from streamlda.policy import sorts
from streamlda.publishing import records
from streamlda.settings import Settings
from streamlda.sizing import memory_for, shown
from streamlda.state import State
from streamlda.store.directory import Directory

_SHAPE_LISTS = "kinds", "list_size", "horizon", "match", "max_exposure"
_PIECE_BYTES = 2**26


def to_arrays(state: State) -> Arrays:
    """Views, which the next step will change."""
    directory = {name: getattr(state.directory, own) for name, own in schema.DIRECTORY.items()}
    return {
        "format": np.array([FORMAT_VERSION]),
        "settings": to_json(state.settings),
        "labels": to_json(Labels.present()),
        "directory": to_json(directory),
        **{name: _view(state, saved) for name, saved in schema.ARRAYS.items()},
    }


def from_arrays(arrays: Arrays, changes: Mapping[str, Any]) -> State:
    """Empties `arrays` as it goes, so that a large state is not held twice."""
    try:
        added = migrations.migrate(arrays)
        before = msgspec.convert(from_json(arrays["settings"]), Settings)
        listed = from_json(arrays.pop("directory"))
        directory = {own: listed[name] for name, own in schema.DIRECTORY.items()}
        state = State(before.changed(changes), msgspec.convert(directory, Directory, str_keys=True))
        labels = msgspec.convert(from_json(arrays["labels"]), Labels)
        realignment.realign(arrays, labels, before, state.settings)
        _fill(state, arrays, added)
    except InvalidSetting:
        raise
    except (LookupError, ValueError, TypeError) as error:
        raise UnreadableState(f"not a saved engine: {error!r}") from None
    if state.settings.memory not in (None, before.memory):
        _refuse_if_too_large(state)
    sorts.judge(state.policy.sorts)
    state.publisher.exposure.recount()
    if any(getattr(before, name) != getattr(state.settings, name) for name in _SHAPE_LISTS):
        records.republish(state, filter(None, state.directory.names))
    return state


def _refuse_if_too_large(state: State) -> None:
    if (held := footprint.bytes_with(state.ties.dormant, 0, 0)) > state.dormant_bytes:
        raise InvalidSetting(
            f"memory = {state.settings.memory!r} is too little: the saved model's dormant users "
            f"and ties need {shown(memory_for(state.settings, state.bytes_each(), held))}"
        )


def _fill(state: State, arrays: Arrays, added: tuple[str, ...]) -> None:
    wanted = {name: each for name, each in schema.ARRAYS.items() if not name.startswith(added)}
    for name, saved in wanted.items():
        owner, field = _owner(state, saved)
        if (type(owner), field) in ((Slab, "steps"), (PackedLists, "entries")):
            assert isinstance(owner, Slab | PackedLists)  # these get room to grow
            owner.resize(max(len(arrays[name]), 1))
        elif saved.grows:
            setattr(owner, field, zeros(len(arrays[name]), owner.array(field).dtype))
    for name, saved in wanted.items():
        _pour(arrays, name, _view(state, saved))


def _pour(arrays: Arrays, name: str, own: Array) -> None:
    """Copy from the end, giving back what is done, as one array can be a third of the state."""
    found, fields = arrays.pop(name), own.dtype.names or [...]
    if any((found[f].dtype, found[f].shape) != (own[f].dtype, own[f].shape) for f in fields):
        raise ValueError(f"{name} has the wrong type or shape")
    rows = _PIECE_BYTES // max(own[:1].nbytes, 1) + 1
    for start in reversed(range(0, len(own), rows)):
        for field in fields:
            own[field][start : start + rows] = found[field][start : start + rows]
        with suppress(ValueError):  # it is a view, or someone else holds it
            found.resize((start, *own.shape[1:]))


def _owner(state: State, saved: Saved) -> tuple[Struct, str]:
    path, _, field = saved.path.rpartition(".")
    return attrgetter(path)(state) if path else state, field


def _view(state: State, saved: Saved) -> Array:
    """The array, with a record's fields under their saved names."""
    owner, field = _owner(state, saved)
    array = owner.array(field)
    if not array.dtype.names:
        return array
    saved_as = {own: name for name, own in names_in(saved.fields).items()}
    renamed = np.dtype(array.dtype, copy=True)
    renamed.names = tuple(saved_as[own] for own in array.dtype.names)
    return array.view(renamed)
