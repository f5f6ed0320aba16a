"""Letting a worker reuse the memory that it frees."""

import ctypes
import platform

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # glibc's numbers for them


def keep_freed_memory() -> None:
    """Dask has glibc hand back every block over 64 kB, and faulting the pages in again takes a
    CNN more time than its arithmetic does."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(TRIM_THRESHOLD, 128 << 20)
