"""Whatever is killed, and whenever, the result is that of an undisturbed run."""

import os
import random
import shutil
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import psutil
import pytest

from paretofuse import load_model
from paretofuse.errors import ServiceError
from tests.support import cli, command, wait_for
from tests.system.faults.conftest import Outcome

SEARCHES, GENERATIONS, BATCHES_A_GENERATION = 3, 10, 2
BOUNDARIES = [
    ("Read right", 0),
    ("Reduce left", 0),
    ("fitness", 16),  # in mid-search
    ("designs", 2),
    ("Cross-fit ensemble", 0),
    ("Fuse by svm", 0),
    ("Bundle the model", 0),
]


def repeats(orders):
    return Counter((step, what) for step, what, _ in orders.log())


def test_a_killed_driver_repeats_at_most_the_unfinished_generation(
    study, cluster, orders, oracle, bucket, tmp_path
):
    arguments = ["run", study, "--store", bucket, "--scheduler", cluster.address, "--out", tmp_path]
    for step, after in BOUNDARIES:
        orders.give(step, "hang", after)
        with subprocess.Popen(command(*arguments), env=os.environ | {"PYTHONHASHSEED": "3"}) as run:
            try:
                wait_for(orders.fired, f"the run to reach {step}")
            finally:
                run.kill()
    orders.lift()
    assert cli(*arguments).returncode == 0

    outcome, work = oracle
    assert Outcome.of(bucket, tmp_path) == outcome
    done = repeats(orders)
    assert done.keys() == set(work)
    again = Counter(step for (step, _), count in done.items() for _ in range(count - 1))
    assert again["fitness"] <= SEARCHES * BATCHES_A_GENERATION < 16


def test_workers_killed_on_cue_and_at_random_change_nothing(
    attempt, cluster, second_worker, orders, oracle, bucket, monkeypatch
):
    # This cluster forgives a task one death, so the two must not hit the same stretch.
    monkeypatch.setattr("paretofuse.engine.searches.TURN_SECONDS", 0)
    orders.give("fitness", "crash", after=5, times=1)
    rng = random.Random(0)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(attempt, bucket)
        (crashed,) = wait_for(orders.fired, "the crash")[:1]
        moment = rng.randrange(15, 30)
        wait_for(lambda: len(orders.log("fitness")) >= moment, "the random moment")
        victim = psutil.Process(orders.log("fitness")[-1][2])
        victim.kill()
        assert not running.done()
        assert running.result() == oracle[0]
    assert crashed != victim.pid
    assert repeats(orders).keys() == set(oracle[1])


def test_a_run_outlives_a_scheduler_that_comes_back_and_resumes_after_one_that_does_not(
    attempt, cluster, orders, oracle, bucket
):
    with ThreadPoolExecutor(1) as thread:
        orders.give("fitness", "hang", after=10)
        running = thread.submit(attempt, bucket)
        wait_for(orders.fired, "the search")
        cluster.lose_scheduler()
        orders.give("Fuse by svm", "hang")
        cluster.start(n_workers=1)

        wait_for(
            lambda: orders.fired() or (running.done() and running.result()), "the run to go on"
        )
        cluster.lose_scheduler()
        lost = time.monotonic()
        try:
            with pytest.raises(ServiceError, match=f"scheduler at {cluster.address} has gone"):
                running.result()
            assert time.monotonic() - lost < 30
        finally:
            orders.lift()
            cluster.start(n_workers=1)
    assert attempt(bucket) == oracle[0]
    assert repeats(orders).keys() == set(oracle[1])


def test_workers_that_join_leave_and_answer_out_of_order_change_nothing(
    attempt, cluster, orders, oracle, tmp_path
):
    (first,) = cluster.nannies
    orders.give("fitness", "dawdle")
    with ThreadPoolExecutor(1) as thread:
        cluster.add_worker()
        running = thread.submit(attempt, tmp_path / "store")
        wait_for(lambda: len(set(orders.fired())) == 2, "both workers to have a share")
        first.terminate()
        assert running.result() == oracle[0]
    cluster.remove(first)
    order = [what for _, what, _ in orders.log("fitness")]
    assert order != [what for step, what in oracle[1] if step == "fitness"]


def test_without_its_prefect_server_and_database_a_store_is_whole(
    study, cluster, orders, oracle, bucket, tmp_path
):
    home, out = tmp_path / "home", tmp_path / "out"
    arguments = ["run", study, "--store", bucket, "--scheduler", cluster.address, "--out", out]
    environment = os.environ | {"PARETOFUSE_HOME": str(home)}
    with subprocess.Popen(
        command(*arguments), env=environment, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            wait_for(lambda: orders.log("fitness"), "the search")
            for server in psutil.Process(run.pid).children(recursive=True):
                server.kill()
            said = run.communicate(timeout=120)[1]
        finally:
            run.kill()
    assert (run.returncode, "Traceback" in said) == (1, False), said
    assert "The Prefect server at http://127.0.0.1" in said
    shutil.rmtree(home)

    assert (
        len(load_model("study@latest", store=bucket).predict(study.parent / "manifest.csv")) == 480
    )
    again = cli(*arguments)
    assert "0 stages computed" in again.stdout
    assert Outcome.of(bucket, out) == oracle[0]


@pytest.mark.parametrize("whole", [[False], [True], [True, False, False]], ids=str)
def test_a_search_gives_the_same_in_the_driver_on_a_worker_and_moving_between_them(
    attempt, orders, oracle, tmp_path, monkeypatch, whole
):
    answers = cycle(whole)
    monkeypatch.setattr(
        "paretofuse.engine.searches.SearchRunner._runs_on_a_worker", lambda *_: next(answers)
    )
    monkeypatch.setattr("paretofuse.engine.searches.TURN_SECONDS", 0)
    assert attempt(tmp_path / "store") == oracle[0]
    assert repeats(orders) == Counter(oracle[1])
    assert not list((tmp_path / "store").glob("checkpoints/*/*"))


def test_a_search_that_scores_each_generation_in_one_call_as_on_a_gpu_gives_the_same(
    attempt, orders, oracle, tmp_path
):
    orders.give("GPU")
    assert attempt(tmp_path / "store") == oracle[0]
    assert len(orders.log("fitness")) == SEARCHES * GENERATIONS


def test_batches_that_are_cut_up_for_many_workers_give_the_same(
    attempt, orders, oracle, tmp_path, monkeypatch
):
    monkeypatch.setattr("paretofuse.engine.searches.SHORTEST_TASK_SECONDS", 1e-9)
    monkeypatch.setattr("paretofuse.engine.searches.DRIVER_SECONDS", 1e-9)
    monkeypatch.setattr("paretofuse.engine.dask.executor.DaskPool.size", lambda _: 18)
    assert attempt(tmp_path / "store") == oracle[0]
    assert len(orders.log("fitness")) > 2 * SEARCHES * GENERATIONS * BATCHES_A_GENERATION
