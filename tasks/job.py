"""A request, planned: its graph, the means to run it, and a tally of what has been done."""

import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cached_property

from paretofuse.errors import ClipProblem, InputError, StorageError
from paretofuse.experiment.bad_clips import BadClips
from paretofuse.experiment.graph import Key
from paretofuse.experiment.loading import validate
from paretofuse.experiment.plan import Planner
from paretofuse.experiment.sources import Sources
from paretofuse.experiment.sweep import Sweep
from paretofuse.model.predictor import load_model
from paretofuse.report.files import output_folder
from paretofuse.report.progress import Progress, track
from paretofuse.report.spreadsheet import check_replaceable
from paretofuse.store import files
from paretofuse.store.artifacts import Store
from paretofuse.store.backends import is_remote
from paretofuse.store.fingerprints import Batch, read_here
from paretofuse.store.leases import Lease
from paretofuse.tasks.pool import Pool
from paretofuse.tasks.requests import ExtractRequest, PredictRequest, Request, TrainRequest
from paretofuse.tracking import untracked
from paretofuse.versions.frozen import FrozenSet
from paretofuse.versions.training import Training

BATCHES_WORTH_A_CLUSTER = 8


class Job:
    name: str
    targets: list[Key]  # the stages that are known to be wanted before anything runs

    def __init__(
        self,
        request: Request,
        *,
        show_progress: bool = False,
        only_check: bool = False,
        is_deployed: bool = False,
    ) -> None:
        self.request, self.store = request, Store.at(request.store)
        self.progress, self.lease = Progress(visible=show_progress), Lease(self.store)
        self.pool = Pool(request, self.lease, self.progress.say)
        self.bad = BadClips(request.max_bad)
        self.flow_run: str | None = None
        self.n_tasks = 0
        self.computed: set[Key] = set()
        self.searching: set[object] = set()  # the steps that have a search under way
        self.extracted_ids: set[str] = set()
        self._track, self._only_check = track if show_progress else untracked, only_check
        self._is_deployed = is_deployed
        with ExitStack() as on_error:
            on_error.callback(self.close)
            self.replan()
            on_error.pop_all()

    @property
    def results_in_store(self) -> str | None:
        """Where results go if Prefect started the flow, for nobody knows its working folder."""
        name = re.sub(r"[^\w-]+", "-", self.name)
        return f"{self.store.url}/results/{name}" if self._is_deployed else None

    def replan(self) -> None:
        """Plan from the start, without the clips that are known to be bad."""
        self.failures: dict[Key, tuple[str, ...]] = {}  # with the stages that needed them
        self.sources = Sources(
            self.store, self._beside(), self._track, self.bad, self._read_all, self._only_check
        )
        self.graph = self.sources.graph
        try:
            self._plan()
        except InputError as error:
            if not self.leave_out(error.problems):
                raise
            self.replan()

    def can_leave_out(self, problems: Iterable[str]) -> dict[str, str]:
        """The problems, by URL, that lie in single clips and are news to the plan."""
        clips = (each for each in problems if self.bad.max_share and isinstance(each, ClipProblem))
        return {each.url: str(each) for each in clips if each.url not in self.bad.problems}

    def leave_out(self, problems: Iterable[str]) -> bool:
        self.bad.problems.update(news := self.can_leave_out(problems))
        return bool(news)

    def close(self) -> None:
        self.pool.close()
        self.progress.close()
        with suppress(StorageError):  # the lease runs out by itself
            self.lease.close()

    def _read_all(self, batches: list[Batch]) -> Iterable[dict[str, str]]:
        if self._only_check or len(batches) < BATCHES_WORTH_A_CLUSTER or not self._is_remote():
            return read_here(self._track(batches, "Fingerprint files"))
        self.progress.say("Fingerprinting new files")
        return self.pool.map("Fingerprint files", batches)

    def _is_remote(self) -> bool:
        return is_remote(self.store.url) or is_remote(self._beside())

    def _beside(self) -> str:
        """The file at whose folder relative paths start."""
        raise NotImplementedError

    def _plan(self) -> None:
        raise NotImplementedError


class ExtractJob(Job):
    request: ExtractRequest

    def _beside(self) -> str:
        return files.locate(self.request.experiment)

    def _plan(self) -> None:
        experiment = validate(self.request.document(), self._beside())
        self.layout = Planner(self.sources).layout(experiment)
        self.name, self.targets = experiment.name, list(self.layout.datasets.values())


class TrainJob(ExtractJob):
    request: TrainRequest

    @cached_property
    def out(self) -> str:
        return output_folder(self.request.out or self.results_in_store, self.name)

    def _plan(self) -> None:
        self.choices: list[Key] = []  # a sweep's, behind which lie all its cells
        self._plan_experiment()
        # Now, and not after the night's training, is the time to hear that it cannot be used.
        self.frozen = None
        if self.request.promote_on:
            training = Training.of(self.graph, self.layout)
            self.frozen = FrozenSet(self.request.promote_on, training, self.sources.digests)
            self.frozen.require_unseen_by(training, "This experiment")

    def _plan_experiment(self) -> None:
        self.plan = Planner(self.sources).plan(validate(self.request.document(), self._beside()))
        self.name, self.targets = self.plan.experiment.name, self.plan.targets
        self.layout = self.plan.layout


class SweepJob(TrainJob):
    def _plan_experiment(self) -> None:
        self.sweep = Sweep(Planner(self.sources), self.request.document(), self._beside())
        self.name, self.targets = self.sweep.first.name, [cell.key for cell in self.sweep.cells]
        self.layout = self.sweep.cells[0].layout


class PredictJob(Job):
    request: PredictRequest
    notes: list[str]

    @property
    def out(self) -> str | None:
        if self.request.out:
            return files.locate(self.request.out)
        return self.results_in_store and f"{self.results_in_store}/predictions/{self.flow_run}.csv"

    def _beside(self) -> str:
        return files.locate(self.request.inputs[0])

    def _plan(self) -> None:
        if self.request.out:
            check_replaceable(files.locate(self.request.out))
        self.model = load_model(self.request.model, store=self.store.url)
        self.inputs = self.model.gather(self.request.inputs)
        listed = [
            (sample, str(url)) for sample, own in self.inputs.clips.items() for url in own.values()
        ]
        self.left_out = self.bad.among(listed, len(self.inputs.clips))
        self.inputs.clips |= {sample: {} for sample in self.left_out}
        self.datasets = self.sources.for_prediction(self.model.bundle, self.inputs, self._beside())
        self.name, self.targets = self.model.card["name"], list(self.datasets.values())
