"""What the benchmarks share: a scratch folder and home, a Prefect server, and the peers."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.datasets import make_classification
from sklearn.preprocessing import scale

from benchmarks.command import measure
from paretofuse.engine.services.local_server import NO_TELEMETRY, user_interface

PEERS = Path(__file__).with_name("peers")
CORES = len(os.sched_getaffinity(0))


class MissingCorporaError(Exception):
    pass


class Bench(ExitStack):
    def __init__(self, scratch, corpora, only, s3):
        super().__init__()
        self.scratch, self._corpora, self._only, self.s3 = scratch, corpora, only, s3
        places = {"PARETOFUSE_HOME": f"{scratch}/home", "PARETOFUSE_STORE": "store"}
        self.enter_context(patch.dict(os.environ, NO_TELEMETRY | places))

    @property
    def corpora(self):
        if not self._corpora:
            raise MissingCorporaError
        return self._corpora.resolve()

    def wants(self, name):
        return self._only in name

    @cached_property
    def server(self):
        """As if `paretofuse ui` were running."""
        return self.enter_context(user_interface(0))

    def paretofuse(self, *arguments, within=None):
        return measure([sys.executable, "-m", "paretofuse", *arguments], within or self.scratch)


def peer_python(name):
    """Of an environment that holds peers/NAME.txt and nothing of ours, made on first use."""
    folder, uv = PEERS / f".{name}", os.environ.get("UV", "uv")
    if not (folder / "installed").exists():
        subprocess.run([uv, "venv", "--quiet", "--clear", folder], check=True)
        # The peers get our versions of the numeric libraries, so that those are not the subject.
        same = (f"{n}=={version(n).partition('+')[0]}\n" for n in ("scikit-learn", "torch"))
        (folder / "same.txt").write_text("".join(same))
        wanted = ["-r", PEERS / f"{name}.txt", "-c", folder / "same.txt"]
        install = [uv, "pip", "install", "--quiet", "--compile-bytecode", "--python", folder]
        subprocess.run([*install, *wanted], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def seven_classes(n_samples, n_features, seed=0):
    """A standardised table in which 30 features tell the classes apart."""
    x, y = make_classification(
        n_samples,
        n_features,
        n_informative=30,
        n_classes=7,
        n_clusters_per_class=1,
        random_state=seed,
    )
    return scale(x).astype(np.float32), y


def timed(function, *arguments, **options):
    """Its seconds and its result."""
    start = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - start, result


def percent(share):
    return f"{100 * share:.1f}"
