"""A class that the members never saw costs that class and nothing else."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from paretofuse.evaluation.balance import balanced_weights
from paretofuse.fusion.catalog import RULES
from paretofuse.pipeline.folds import given_fold
from paretofuse.pipeline.fusion import fuse
from paretofuse.pipeline.member_inputs import fit_reduction
from paretofuse.pipeline.members import fit_member, out_of_fold_profiles
from paretofuse.targets.classes.target import encode_samples
from paretofuse.values import Dataset, Profiles

N_TRAIN, N_TEST = 300, 1000


def corpus(n_classes, n_train=N_TRAIN, signal=0.45):
    rng, n_samples = np.random.default_rng(0), n_train + N_TEST
    y = rng.permutation(np.arange(n_train) % n_classes)
    y = np.append(y, np.arange(N_TEST) % n_classes)
    x = rng.normal(size=(n_samples, 20)) + signal * rng.normal(size=(n_classes, 20))[y]
    return x.astype(np.float32), y


def members(x, y):
    """The stages of the `auto` recipe, with five speakers to train on and a sixth to test."""
    rows = np.arange(len(y))
    tested = rows >= len(y) - N_TEST
    groups = np.where(tested, 5, rows % 5)
    labels = [f"{label:03}" for label in y]
    fold = given_fold(encode_samples(labels, [*map(str, groups)], [*map(str, tested)]), "True", 3)
    dataset = Dataset(x, np.ones(len(y), bool), [*map(str, range(20))])
    data = {"fold": fold, "datasets": [dataset], "reductions": [fit_reduction(fold, dataset, None)]}
    data |= {"framing": None, "selection": None, "design": None, "min_score": 0}
    learners = [{"learner": name, "arguments": {}} for name in ("kernel", "logistic")]
    fitted = [fit_member(**data, **learner) for learner in learners]
    return fold, fitted, [out_of_fold_profiles(**data, **learner) for learner in learners]


@pytest.fixture(scope="module")
def ensembles():
    """By the rows that are given a fifth label. Rows 0, 5 and 10 are one speaker's."""
    x, y = corpus(4)
    strays = (), (0,), (0, 5, 10), (0, 1)
    return y[N_TRAIN:], {
        rows: members(x, np.where(np.isin(np.arange(len(y)), rows), 4, y)) for rows in strays
    }


@pytest.mark.parametrize("metric", ["uar", "accuracy"])
@pytest.mark.parametrize("strays", [(0,), (0, 5, 10), (0, 1)])
def test_stray_labels_leave_the_default_models_probabilities_alone(ensembles, strays, metric):
    truth, ensemble = ensembles

    def figures(rows):
        fused = fuse(*ensemble[rows], {"rule": "weighted", "arguments": {"metric": metric}}).test
        auc = roc_auc_score(np.eye(4)[truth], fused.proba[0, :, :4])
        return np.mean(fused.votes[0] == truth), auc, fused.proba[0].max(axis=1).mean()

    *clean, confidence = figures(())
    *found, confidence_with_strays = figures(strays)
    assert clean[0] > 0.65
    assert found == pytest.approx(clean, abs=0.02)
    assert confidence_with_strays == pytest.approx(confidence, abs=0.06)


@pytest.mark.parametrize("rule", RULES.names())
def test_under_any_rule_a_stray_label_takes_no_samples_from_the_others(ensembles, rule):
    truth, ensemble = ensembles
    votes = fuse(*ensemble[0,], {"rule": rule, "arguments": {}}).test.votes[0]
    assert np.mean(votes == 4) < 0.02
    assert np.mean(votes == truth) > 0.55


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_with_many_small_classes_the_weighted_rule_keeps_up_with_the_baseline():
    x, y = corpus(60, n_train=180, signal=1)
    fold, fitted, out_of_fold = members(x, y)
    fused, truth = (
        fuse(fold, fitted, out_of_fold, {"rule": "weighted", "arguments": {}}).test,
        y[180:],
    )
    accuracy = np.mean(fused.votes[0] == truth)
    assert accuracy > np.mean(fitted[1].test.votes[0] == truth) - 0.01
    assert fused.proba[0].max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)


@pytest.mark.parametrize("rule", ["product", "min", "average"])
def test_a_member_that_never_saw_a_class_does_not_veto_it(rule):
    proba = np.array([[[0.05, 0.05, 0.9]], [[0.6, 0.4, 0]]])
    profiles = replace(Profiles.of(proba), unseen=proba == 0)
    np.testing.assert_allclose(profiles.without_vetoes().proba[1, 0], [0.4, 4 / 15, 1 / 3])
    assert RULES.build(rule, {}).fuse(profiles).votes.tolist() == [[2]]


def test_only_classes_under_ten_samples_weigh_less_than_the_rest():
    def mass(sizes):
        labels = np.repeat(np.arange(len(sizes)), sizes)
        total = np.bincount(labels, balanced_weights(labels, len(sizes)))
        return (total / total[0]).tolist()

    assert mass([100, 40, 10, 2]) == pytest.approx([1, 1, 1, 0.2])
    assert mass([100, 3]) == pytest.approx([1, 1])
