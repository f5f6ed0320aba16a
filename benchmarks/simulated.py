"""Many Dask workers in one process, whose fits sleep: simulated.py SCHEDULER WORKERS ROWS

All else that they do is real: loading, breeding, checkpoints, and the stages between the searches.
"""

import asyncio
import sys
import time

import dask.config
import numpy as np
from distributed import Worker, get_worker

from paretofuse.engine import worker
from paretofuse.search.feature_selection import FIXED_WORK

SECONDS_A_VALUE = 1.8e-7  # 10 ms for half of 360 × 100 in three folds, as on an ordinary core
QUIET = {  # hundreds of workers' upkeep would fill the machine that they share
    "distributed.admin.tick.interval": "30s",
    "distributed.admin.system-monitor.interval": "30s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.profile.enabled": False,
}


def sleeping_fits(n_training_rows):
    def score_candidates(store, fitness, entries):
        masks = entries["mask"]
        seconds = (masks.sum() + FIXED_WORK * len(masks)) * n_training_rows * SECONDS_A_VALUE
        time.sleep(seconds)
        get_worker().slept += seconds
        scores = masks @ np.sin(np.arange(masks.shape[1])) ** 8 / masks.shape[1]
        return np.column_stack([scores, scores])

    return score_candidates


async def serve(address, count):
    options = {"nthreads": 1, "memory_limit": 0, "dashboard_address": "127.0.0.1:0"}
    workers = [await Worker(address, host="127.0.0.1", **options) for _ in range(count)]
    for each in workers:
        each.slept = 0.0
    await asyncio.gather(*(each.finished() for each in workers))


if __name__ == "__main__":
    worker.score_candidates = sleeping_fits(int(sys.argv[3]))
    with dask.config.set(QUIET):
        asyncio.run(serve(sys.argv[1], int(sys.argv[2])))
