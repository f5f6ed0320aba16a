"""The SLURM example, as far as it goes without SLURM."""

import os
import sys
from pathlib import Path

import pytest
from dask.utils import parse_timedelta
from dask_jobqueue.slurm import SLURMJob

from paretofuse.engine.services.elastic import read_cluster_file
from tests.support import table_experiment, write
from tests.system.deploy.files import INFRA, Refused, output_of

OPTIONS = read_cluster_file(str(INFRA / "slurm/cluster.toml")).options


def test_a_workers_job_has_one_thread_and_retires_before_its_wall_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # the job makes its folder of logs
    words = SLURMJob("tls://127.0.0.1:1", **OPTIONS).job_script().split()
    threads, hours, lifetime, stagger = (
        words[words.index(flag) + 1]
        for flag in ("--nthreads", "-t", "--lifetime", "--lifetime-stagger")
    )
    assert threads == "1"
    assert parse_timedelta(lifetime) + parse_timedelta(stagger) < 3600 * int(hours.split(":")[0])


@pytest.mark.usefixtures("prefect_ui")
def test_the_driver_takes_the_cluster_file_of_its_folder(tmp_path):
    table_experiment(tmp_path)
    write(tmp_path / "cluster.toml", 'kind = "slurm"\nminimum = 2\nmaximum = 1\n')
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    arguments = INFRA / "slurm/driver.sbatch", "run", "experiment.toml"
    with pytest.raises(Refused, match=r"minimum\s+is\s+above"):
        output_of("bash", *arguments, cwd=tmp_path, env=environment)
