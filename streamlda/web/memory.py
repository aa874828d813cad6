"""Keeps a process level as it loads one model after another.

Once a model is freed, glibc puts the next on its heap. There it writes zeros to all the room that
arrays set aside, and keeps what is freed, so the process would grow to ten times the model.
"""

import ctypes
import gc
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def keep_large_blocks_off_the_heap() -> None:
    """Both limits are above asyncio's read buffer, which is made anew for each request."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 2**19)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**24)


def give_back() -> None:
    gc.collect()  # a model has cycles
    if _GLIBC:
        _GLIBC.malloc_trim(0)
