"""Stacks of matrix products, each by the library that is quickest at its size."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import torch
from threadpoolctl import threadpool_info
from torch import Tensor

# In multiplications. torch would choose the kernel for tiny matrices by their number.
TINY, SMALL = 4096, 500_000
OPENBLAS_AVX512 = {"skylakex", "cooperlake", "sapphirerapids"}


def product(left: Tensor, right: Tensor, out: Tensor) -> Callable[[], object]:
    """A call that fills `out`. The choice rests on one matrix's size, never on their number."""
    if out.is_cpu and left[0].numel() * right.shape[2] <= (SMALL if _has_small_kernels() else TINY):
        return partial(np.matmul, left.numpy(), right.numpy(), out.numpy())
    return partial(torch.bmm, left, right, out=out)


@cache
def _has_small_kernels() -> bool:
    """NumPy's OpenBLAS has them only for AVX-512, where they take half of torch's time."""
    kernels = {str(library.get("architecture")).lower() for library in threadpool_info()}
    return bool(kernels & OPENBLAS_AVX512)
