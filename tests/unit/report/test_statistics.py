from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import spearmanr

from paretofuse import values
from paretofuse.engine.graph import Extraction, Phase, Stage, delayed
from paretofuse.features.shards import assemble
from paretofuse.pipeline.folds import computed_fold
from paretofuse.pipeline.scores import differences, evaluate
from paretofuse.pipeline.sweep import choose_cell
from paretofuse.report.score_sections import fusion_verdict
from paretofuse.report.search_sections import (
    convergence_generation,
    rank_agreement,
    subset_stability,
)
from paretofuse.results import work
from paretofuse.results.result import Comparison
from paretofuse.store.artifacts import Store
from paretofuse.targets.classes.settings import ClassSettings
from paretofuse.targets.classes.target import encode_samples


def test_stability_is_kunchevas_index_where_sizes_are_equal(rng):
    width, size = 30, 6
    masks = np.array([rng.permutation(12) < size for _ in range(5)])
    masks = np.pad(masks, [(0, 0), (0, width - 12)])
    shared = np.mean([(first & second).sum() for first, second in combinations(masks, 2)])
    assert subset_stability(masks) == pytest.approx((shared * width - 36) / (size * (width - size)))


def test_large_random_subsets_overlap_but_are_not_stable(rng):
    assert subset_stability(rng.random((10, 2000)) < 0.9) == pytest.approx(0, abs=0.02)
    assert subset_stability(np.ones((10, 5), bool)) is None


def test_agreement_is_the_mean_rank_correlation(rng):
    weights = rng.random((4, 5)).round(1)
    expected = np.mean([spearmanr(*pair).statistic for pair in combinations(weights, 2)])
    assert rank_agreement(weights) == pytest.approx(expected)
    assert rank_agreement(np.ones((3, 2))) is None


def test_a_search_settles_when_it_has_nearly_all_its_gain():
    assert convergence_generation([0.5, 0.6, 0.6995, 0.7]) == 3
    assert convergence_generation([0.5, 0.5]) == 1


@pytest.mark.parametrize("unit", ["sample", "group"])
def test_a_difference_counts_what_the_scores_count(rng, unit):
    groups = np.repeat(np.arange(12), 1 + np.arange(12))
    samples = encode_samples([str(g % 2) for g in groups], [str(g) for g in groups], None)
    folds = [computed_fold(samples, n, 2, 2, repeat) for repeat in (0, 1) for n in (1, 2)]

    def guesser():
        said = [rng.dirichlet([1, 1], (1, len(fold.outer.test))) for fold in folds]
        tested = [values.FitResult(None, values.Profiles.of(each)) for each in said]
        return evaluate(samples, folds, tested, unit)

    ours, theirs = guesser(), guesser()
    found = differences(samples, ours, {"other": theirs, "same": ours, "failed": None}, "uar")
    assert found["other"][0] == pytest.approx(ours.scores["uar"] - theirs.scores["uar"])
    assert found["other"][0] != 0
    gain, (low, high) = found["same"]
    assert (gain, low) == (0, -high)
    assert 0 < high < np.ptp(found["other"][1]) / 2
    assert "failed" not in found


@pytest.mark.parametrize(
    ("best", "other", "like_for_like", "verdict"),
    [
        ([0.01, 0.09], [0.1, 0.3], True, "Fusion helped"),
        ([0.01, 0.09], [0.1, 0.3], False, "Fusion, or else the choice of learners, helped"),
        ([0.01, 0.09], [-0.1, 0.5], True, "These data cannot tell"),
        ([0.0, 0.1], [0.1, 0.3], True, "These data cannot tell"),
        (None, None, True, "These data cannot tell"),
        ([-0.2, -0.01], [0.1, 0.3], True, "Fusion did not help"),
    ],
)
def test_fusion_helped_only_if_every_interval_says_so(best, other, like_for_like, verdict):
    result = SimpleNamespace(
        comparisons=[
            Comparison("", None, "face", 0.2, other),
            Comparison("", None, "voice", 0.05, best),
        ],
        has_unimodal_comparison=like_for_like,
        metric_label="UAR",
        group_noun="speaker",
        plan=SimpleNamespace(experiment=SimpleNamespace(target_settings=ClassSettings())),
    )
    assert fusion_verdict(result).startswith(verdict)
    assert "modality, voice," in fusion_verdict(result)


def test_an_extractions_time_is_that_of_its_shards_old_and_new(tmp_path):
    store, what = Store(str(tmp_path)), delayed(assemble)()
    store.save("x/old", 0, {"seconds": 40, "flow_run": "earlier"})
    store.save("x/new", 0, {"seconds": 2, "flow_run": "this"})
    store.save(what.key, 0, {"seconds": 1, "flow_run": "this", "needs": ["x/old", "x/new"]})
    stage = Stage(
        what, "Extract", Phase.EXTRACT, None, 0, (), (), None, Extraction(what, [], [], [])
    )
    assert work.step_times(store, [stage], {what.key}, "this") == [("Extract", 1, 0, 3, 40, False)]


def test_the_time_of_very_many_stages_is_marked_as_an_estimate(tmp_path):
    store, n_stages = Store(str(tmp_path)), 2 * work.MAX_RECORDS_READ + 1
    calls = [delayed(choose_cell)(n_folds=n) for n in range(n_stages)]
    for each in calls:
        store.save(each.key, 0, {"seconds": 2, "flow_run": "earlier"})
    stages = [Stage(each, "Score cells", Phase.SCORE, None, 0, (), ()) for each in calls]
    (found,) = work.step_times(store, stages, set(), "this")
    assert (found.seconds_earlier, found.estimated) == (pytest.approx(2 * n_stages), True)
