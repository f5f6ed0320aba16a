"""Where and how torch computes."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

import torch

_lock, _undo, _users = Lock(), ExitStack(), 0


def device() -> torch.device:
    """CUDA if there is one, unless PARETOFUSE_DEVICE names another device."""
    default = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(os.environ.get("PARETOFUSE_DEVICE") or default)


def on_gpu() -> bool:
    return device().type != "cpu"


@contextmanager
def our_kernels() -> Iterator[None]:
    """Fast, and repeatable: more threads, or cuDNN's own choices, would reorder sums.

    These settings are the whole process's, so they last until the last thread leaves.
    """
    global _users
    with _lock:
        if not _users:
            _undo.callback(torch.set_num_threads, torch.get_num_threads())
            _undo.enter_context(_setting(torch.backends.cudnn, "deterministic", True))
            if _onednn_is_exact():
                _undo.enter_context(_products_by_onednn())
        _users += 1
    torch.set_num_threads(1)  # each thread keeps a count of its own
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def _products_by_onednn() -> Any:
    """MKL, torch's default, leaves AVX-512 unused on AMD's processors, which halves their speed.

    The only switch to oneDNN is this leave to round to bfloat16, which few processors take up.
    """
    return _setting(torch.backends.mkldnn.matmul, "fp32_precision", "bf16")  # type: ignore[attr-defined]


@cache
def _onednn_is_exact() -> bool:
    """Where it does round, as on Intel's AMX, MKL is fast anyway."""
    fine = torch.full((4, 256, 256), 1 + 2**-12)
    with _products_by_onednn():
        return torch.equal(fine @ torch.eye(256).repeat(4, 1, 1), fine)


@contextmanager
def _setting(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
