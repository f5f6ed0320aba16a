"""What a command starts by itself: where it listens, what it records, and that it ends."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import psutil
import pytest

from paretofuse import sweep
from tests.support import alive, cli, command, settings, table_experiment, wait_for, write

LONG_SEARCH = ["--set", "recipe=paper", "--set", "search.generations=100000"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A home with no UI running, so that each command starts its own server."""
    return tmp_path_factory.mktemp("home")


def steps_in(store):
    return [json.loads(path.read_text()).get("step") for path in store.glob("records/*/*.json")]


@contextmanager
def searching(folder, home):
    """A run in mid-search, and every process that it has started."""
    scratch = folder / "tmp"
    scratch.mkdir()
    arguments = ["run", table_experiment(folder), "--store", folder / "store", *LONG_SEARCH]
    environment = os.environ | {"PARETOFUSE_HOME": str(home), "TMPDIR": str(scratch)}
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command(*arguments), cwd=folder, env=environment, **options) as run:
        try:
            wait_for(lambda: steps_in(folder / "store").count("Score") >= 4, "the baseline's score")
            yield run, psutil.Process(run.pid).children(recursive=True)
        finally:
            run.kill()


def test_ctrl_c_ends_every_process_and_keeps_the_finished_stages(tmp_path, home):
    with searching(tmp_path, home) as (run, children):
        sockets = [c for p in (psutil.Process(run.pid), *children) for c in p.net_connections()]
        assert len(children) >= 3
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        assert {each.raddr.ip for each in sockets if each.raddr} == {"127.0.0.1"}

        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=30)[1]
    assert run.returncode == 130
    assert "Finished stages are kept" in said
    assert "Traceback" not in said
    assert not alive(children)
    assert not list((tmp_path / "tmp").iterdir())
    checked = cli("check", tmp_path / "experiment.toml", "--store", tmp_path / "store").stdout
    assert " 0 cached" not in checked
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as database:
        assert ("RUNNING",) not in database.execute("select state_type from flow_run").fetchall()


def test_nothing_outlives_a_command_that_is_killed_outright(tmp_path, home):
    with searching(tmp_path, home) as (run, children):
        run.kill()
        wait_for(lambda: not alive(children), "the orphans to end", seconds=10)


def test_a_run_whose_workers_are_all_gone_says_so_and_does_not_hang(tmp_path, home):
    with searching(tmp_path, home) as (run, children):
        for process in children:
            if "paretofuse.engine.services.prefect_app" not in process.cmdline():
                process.kill()
        said = run.communicate(timeout=60)[1]
    assert run.returncode == 1
    assert "The local Dask workers have ended" in said
    assert not alive(children)


def test_a_killed_sweep_resumes_and_ends_as_an_undisturbed_one(tmp_path, launch, prefect_ui):
    experiment, store = table_experiment(tmp_path), tmp_path / "store"
    overrides = ["sweep.seed={low=0, high=5}", "recipe=paper", "evaluation.outer_folds=2"]
    arguments = ["sweep", experiment, "--store", store, "--workers", 1, *settings(*overrides)]
    with subprocess.Popen(
        command(*arguments), cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as run:
        try:
            wait_for(lambda: "Select features for ensemble" in steps_in(store), "a search to end")
        finally:
            run.kill()
    assert "Choose a cell" not in steps_in(store)
    resumed, whole = (launch(experiment, s, by=sweep, overrides=overrides) for s in (store, None))
    assert 0 < resumed.work.stages_computed < whole.work.stages_computed
    assert resumed.cells.equals(whole.cells)
    assert resumed.predictions.equals(whole.predictions)


def test_a_plain_script_can_run_and_every_step_is_on_record_afterwards(tmp_path, home):
    table_experiment(tmp_path)
    script = "from paretofuse import run\nprint(run('experiment.toml', workers=1).uar)\n"
    ran = subprocess.run(
        [sys.executable, write(tmp_path / "no_main_guard.py", script)],
        cwd=tmp_path,
        env=os.environ | {"PARETOFUSE_HOME": str(home), "HOME": str(tmp_path / "user")},
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, "Traceback" in ran.stderr) == (0, False), ran.stderr
    assert float(ran.stdout) > 0.8
    assert (tmp_path / "out/model/model.json").exists()
    assert not (tmp_path / "user/.prefect").exists()
    with closing(sqlite3.connect(home / "prefect/prefect.db")) as database:
        query = """select task_run.name, task_run.state_type from task_run join flow_run
            on flow_run.id = flow_run_id where flow_run.state_type = 'COMPLETED'"""
        recorded = dict(database.execute(query))
    assert {"Read left", "Train left: 5 folds", "Write the report"} <= recorded.keys()
    assert set(recorded.values()) == {"COMPLETED"}


def test_bad_input_is_refused_before_anything_starts(tmp_path):
    experiment = table_experiment(tmp_path)
    (tmp_path / "left.csv").unlink()
    ran = cli("run", experiment, cwd=tmp_path, PARETOFUSE_HOME=tmp_path / "home")
    assert ran.returncode == 1
    assert ran.stderr == f"Error: {tmp_path}/left.csv: there is no such file. Check the path.\n"
    assert not (tmp_path / "home/prefect").exists()


def test_a_prefect_server_that_does_not_answer_is_named_without_its_password(tmp_path, scheduler):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        arguments = ["run", table_experiment(tmp_path), "--scheduler", scheduler]
        ran = cli(*arguments, cwd=tmp_path, PREFECT_API_URL=f"http://me:hunter2@{address}/api")
    assert ran.returncode == 1
    assert f"The Prefect server at http://{address}/api does not answer" in ran.stderr
    assert "hunter2" not in ran.stderr


def test_the_demo_says_that_it_is_synthetic_and_shows_what_fusion_is_for(tmp_path, prefect_ui):
    ran = cli("demo", cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
    assert "synthetic" in ran.stdout.splitlines()[0]
    summary = json.loads((tmp_path / "paretofuse-demo/summary.json").read_text())
    alone = [each["uar"] for name, each in summary["comparisons"].items() if "logistic" in name]
    assert len(alone) == 3
    assert max(alone) < 0.6 < 0.8 < summary["uar"]
