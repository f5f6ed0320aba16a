"""Preloaded into Dask workers: logs their work, and misbehaves on the orders of a test."""

import json
import os
import random
import time
from pathlib import Path

from paretofuse.store import checkpoints, digests


class Orders:
    """The test's side. An order names a step, or "fitness" for batches of feature subsets."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def give(self, step=None, do=None, after=0, times=1_000_000, same=False):
        """Carry it out `times` times, once `after` more calls of that step have been logged.

        With `same`, only for the call that was hit first.
        """
        self.lift()
        order = {"step": step, "do": do, "from": len(self.log(step)) + after, "times": times}
        order["same"] = same
        (self.folder / "fired").write_text("")
        (self.folder / "draft").write_text(json.dumps(order))
        (self.folder / "draft").replace(self.folder / "order")

    def lift(self):
        (self.folder / "order").unlink(missing_ok=True)

    def forget(self):
        self.lift()
        (self.folder / "log").write_text("")

    def fired(self):
        """The ids of the processes that carried out the order."""
        return [int(pid) for pid, _ in self._hits()]

    def _hits(self):
        return [line.split(" ", 1) for line in (self.folder / "fired").read_text().splitlines()]

    def log(self, step=None):
        """(step, what, process id) of each finished call."""
        lines = (self.folder / "log").read_text().splitlines()
        return [tuple(entry) for entry in map(json.loads, lines) if step in (None, entry[0])]

    def stands(self, step):
        order = self.folder / "order"
        return order.exists() and json.loads(order.read_text())["step"] == step

    def obey(self, step, what, work):
        """The worker's side."""
        match self._due(step, what):
            case "crash":
                os._exit(1)
            case "raise":
                raise ArithmeticError("poisoned")
            case "hang":
                while (self.folder / "order").exists():
                    time.sleep(0.02)
                raise TimeoutError("nobody waits for this any more")
            case "dawdle":
                time.sleep(random.random() / 5)
            case "nan":
                return work() * float("nan")
        value = work()
        self._append("log", json.dumps([step, what, os.getpid()]))
        return value

    def _due(self, step, what):
        try:
            order = json.loads((self.folder / "order").read_text())
        except FileNotFoundError:
            return None
        if order["step"] != step or len(self.log(step)) < order["from"]:
            return None
        hits = self._hits()
        if len(hits) >= order["times"] or (order["same"] and hits and hits[0][1] != what):
            return None
        self._append("fired", f"{os.getpid()} {what}")
        return order["do"]

    def _append(self, name, line):
        with (self.folder / name).open("a") as file:
            file.write(f"{line}\n")


def dask_setup(dask_worker):
    from paretofuse.engine import searches, worker
    from paretofuse.features import shards

    orders = Orders(os.environ["SABOTEUR"])
    score, compute, extract = worker.score_candidates, worker.compute, shards.extract_file

    def score_candidates(store, fitness, batch):
        step = "fitness" if batch.dtype.names else "designs"
        what = fitness.key + digests.of_bytes(batch.tobytes())
        return orders.obey(step, what, lambda: score(store, fitness, batch))

    worker.score_candidates = score_candidates
    worker.computes_on_gpu = lambda: orders.stands("GPU")
    worker.compute = lambda c, stage: orders.obey(stage.step, stage.key, lambda: compute(c, stage))
    # These generations are far shorter than any real one.
    checkpoints.WORK_PER_SAVE = searches.TURN_PER_REPLAY = 0
    shards.extract_file = lambda e, url, *rest: orders.obey(
        Path(url).name, url, lambda: extract(e, url, *rest)
    )
