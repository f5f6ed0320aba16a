"""Numeric code runs on one thread: more would reorder sums, and the workers fill the cores."""

import os

from threadpoolctl import threadpool_limits

ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)


def use_one_thread() -> None:
    """For the libraries that this process has loaded, and those that it will."""
    os.environ.update(ONE_THREAD)
    threadpool_limits(1)
