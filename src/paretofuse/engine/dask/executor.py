"""The executor that spreads a graph's stages over a Dask cluster."""

from paretofuse.engine.dask.connection import ClusterChoice, Connection
from paretofuse.engine.dask.pool import DaskPool
from paretofuse.engine.executor import Executor
from paretofuse.engine.progress import Progress
from paretofuse.store.artifacts import Store
from paretofuse.store.garbage import Lease


class DaskExecutor(Executor):
    """It reaches or starts the cluster on first use, so a cached run needs none."""

    def __init__(
        self, store: Store, cluster: ClusterChoice, time_limit: float, show_progress: bool = False
    ) -> None:
        lease, progress = Lease(store), Progress(visible=show_progress)
        pool = DaskPool(Connection(cluster, progress.say), lease, time_limit)
        super().__init__(store, lease, pool, progress)
