"""The built wheel, in an environment of its own and away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import version

import psutil
import pytest

from tests.support import alive, program, table_experiment
from tests.system.faults.cluster import ROOT

USERS_SCRIPT = """
from paretofuse import ParetoSelector, Result, load_model, run

result: Result = run("experiment.toml", workers=2)
reveal_type(result.uar)
reveal_type(load_model("out/model").classes)
reveal_type(ParetoSelector().fit([[0.0]], [0]))
run("experiment.toml", worker=2)
"""


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """With the wheel and the example plug-in."""
    folder = tmp_path_factory.mktemp("wheel")
    uv, venv = os.environ.get("UV") or program("uv"), folder / "venv"
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "build", "tests")
    source = shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=ignored)
    for project in source, source / "examples/plugin":
        subprocess.run([uv, "build", "-q", "--wheel", "-o", folder, project], check=True)
    subprocess.run([uv, "venv", "-q", venv], check=True)
    wanted = [*folder.glob("*.whl"), f"torch=={version('torch').partition('+')[0]}"]
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, *wanted], check=True)
    shutil.rmtree(source)
    return venv


def plain_environment():
    return {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL"))}


def test_an_installed_wheel_runs_and_leaves_no_process_file_or_credential(
    venv, tmp_path, s3, bucket
):
    work, scratch, home = tmp_path / "work", tmp_path / "scratch", tmp_path / "home"
    scratch.mkdir()
    table_experiment(work)
    s3.put(str(work), f"{bucket}/corpus", recursive=True)
    environment = plain_environment() | {"TMPDIR": str(scratch), "PARETOFUSE_HOME": str(home)}
    arguments = ["run", f"{bucket}/corpus/experiment.toml", "--store", f"{bucket}/store"]
    children = set()
    with (work / "log").open("w") as log:
        options = {"cwd": work, "env": environment, "stdout": log, "stderr": log}
        run = psutil.Popen([venv / "bin/paretofuse", *arguments, "--workers", "1"], **options)
        while run.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                children.update(run.children(recursive=True))
                run.wait(0.2)
    assert "tables/model@1" in (work / "log").read_text()
    assert len(children) >= 3
    assert not alive(children)
    assert not list(scratch.iterdir())

    written = [path.read_bytes() for f in (work, home) for path in f.rglob("*") if path.is_file()]
    written += s3.cat(s3.find(f"{bucket}/store")).values()
    assert any(b"Write the report" in data for data in written)  # Prefect's database is among them
    assert not any(os.environ["AWS_SECRET_ACCESS_KEY"].encode() in data for data in written)


def test_the_example_plugins_extractor_and_learner_train_and_predict(
    venv, clips, prefect_ui, tmp_path
):
    shutil.copytree(clips, tmp_path / "paretofuse-demo/corpus")
    shutil.copy(ROOT / "examples/plugin/experiment.toml", tmp_path)
    clip = next(tmp_path.rglob("s1-sad-1.mp4"))
    for arguments in ["run", "experiment.toml", "--workers", "1"], ["predict", "out/model", clip]:
        options = {"cwd": tmp_path, "env": plain_environment(), "capture_output": True}
        ran = subprocess.run([venv / "bin/paretofuse", *arguments], text=True, **options)
        assert ran.returncode == 0, ran.stderr
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (summary["features_total"], summary["uar"] > 0.4) == (64, True)
    assert ran.stdout.splitlines()[1].endswith(",sound")


def test_a_users_type_checker_knows_the_results_and_refuses_a_misspelt_option(venv, tmp_path):
    options = ["--python-executable", venv / "bin/python", "--cache-dir", os.devnull]
    checker = [sys.executable, "-m", "mypy", *options, "-c", USERS_SCRIPT]
    said = subprocess.run(checker, cwd=tmp_path, capture_output=True, text=True).stdout
    for kind in "float", "list[str]", "paretofuse.search.selector.ParetoSelector":
        assert f'Revealed type is "{kind}"' in said.replace("builtins.", "")
    assert 'Unexpected keyword argument "worker"' in said
    assert "Found 1 error" in said
