"""A graph gives the same bytes whichever executor runs it."""

from threadpoolctl import threadpool_limits

from paretofuse.store.artifacts import Store
from tests.support import clip_experiment

TWO_FOLDS = {"evaluation.outer_folds": 2, "evaluation.inner_folds": 2}


def blobs_by_stage(result, store):
    """The digests of every stage's files."""
    store, stages = Store(str(store)), result.plan.graph.with_ancestors(result.plan.output_keys)
    return {(stage.step, stage.key): store.record(stage.key)["blobs"] for stage in stages}


def test_every_stage_stores_the_same_inline_and_on_dask(tmp_path, clips, inline, launch):
    experiment, found = clip_experiment(tmp_path, clips), []
    for run, store in (inline, tmp_path / "inline"), (launch, tmp_path / "dask"):
        with threadpool_limits(2):  # as in a user's process, where nothing has limited them
            found.append(blobs_by_stage(run(experiment, store, overrides=TWO_FOLDS), store))
    assert found[0] == found[1]
    steps = {step for step, _ in found[0]}
    assert {"Extract audio", "Select features for ensemble", "Train frames-cnn"} <= steps
