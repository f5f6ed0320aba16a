"""A request, planned: its graph, the means to run it, and a tally of what has been done."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import partial

from paretofuse.audit.auditor import Auditor, Planned
from paretofuse.audit.cache import EachBatch, on_this_machine
from paretofuse.errors import ClipProblem, InputError, Problems, StorageError
from paretofuse.experiment.bad_clips import BadClips
from paretofuse.experiment.graph import Key
from paretofuse.experiment.loading import validate
from paretofuse.experiment.plan import Planner
from paretofuse.experiment.sources import Sources
from paretofuse.experiment.sweep import Sweep
from paretofuse.model.predictor import load_model
from paretofuse.report.naming import folder_name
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
CLIPS_WORTH_A_CLUSTER = 500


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
        folder = f"{self.store.url}/results/{folder_name(self.name)}"
        return folder if self._is_deployed else None

    def replan(self) -> None:
        """Plan from the start, without the clips that are known to be bad."""
        self.failures: dict[Key, tuple[str, ...]] = {}  # with the stages that needed them
        self.sources = Sources(
            self.store, self._beside(), self._track, self.bad, self._read_all, self._only_check
        )
        self.graph = self.sources.graph
        self.auditor = Auditor(self.sources, self.store, self._reader_for)
        try:
            self._plan()
        except InputError as error:
            if not self.leave_out(error.problems):
                raise
            self.replan()
        self.sources.forget_tables()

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

    def _reader_for(self, clips: list[str], seconds_per_clip: float) -> EachBatch:
        """The workers audit remote files, and a large corpus if they are more than this machine."""
        has_cluster = bool(self.request.scheduler or self.request.cluster)
        is_large = has_cluster and len(clips) >= CLIPS_WORTH_A_CLUSTER
        if self._only_check or not (is_large or any(map(is_remote, clips))):
            return on_this_machine(self.request.workers, self._track, seconds_per_clip)
        return partial(self.pool.each_batch, "Audit files")

    def _is_remote(self) -> bool:
        return is_remote(self.store.url) or is_remote(self._beside())

    def _beside(self) -> str:
        """The file at whose folder relative paths start."""
        raise NotImplementedError

    def _plan(self) -> None:
        raise NotImplementedError


class InspectionJob(Job):
    """An experiment and the means to look at its data, with no plan."""

    request: ExtractRequest

    def _beside(self) -> str:
        return files.locate(self.request.experiment)

    def _plan(self) -> None:
        self.experiment = validate(self.request.document(), self._beside())


class ExtractJob(InspectionJob):
    def _plan(self) -> None:
        super()._plan()
        self.layout = Planner(self.sources).layout(self.experiment)
        self.name, self.targets = self.experiment.name, list(self.layout.datasets.values())


class TrainJob(ExtractJob):
    request: TrainRequest
    out: str  # set by tasks.claims when the run starts

    def _plan(self) -> None:
        self.choices: list[Key] = []  # a sweep's, behind which lie all its cells
        self._plan_and_audit()
        # Now, and not after the night's training, is the time to hear that it cannot be used.
        self.frozen = None
        if self.request.promote_on:
            training = Training.of(self.graph, self.layout)
            self.frozen = FrozenSet(self.request.promote_on, training, self.sources.digests)
            self.frozen.require_unseen_by(training, "This experiment")

    def _plan_and_audit(self) -> None:
        """Raise one InputError with all that the planner and the audit find."""
        problems, planned = Problems(), []
        with problems.gathered():
            planned = self._plan_experiment()
        with problems.gathered():
            if planned:
                problems += self.auditor.problems(planned)
            else:  # the files may have faults too
                experiment = validate(self.request.document(), self._beside())
                problems += self.auditor.data(experiment).problems
        firsts: dict[str, str] = {}  # one problem for each file is enough
        for problem in problems:
            firsts.setdefault(problem.url if isinstance(problem, ClipProblem) else problem, problem)
        Problems(firsts.values()).raise_any()

    def _plan_experiment(self) -> list[Planned]:
        self.experiment = validate(self.request.document(), self._beside())
        self.plan = Planner(self.sources).plan(self.experiment)
        self.name, self.targets = self.experiment.name, self.plan.targets
        self.layout = self.plan.layout
        return [Planned(self.experiment, self.layout, [self.targets])]


class SweepJob(TrainJob):
    def _plan_experiment(self) -> list[Planned]:
        self.sweep = Sweep(Planner(self.sources), self.request.document(), self._beside())
        self.name, self.targets = self.sweep.first.name, [cell.key for cell in self.sweep.cells]
        self.experiment, self.layout = self.sweep.first, self.sweep.cells[0].layout
        by_layout = defaultdict(list)
        for cell in self.sweep.cells:
            by_layout[id(cell.layout)].append(cell)
        return [
            Planned(
                self.sweep.experiment(cells[0].values), cells[0].layout, [[c.key] for c in cells]
            )
            for cells in by_layout.values()
        ]


class PredictJob(Job):
    request: PredictRequest
    notes: list[str]

    @property
    def out(self) -> str | None:
        if self.request.out:
            return files.locate(self.request.out)
        return self.results_in_store and f"{self.results_in_store}/predictions/{self.flow_run}.csv"

    def _beside(self) -> str:
        return files.locate(re.sub(r"^[^/=]+=", "", self.request.inputs[0]))  # MODALITY=PATH

    def _plan(self) -> None:
        if self.request.out:
            check_replaceable(files.locate(self.request.out))
        self.model = load_model(self.request.model, store=self.store.url)
        self.inputs = self.model.gather(self.request.inputs, self.request.folder)
        listed = [
            (sample, str(url)) for sample, own in self.inputs.clips.items() for url in own.values()
        ]
        self.left_out = self.bad.among(listed, len(self.inputs.clips))
        self.inputs.clips |= {sample: {} for sample in self.left_out}
        self.datasets = self.sources.for_prediction(self.model.bundle, self.inputs, self._beside())
        self.name, self.targets = self.model.card["name"], list(self.datasets.values())
