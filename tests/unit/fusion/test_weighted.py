"""The weighted product, on members whose true likelihoods are known."""

import numpy as np
import pytest
from scipy.special import softmax

from paretofuse.evaluation.scores import calibration_error, pooled_by_unit
from paretofuse.fusion.weighted import WeightedProduct
from paretofuse.values import Profiles


def witness(rng, y, n_classes, skill=1.0):
    """The exact posterior, for equally frequent classes, of one noisy look at y."""
    return softmax(
        skill * (skill * np.eye(n_classes)[y] + rng.normal(size=(len(y), n_classes))), axis=1
    )


def whole_ensemble(rule):
    return rule.weights_[rule.subsets_.all(axis=1)][0]


def test_independent_members_count_fully_copies_share_and_noise_is_shut_out(rng):
    y = np.arange(6000) % 3
    one, other, noise = (
        witness(rng, y, 3),
        witness(rng, y, 3),
        witness(rng, rng.permutation(y), 3, 2),
    )
    rule = WeightedProduct().fit(Profiles.of(np.array([one, other, other, noise])), y)
    np.testing.assert_allclose(whole_ensemble(rule), [1, 0.5, 0.5, 0], atol=0.06)

    absent = np.full_like(one, np.nan)
    without_copy = rule.fuse(Profiles.of(np.array([one, other, absent, noise])))
    np.testing.assert_allclose(
        without_copy.proba[0], softmax(np.log(one * other), axis=1), atol=0.05
    )


def test_an_overconfident_member_is_calibrated(rng):
    y = np.arange(6000) % 3
    profiles = Profiles.of(softmax(3 * np.log(witness(rng, y, 3)), axis=1)[None])
    fused = WeightedProduct().fit(profiles, y).fuse(profiles)
    assert (
        calibration_error(y, fused.proba[0]) < 0.02 < 0.15 < calibration_error(y, profiles.proba[0])
    )


@pytest.mark.parametrize(("metric", "found"), [("uar", (0.8, 0.9)), ("accuracy", (0.25, 0.5))])
def test_the_metric_sets_the_threshold_and_leaves_the_probabilities(rng, metric, found):
    y = (np.arange(8000) % 20 == 0).astype(int)
    biased = softmax(np.log(witness(rng, y, 2, 1.4)) + np.array([2, 0]), axis=1)
    rule = WeightedProduct(metric).fit(Profiles.of(biased[None]), y)
    fused = rule.fuse(Profiles.of(biased[None]))
    assert found[0] < fused.votes[0, y == 1].mean() < found[1]
    assert fused.proba[0, :, 1].mean() == pytest.approx(0.05, abs=0.01)
    np.testing.assert_array_equal(rule.predict(biased[:, None]), fused.votes[0])
    np.testing.assert_array_equal(pooled_by_unit(fused, np.arange(8000))[0].votes, fused.votes)
