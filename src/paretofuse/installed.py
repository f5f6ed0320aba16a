"""Inspection of installed code without importing it."""

import ast
import gc
from functools import cache
from importlib.metadata import PackageNotFoundError, version


@cache
def library_version(distribution: str) -> str:
    """Return a distribution's version, or "none" if it is not installed.

    The build is left out, so that a driver on torch+cpu can use workers on torch+cu130.
    """
    try:
        return version(distribution).partition("+")[0]
    except PackageNotFoundError:  # an extra that this machine lacks
        return "none"


def parse_source(text: str) -> ast.Module:
    """Parse Python source, safely on any thread.

    In Python 3.11, `ast.parse` fails if a garbage collection lets another thread parse meanwhile.
    """
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        return ast.parse(text)
    finally:
        if was_collecting:
            gc.enable()
