"""Tuning of the C allocator, so that a worker reuses the memory that it frees."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # the numbers of these `mallopt` parameters


def keep_freed_memory() -> None:
    """Make glibc keep freed memory for reuse.

    Dask has glibc return every block over 64 kB to the system, and faulting those pages in again
    costs a CNN more time than its arithmetic does.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(TRIM_THRESHOLD, 128 << 20)
