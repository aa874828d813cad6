"""Objects made of arrays and numbers, which Python and compiled code share by one pointer.

A tuple of arrays would be unpacked at every call, and a jitclass cannot be cached.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from streamlda.kernels.jit.structs import FIELD_WORDS, StructType

Array = np.ndarray[Any, Any]
Record = Any  # one row of a structured array

_CACHE_LINE = 64
_MOST_SET_ASIDE = 1 << 30  # bytes of address space for one column of many
_MOST_FIELDS = 48


def zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> Array:
    """Like `np.zeros`, but starting on a cache line."""
    size = math.prod(shape if isinstance(shape, tuple) else (shape,)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def lengthened(column: Array, rows: int, room: int, most_bytes: int = _MOST_SET_ASIDE) -> Array:
    """With zeros added: in place if its memory goes on far enough, else in memory for `room`."""
    memory, width, row_bytes = column.base, column.shape[1:], column.strides[0]
    assert isinstance(memory, np.ndarray)
    start = column.ctypes.data - memory.ctypes.data
    if start + rows * row_bytes <= memory.nbytes:
        return np.ndarray((rows, *width), column.dtype, memory, start)
    room = min(room, max(most_bytes // row_bytes, 2 * rows)) if room >= rows else 2 * rows
    moved = zeros((room, *width), column.dtype)[:rows]
    moved[: len(column)] = column
    return moved


def record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


class Struct:
    """Its fields are numbers, contiguous arrays of one or two axes, and other structs.

    Compiled code reads them all, and may assign the numbers. Each keeps the type that it was
    first given. Other attributes, and those that start with an underscore, are Python's alone.
    """

    # The rolling sweep runs on after a step. A kernel that is handed a struct that may run beside
    # it cannot name a field that the sweep writes, at any depth: it would not compile.
    SWEPT: ClassVar[tuple[str, ...]] = ()
    RUNS_BESIDE_SWEEP: ClassVar[bool] = False

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        struct = super().__new__(cls)
        header = np.zeros((_MOST_FIELDS, FIELD_WORDS), np.int64)
        vars(struct).update(_header=header, _address=header.ctypes.data, _fields={}, _numbers={})
        struct._types = {}
        return struct

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("_") or not isinstance(value, _SHARED):
            vars(self)[name] = value
            return
        words = self._header[self._fields.setdefault(name, len(self._fields))]
        if isinstance(value, Struct):
            vars(self)[name], words[0] = value, value._address
        elif isinstance(value, np.ndarray):
            assert value.flags.c_contiguous and value.ndim in (1, 2)
            vars(self)[name], words[:] = value, (value.ctypes.data, len(value), value.shape[-1])
        else:
            if name not in self._numbers:
                cell = words[:1].view(np.float64 if isinstance(value, float) else np.int64)
                self._numbers[name] = cell
                # A `__getattr__` would slow down the reading of every attribute.
                setattr(type(self), name, property(lambda struct: struct._numbers[name].item()))
            self._numbers[name][0] = value

    if TYPE_CHECKING:
        _header: Array
        _address: int
        _fields: dict[str, int]
        _numbers: dict[str, Array]
        _types: dict[bool, StructType]

    @cached_property
    def _numba_type_(self) -> StructType:
        return self._type(self.RUNS_BESIDE_SWEEP)

    def _type(self, beside_sweep: bool) -> StructType:
        if beside_sweep not in self._types:
            fields = {name: getattr(self, name) for name in self._fields}
            fields |= {name: None for name in self.SWEPT if beside_sweep}
            parts = {name: each for name, each in fields.items() if isinstance(each, Struct)}
            fields |= {name: each._type(beside_sweep) for name, each in parts.items()}
            self._types[beside_sweep] = StructType(type(self).__name__, fields)
        return self._types[beside_sweep]

    def parts(self, path: str, seen: set[int]) -> Iterator[tuple[str, "Struct"]]:
        """This struct and those inside it, each under the first path that leads to it."""
        seen.add(id(self))
        yield path, self
        for name in self._fields:
            part = getattr(self, name)
            if isinstance(part, Struct) and id(part) not in seen:
                yield from part.parts(f"{path}{name}.", seen)

    def arrays(self) -> dict[str, Array]:
        """Views of all that is inside, bar working space, by dotted path."""
        return {
            path + name: part.array(name)
            for path, part in self.parts("", set())
            for name in part._fields
            if not isinstance(part, Scratch) and not isinstance(vars(part).get(name), Struct)
        }

    def array(self, name: str) -> Array:
        """A view of a field, in which a number has one item."""
        return self._numbers[name] if name in self._numbers else getattr(self, name)


_SHARED = Struct, np.ndarray, int, float, np.number


class Scratch(Struct):
    """Working space: no result depends on what it held before, so it is never saved."""
