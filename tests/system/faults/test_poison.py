"""A candidate or a clip that goes wrong is reported, and is never stored as a score."""

import numpy as np
import pytest

from paretofuse import score_subsets
from paretofuse.errors import InputError
from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.search.feature_selection import FeatureSelection
from paretofuse.search.problem import solve
from paretofuse.store import files
from tests.support import classification, clip_experiment


@pytest.mark.parametrize(
    ("poison", "message"),
    [
        ("raise", "ArithmeticError: poisoned"),
        ("nan", "could not be fitted on any subset"),
        ("crash", "its worker kept dying"),
        ("hang", "its worker kept dying.*--time-limit"),
    ],
)
def test_a_poisoned_search_fails_by_name_and_leaves_no_trace(
    attempt, orders, oracle, tmp_path, poison, message
):
    orders.give("fitness", poison, same=poison in ("crash", "hang"))
    with pytest.raises(InputError, match=f"Select features for ensemble: .*{message}"):
        attempt(tmp_path / "store", time_limit=4)
    assert orders.fired()
    orders.lift()
    assert attempt(tmp_path / "store") == oracle[0]


def test_a_subset_without_a_score_is_never_on_the_front():
    def fitness(masks):
        assert masks.any(axis=1).all()
        return np.column_stack([np.where(masks[:, 0], np.nan, masks.mean(axis=1))] * 2)

    problem = FeatureSelection(lambda batches: [fitness(b["mask"]) for b in batches], 4, 1, True)
    settings = ALGORITHMS.parse({"algorithm": "nsga2", "generations": 5})
    front = solve(problem, settings.evolution(seed=0))
    assert front.costs.tolist() == [1, 2, 3]
    assert not front.solutions[:, 0].any()


def test_an_empty_mask_is_refused():
    x, y = classification()
    with pytest.raises(ValueError, match="at least one"):
        score_subsets(x, y, np.zeros((1, x.shape[1]), bool), learner="ridge")


def test_a_clip_that_crashes_its_worker_is_left_out_alone(launch, cluster, orders, clips, tmp_path):
    orders.give("s2-sad-1.csv", "crash")
    options = {"overrides": {"recipe": "baseline", "use": ["markers"]}, "max_bad": 0.05}
    result = launch(clip_experiment(tmp_path, clips), scheduler=cluster.address, **options)
    assert list(result.summary["left_out"]) == ["s2-sad-1"]
    assert len(result.predictions) == 47
    assert b"its worker kept dying" in files.read(f"{result.out}/report.html")
