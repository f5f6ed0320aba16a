"""The built wheel, in an environment of its own and away from the checkout."""

import os
import shutil
import subprocess
from contextlib import suppress
from importlib.metadata import version

import psutil

from tests.faults.cluster import ROOT
from tests.support import alive, program, table_experiment


def test_an_installed_wheel_runs_and_leaves_no_process_file_or_credential(tmp_path, s3, bucket):
    uv, venv = os.environ.get("UV") or program("uv"), tmp_path / "venv"
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "build", "tests")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)
    subprocess.run([uv, "build", "-q", "--wheel", "-o", tmp_path, source], check=True)
    subprocess.run([uv, "venv", "-q", venv], check=True)
    wanted = [*tmp_path.glob("*.whl"), f"torch=={version('torch').partition('+')[0]}"]
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, *wanted], check=True)
    shutil.rmtree(source)

    work, scratch, home = tmp_path / "work", tmp_path / "scratch", tmp_path / "home"
    scratch.mkdir()
    table_experiment(work)
    s3.put(str(work), f"{bucket}/corpus", recursive=True)
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL"))}
    environment |= {"TMPDIR": str(scratch), "PARETOFUSE_HOME": str(home)}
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
