"""Where torch computes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def device() -> torch.device:
    """CUDA if there is one, unless PARETOFUSE_DEVICE names another device."""
    default = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(os.environ.get("PARETOFUSE_DEVICE") or default)


def on_gpu() -> bool:
    return device().type != "cpu"


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads reorder sums, so the result would depend on the number of cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
