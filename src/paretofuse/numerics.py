"""Process-wide settings that keep numeric code repeatable and fast."""

import ctypes
import os
import platform

from threadpoolctl import threadpool_limits

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3  # the numbers of these `mallopt` parameters
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)


def keep_freed_memory() -> None:
    """Make glibc keep freed memory for reuse.

    Dask has glibc return every block over 64 kB to the system, and faulting those pages in again
    costs a CNN more time than its arithmetic does.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(TRIM_THRESHOLD, 128 << 20)


def use_one_thread() -> None:
    """Limit the numeric libraries to one thread, both those loaded now and those loaded later.

    More threads would add up sums in another order, and the workers already fill the cores.
    """
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
