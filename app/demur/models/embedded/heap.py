"""Hand freed memory back to the system."""

import ctypes
import sys


def release_freed_memory() -> None:
    """glibc keeps what was freed between blocks still in use. After converting a model, that is half of its memory."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
