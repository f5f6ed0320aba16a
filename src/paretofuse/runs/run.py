"""A run: one request, its plan, and the executor that carries it out."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Generic, Protocol, Self, TypeVar

from paretofuse.audit.auditor import Auditor, EachBatch, on_this_machine
from paretofuse.engine.dask.connection import ClusterChoice
from paretofuse.engine.dask.executor import DaskExecutor
from paretofuse.engine.executor import Execution, Executor
from paretofuse.engine.graph import Graph, Key, Phase
from paretofuse.errors import InputError
from paretofuse.inputs.bad_clips import BadClips
from paretofuse.inputs.resolver import Resolver
from paretofuse.runs.requests import Request
from paretofuse.store.artifacts import Store
from paretofuse.store.files import is_remote
from paretofuse.store.fingerprints import Batch, hash_locally

BATCHES_WORTH_A_CLUSTER = 8
CLIPS_WORTH_A_CLUSTER = 500


class AnyPlan(Protocol):
    """What a run needs of a plan: a name, a graph, and the keys of the stages to compute."""

    @property
    def name(self) -> str: ...
    @property
    def graph(self) -> Graph: ...
    @property
    def output_keys(self) -> list[Key]: ...


T = TypeVar("T")
R = TypeVar("R", bound=Request)
P = TypeVar("P", bound=AnyPlan)


def dask_executor(request: Request, show_progress: bool = False) -> DaskExecutor:
    """Return an executor on the store and the cluster that a request names."""
    cluster = ClusterChoice(request.workers, request.scheduler, request.cluster)
    return DaskExecutor(Store.at(request.store), cluster, request.time_limit, show_progress)


class Run(Generic[R, P]):
    """A request together with its plan and its executor. Use it in a `with` block.

    Parameters
    ----------
    request : what to do, and where.
    planner : makes the plan, such as `plan_training`. It is called again if clips turn out bad.
    executor : computes the plan's stages. The default is Dask, on the request's cluster.
    only_check : read every file on this machine, so that `check` starts no cluster.
    """

    def __init__(
        self,
        request: R,
        planner: Callable[[R, Resolver, Auditor], P],
        executor: Executor | None = None,
        only_check: bool = False,
    ) -> None:
        self.request, self.planner = request, planner
        self.executor = executor or dask_executor(request)
        self.store = self.executor.store
        self._bad_clips, self._only_check = BadClips(request.max_bad), only_check
        self._start_over()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.executor.close()

    @property
    def plan(self) -> P:
        """The plan, which is made on first use. Bad input is refused here."""
        return self._retry_without_bad_clips(self._current_plan)

    def extract(self, title: str = "Whole run", keep_going: bool = False) -> Execution:
        """Extract the plan's datasets, and return the execution of the rest of it.

        Clips that turn out bad are left out, as far as the request allows. That changes `plan`.
        """

        def attempt() -> Execution:
            plan = self._current_plan()
            execution = self.executor.start(plan.graph, plan.output_keys, title, keep_going)
            execution.finish(Phase.EXTRACT)
            if (error := execution.error()) and self._bad_clips.new_in(error):
                raise error
            return execution

        return self._retry_without_bad_clips(attempt)

    def _retry_without_bad_clips(self, attempt: Callable[[], T]) -> T:
        while True:
            try:
                return attempt()
            except InputError as error:
                if not (new := self._bad_clips.new_in(error)):
                    raise
                self._bad_clips.problems.update(new)
                self._start_over()

    def _start_over(self) -> None:
        """Forget the plan, so that the next one leaves out the bad clips found so far."""
        track = self.executor.progress.track
        self.resolver = Resolver(
            self.store, self.request.base_url, track, self._bad_clips, self._hash, self._only_check
        )
        self.auditor = Auditor(self.resolver, self._reader_for)
        self._plan: P | None = None

    def _current_plan(self) -> P:
        if self._plan is None:
            self._plan = self.planner(self.request, self.resolver, self.auditor)
            self.resolver.forget_tables()
        return self._plan

    def _hash(self, batches: list[Batch]) -> Iterable[dict[str, str]]:
        """Fingerprint files: on the workers if they are many and remote, else on this machine."""
        remote = is_remote(self.store.url) or is_remote(self.request.base_url)
        if self._only_check or len(batches) < BATCHES_WORTH_A_CLUSTER or not remote:
            return hash_locally(self.executor.progress.track(batches, "Fingerprint files"))
        self.executor.progress.say("Fingerprinting new files")
        return self.executor.pool.map("Fingerprint files", batches)

    def _reader_for(self, clips: list[str], seconds_per_clip: float) -> EachBatch:
        """Choose where to audit: on the workers for remote files, or a large corpus and cluster."""
        has_cluster = bool(self.request.scheduler or self.request.cluster)
        is_large = has_cluster and len(clips) >= CLIPS_WORTH_A_CLUSTER
        if self._only_check or not (is_large or any(map(is_remote, clips))):
            track = self.executor.progress.track
            return on_this_machine(self.request.workers, track, seconds_per_clip)
        return partial(self.executor.pool.each_batch, "Audit files")
