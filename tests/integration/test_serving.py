"""`paretofuse serve`: its schedule, its queue, and cancelling a run."""

import subprocess

import pytest

from paretofuse.api.serving import deployment_identity
from paretofuse.engine.services.local_server import running_ui
from paretofuse.runs.claims import name_claim
from tests.support import (
    alive,
    cli,
    clip_experiment,
    command,
    settings,
    wait_for,
    write,
)
from tests.system.faults.cluster import Cluster
from tests.system.faults.saboteur import Orders
from tests.unit.registry.test_names import plan, project


class Api:
    def __init__(self, http):
        self.http = http

    def post(self, path, **body):
        def answer():
            reply = self.http.post(path, json=body)
            return reply.status_code != 503 and reply  # SQLite is busy

        return wait_for(answer, path).raise_for_status().json()

    def deployments(self):
        found = self.post("/deployments/filter", deployments={"name": {"any_": ["nightly"]}})
        return {each["entrypoint"].rpartition(".")[2]: each for each in found}

    def start(self, deployment):
        return self.post(f"/deployments/{deployment['id']}/create_flow_run")["id"]

    def state(self, run):
        return self.http.get(f"/flow_runs/{run}").json()["state"]

    def finish(self, run):
        wait_for(lambda: self.state(run)["type"] in ("COMPLETED", "FAILED", "CRASHED"), "the run")
        logs = self.post("/logs/filter", logs={"flow_run_id": {"any_": [run]}})
        assert self.state(run)["type"] == "COMPLETED", [line["message"] for line in logs]
        found = self.post("/artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
        return {each["key"].removeprefix("nightly-"): each["data"] for each in found}


def test_a_served_experiment_queues_cancels_tolerates_and_publishes_once(
    tmp_path, clips, prefect_api
):
    study, api = clip_experiment(tmp_path, clips), Api(prefect_api)
    write(tmp_path / "corpus/markers/s1-sad-1.csv", "half an upload")
    orders = Orders(write(tmp_path / "orders/log", "").parent)
    spy = {
        "SABOTEUR": orders.folder,
        "DASK_DISTRIBUTED__WORKER__PRELOAD": "['tests.system.faults.saboteur']",
    }
    with Cluster(tmp_path / "cluster", environment=spy) as cluster:
        arguments = [
            *("serve", study, "--cron", "0 3 29 2 *", "--timezone", "Asia/Jakarta"),
            *("--store", tmp_path / "store", "--scheduler", cluster.start(n_workers=1).address),
            *settings("name=nightly", "recipe=baseline", 'use=["markers"]'),
        ]
        with (tmp_path / "log").open("w") as log:
            served = subprocess.Popen(command(*arguments), cwd=tmp_path, stdout=log, stderr=log)
        try:
            wait_for(lambda: len(api.deployments()) == 4, "the deployments")
            train = api.deployments()["train"]
            (schedule,) = (each["schedule"] for each in train["schedules"])
            assert (schedule["cron"], schedule["timezone"]) == ("0 3 29 2 *", "Asia/Jakarta")
            form = train["parameter_openapi_schema"]["definitions"]["TrainRequest"]["properties"]
            assert form["experiment"]["position"] == 0
            assert all(field["description"] for field in form.values())

            orders.give("Train markers", "hang", times=1)
            stuck = api.start(train)
            wait_for(orders.fired, "the first run to hang")
            busy, queued = cluster.workers(), api.start(train)
            wait_for(lambda: api.state(queued)["name"] == "AwaitingConcurrencySlot", "the queue")
            api.post(f"/flow_runs/{stuck}/set_state", state={"type": "CANCELLING"})
            wait_for(lambda: api.state(stuck)["type"] == "CANCELLED", "the cancellation")
            wait_for(lambda: not alive(busy), "the hung task to be stopped", seconds=30)

            artifacts = api.finish(queued)
            assert "nightly/model\\@1" in artifacts["versions"]
            assert "s1-sad-1.csv" in artifacts["left-out"]
            assert (tmp_path / "store/results/nightly/report.html").exists()
            assert (
                cli("models", "promote", "nightly@1", "--store", tmp_path / "store").returncode == 0
            )
            runs = [api.start(api.deployments()[flow]) for flow in ("train", "extract", "predict")]
            again, extracted, predicted = map(api.finish, runs)
            assert "No new version" in again["versions"]
            assert "No new version" in extracted["versions"]
            assert "labelled 48 samples" in predicted["predictions"]
            assert (tmp_path / f"store/results/nightly/predictions/{runs[2]}.csv").exists()
        finally:
            served.terminate()
            served.wait(60)
    said = (tmp_path / "log").read_text()
    assert "Traceback" not in said
    assert "sign-in.html" in said
    assert running_ui().password.partition(":")[2] not in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cron", "nightly"], "'nightly' is no cron line"),
        (["--cron", "0 3 * * *", "--timezone", "Mars"], "'Mars' is no time zone"),
    ],
)
def test_a_bad_schedule_is_refused(tmp_path, clips, prefect_ui, options, message):
    ran = cli("serve", clip_experiment(tmp_path, clips), *options, cwd=tmp_path)
    assert (ran.returncode, message in ran.stderr) == (1, True), ran.stderr


def test_serving_never_takes_over_another_projects_deployments(tmp_path, prefect_ui):
    from prefect import get_client

    from paretofuse.engine.services.server import server_for_run

    voices = project(tmp_path / "voices")
    ours, theirs = (plan(voices, "name=served", store=tmp_path / each) for each in "ab")
    for job in ours, theirs:
        name_claim(job).make()
    with server_for_run() as server, server.connected(), get_client(sync_client=True) as client:
        name, tag = deployment_identity(ours)
        client.create_deployment(client.create_flow_from_name("train"), name, tags=[tag])
        assert deployment_identity(ours) == ("served", tag)
        assert deployment_identity(theirs)[0].startswith("served-")
