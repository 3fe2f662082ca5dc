"""Giving memory back when work has ended."""

import asyncio
import ctypes
import gc
import sys

from earmark.api.admission import Capacity

_EVERY_SECONDS = 2
# Only glibc has it, and only glibc holds on to freed memory, in a heap for each thread.
_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


async def keep_tidy(capacity: Capacity) -> None:
    """A dropped connection leaves its buffers in cycles: too few objects to start a collection."""
    gc.freeze()  # What is loaded by now stays, so a collection need not visit it.
    while True:
        await capacity.released.wait()
        capacity.released.clear()
        await asyncio.sleep(_EVERY_SECONDS)
        gc.collect()
        if _trim:
            await asyncio.to_thread(_trim, 0)
