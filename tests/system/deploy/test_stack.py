"""A lab's first two nights, on the compose file's services and deploy/prefect.yaml."""

import io
import json
from datetime import UTC, datetime, timedelta

import httpx
import pandas as pd
import pytest
from distributed import Client, Security
from playwright.sync_api import expect, sync_playwright

from tests.support import cli, program, wait_for
from tests.system.deploy.stack import Stack, filesystem

STORE = "s3://paretofuse/store"
EXPERIMENT = """
name = "lab"
recipe = "baseline"
corpus = { manifest = "corpus/manifest.csv", label = "emotion", group = "speaker" }
modalities.audio = { extractor = "opensmile", feature_set = "IS09" }
modalities.markers = { extractor = "markers", column = "markers", origin = 0 }
sweep = { "fusion.rule" = ["product", "average", "vote"] }
"""
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


class Lab:
    """What an operator does, through the two published ports."""

    def __init__(self, stack, http, clips):
        self.stack, self.http, self.clips = stack, http, clips
        self.s3 = filesystem(stack.s3_environment("admin"))
        self.manifest = pd.read_csv(clips / "manifest.csv")

    def ask(self, method, path, body=None):
        response = self.http.request(method, path, json=body)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def deployment(self, flow):
        return self.ask("GET", f"deployments/name/{flow}/paretofuse")

    def runs(self, flow):
        query = {"deployments": {"id": {"any_": [self.deployment(flow)["id"]]}}}
        return self.ask("POST", "flow_runs/filter", query | {"sort": "EXPECTED_START_TIME_ASC"})

    def upload(self, rows):
        """The clips of these rows, and last the manifest."""
        for name in [*rows["file"], *rows["markers"]]:
            self.s3.put_file(self.clips / name, f"paretofuse/corpus/{name}")
        self.s3.pipe_file("paretofuse/corpus/manifest.csv", rows.to_csv(index=False).encode())

    def schedule_training(self, *requests):
        """A schedule for each, due once and at the same moment. Gives the runs when they end."""
        train, known = self.deployment("train"), {run["id"] for run in self.runs("train")}
        # Prefect's scheduler skips a time that has passed when it looks.
        due = datetime.now(UTC) + timedelta(seconds=8)
        schedules = [
            {
                "schedule": {"rrule": f"DTSTART:{time:%Y%m%dT%H%M%S}\nRRULE:FREQ=DAILY;COUNT=1"},
                "parameters": {"request": train["parameters"]["request"] | request},
            }
            for number, request in enumerate(requests)
            for time in [due + timedelta(seconds=number)]
        ]
        self.ask("POST", f"deployments/{train['id']}/schedules", schedules)

        def new_runs():
            runs = [run for run in self.runs("train") if run["id"] not in known]
            return len(runs) == len(requests) and runs

        return [self.finished(run) for run in wait_for(new_runs, "the scheduler")]

    def run_now(self, flow, **request):
        deployment = self.deployment(flow)
        body = {"parameters": {"request": deployment["parameters"].get("request", {}) | request}}
        return self.finished(
            self.ask("POST", f"deployments/{deployment['id']}/create_flow_run", body)
        )

    def finished(self, run):
        def ended():
            now = self.ask("GET", f"flow_runs/{run['id']}")
            return now["end_time"] and now

        run = wait_for(ended, f"the run {run['name']}", 400)
        assert run["state_type"] == "COMPLETED", f"{run['state']['message']}\n{self.stack.logs()}"
        return run

    def summary(self, folder):
        return json.loads(self.s3.cat_file(f"{STORE}/{folder}/summary.json"))

    def command(self, *arguments):
        done = cli(*arguments, "--store", STORE, **self.stack.s3_environment("run"))
        assert done.returncode == 0, done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def lab(services, secrets, clips, tmp_path_factory):
    with Stack(services, secrets, tmp_path_factory.mktemp("stack")) as stack:
        stack.up()
        login = "admin", stack.passwords["PREFECT_PASSWORD"]
        api = f"{stack.url(4200)}/api/"
        with httpx.Client(base_url=api, auth=login, timeout=60, trust_env=False) as http:
            yield Lab(stack, http, clips)


@pytest.fixture(scope="module")
def nightly(lab):
    """The runs that the file's own schedule has planned. It is then removed, lest it fall due."""
    planned = wait_for(lambda: lab.runs("train"), "the nightly runs")
    train = lab.deployment("train")
    for schedule in train["schedules"]:
        lab.ask("DELETE", f"deployments/{train['id']}/schedules/{schedule['id']}")
    return planned


@pytest.fixture(scope="module")
def first_night(lab, nightly):
    lab.s3.pipe_file("paretofuse/experiment.toml", EXPERIMENT.encode())
    lab.upload(lab.manifest.drop(lab.manifest.index[1:41:4]))
    (run,) = lab.schedule_training({})
    return run, lab.summary("results/lab")


@pytest.fixture(scope="module")
def second_night(lab, first_night):
    """Ten more clips, and two runs that fall due together."""
    lab.upload(lab.manifest)
    runs = lab.schedule_training({"out": f"{STORE}/a"}, {"out": f"{STORE}/b"})
    nights = zip(runs, map(lab.summary, "ab"), strict=True)
    return sorted(nights, key=lambda night: night[0]["start_time"])


@pytest.fixture
def page(lab):
    ui = lab.stack.url(4200)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        # The log draws only the lines that fit.
        page = browser.new_page(base_url=ui, viewport={"width": 1400, "height": 2400})
        # The server would answer a request for collections by calling GitHub.
        page.route(
            lambda url: not url.startswith(ui) or "/collections/" in url, lambda r: r.abort()
        )
        expect.set_options(timeout=60_000)
        yield page
        browser.close()


def test_training_is_planned_for_every_night(nightly):
    first, second = (datetime.fromisoformat(run["expected_start_time"]) for run in nightly[:2])
    assert (first.hour, first.minute, second - first) == (2, 0, timedelta(days=1))


def test_a_scheduled_run_trains_from_s3_and_publishes(lab, first_night):
    run, summary = first_night
    assert run["auto_scheduled"]
    assert summary["clips_extracted"] == len(lab.manifest) - 10
    assert summary["published"]["lab/model"] == 1
    assert summary["uar"] > 0.5  # chance is 0.25


def test_the_run_and_the_form_show_in_the_ui_after_a_login(lab, first_night, page):
    run, _ = first_night
    page.goto("/")
    page.get_by_role("textbox").fill(f"admin:{lab.stack.passwords['PREFECT_PASSWORD']}")
    page.get_by_role("button", name="Login").click()
    page.get_by_role("link", name="Runs", exact=True).click()
    page.locator(f"a[href$='/flow-run/{run['id']}']").first.click()
    expect(page.get_by_text("Completed").first).to_be_visible()
    expect(page.get_by_text("lab/model@1").first).to_be_visible()

    page.goto(f"/v2/deployments/deployment/{run['deployment_id']}/run")
    experiment = page.get_by_role("textbox", name="Experiment")
    expect(experiment).to_have_value("s3://paretofuse/experiment.toml")
    expect(page.get_by_role("spinbutton", name="Max Bad")).to_have_value("0.05")
    expect(page.get_by_text("The manifest of a frozen set")).to_be_visible()


def test_after_ten_more_clips_the_next_run_extracts_exactly_ten(lab, second_night):
    (_, summary), _ = second_night
    assert summary["clips_extracted"] == 10
    assert summary["published"]["lab/model"] == 2


def test_a_run_waits_for_the_one_before_and_then_makes_no_new_version(second_night):
    (earlier, _), (later, summary) = second_night
    assert earlier["end_time"] <= later["start_time"]
    assert (summary["stages_computed"], summary["published"]["lab/model"]) == (0, 2)


def test_a_sweep_runs_on_the_same_cluster(lab, second_night):
    lab.run_now("sweep", overrides=["name=rules"])
    summary = lab.summary("results/rules")
    assert (summary["cells"], summary["cells_failed"], summary["clips_extracted"]) == (3, 0, 0)


def test_the_promoted_model_labels_a_batch(lab, second_night):
    lab.command("models", "promote", "lab@2")
    inputs = ["s3://paretofuse/corpus/manifest.csv"]
    lab.run_now("predict", model="lab@production", inputs=inputs, out=f"{STORE}/labels.csv")
    labels = pd.read_csv(io.BytesIO(lab.s3.cat_file(f"{STORE}/labels.csv")))
    both = labels.merge(lab.manifest, on="id")
    assert len(both) == len(lab.manifest)
    assert (both["predicted"] == both["emotion"]).mean() > 0.9


def test_extraction_is_a_deployment_of_its_own(lab, second_night):
    lab.run_now("extract", overrides=["name=features"])
    assert "features/audio" in lab.command("artifacts", "list")


def test_both_workers_did_the_work_over_tls_and_each_in_its_own_folder(lab, second_night, secrets):
    pem = str(secrets / "tls/dask.pem")
    security = Security(tls_ca_file=pem, tls_client_cert=pem, tls_client_key=pem)
    address = f"tls://127.0.0.1:{lab.stack.ports['8786']}"
    with Client(address, security=security, set_as_default=False) as client:
        done = client.run(
            lambda dask_worker: (dask_worker.local_directory, dask_worker.state.executed_count)
        )
    homes = [str(worker.home) for worker in lab.stack.containers["dask-worker"]]
    assert len(homes) == 2
    for home, (folder, n_tasks) in zip(homes, sorted(done.values()), strict=True):
        assert folder.startswith(home)
        assert n_tasks > 0


def test_dask_refuses_a_client_with_another_certificate(lab, secrets):
    ours, other = (str(secrets / f"tls/{name}.pem") for name in ("dask", "seaweedfs"))
    security = Security(tls_ca_file=ours, tls_client_cert=other, tls_client_key=other)
    address = f"tls://127.0.0.1:{lab.stack.ports['8786']}"
    with pytest.raises(OSError, match=r"Timed out|closed"):
        Client(address, security=security, set_as_default=False, timeout=2)
    assert "CERTIFICATE_VERIFY_FAILED" in lab.stack.containers["dask-scheduler"][0].process.tail()


@pytest.mark.parametrize("login", [None, ("admin", ""), ("admin", "wrong")])
def test_prefect_refuses_whoever_lacks_the_password(lab, login):
    assert lab.http.post("flow_runs/filter", auth=login).status_code == 401


def test_no_service_opens_a_port_that_its_settings_do_not_govern(lab):
    """Each was told to listen on 127.0.0.1, so any other address is a port that was overlooked."""
    containers = [each for replicas in lab.stack.containers.values() for each in replicas]
    assert {at.ip for each in containers for at in each.process.listens_at()} == {"127.0.0.1"}
