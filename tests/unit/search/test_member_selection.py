"""Choosing members."""

from itertools import product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from paretofuse.evaluation.folds import inner_splits
from paretofuse.pipeline.fusion import CrossFitScorer, Scheme, select_members
from paretofuse.values import Fold, Profiles, Split

PRODUCT = {"rule": "product", "arguments": {}}


def members(rng, skills, n_samples=90):
    """A fold, and out-of-fold profiles of these skills. A negative one misleads."""
    rows = np.arange(n_samples)
    inner = inner_splits(rows, rows % 3, rows // 15, 3)
    fold = Fold("1", 3, rows % 3, rows // 15, Split(rows, rows[:0]), inner)
    truth = np.eye(3)[fold.labels[fold.held_out]]
    scores = [np.exp(skill * truth + rng.normal(size=truth.shape)) for skill in skills]
    return fold, [Profiles.of((each / each.sum(1, keepdims=True))[None]) for each in scores]


@settings(max_examples=20)
@given(st.lists(st.floats(-1, 2), min_size=1, max_size=5), st.integers(0, 99))
def test_the_choice_is_the_best_of_all_subsets_and_then_the_smallest(skills, seed):
    fold, profiles = members(np.random.default_rng(seed), skills)
    proba, truth = np.concatenate([p.proba for p in profiles]), fold.labels[fold.held_out]
    best = max(
        ((proba[list(mask)].prod(axis=0).argmax(axis=1) == truth).mean(), -sum(mask))
        for mask in product([False, True], repeat=len(skills))
        if any(mask)
    )
    front = select_members(fold, profiles, "accuracy", "sample", PRODUCT, None)
    assert (front.best.score, -front.best.cost) == best
    assert (np.diff([front.costs, front.scores]) > 0).all()


def test_among_many_members_evolution_finds_the_helpful_ones(rng):
    fold, profiles = members(rng, [1] * 4 + [-1] * 16, n_samples=300)
    search = {"algorithm": "nsga2", "arguments": {"population": 30}, "generations": 25, "seed": 0}
    front = select_members(fold, profiles, "uar", "sample", PRODUCT, search)
    assert np.flatnonzero(front.chosen).tolist() == [0, 1, 2, 3]
    assert len(front.history) == 25


def test_a_choice_among_useless_members_looks_good_only_where_it_was_made():
    own, cross_fitted = [], []
    for seed in range(6):
        fold, profiles = members(np.random.default_rng(seed), [0] * 8)
        front = select_members(fold, profiles, "accuracy", "sample", PRODUCT, None)
        scorer = CrossFitScorer(fold, profiles, "sample", Scheme(**PRODUCT))
        own.append(front.best.score)
        cross_fitted.append((scorer.votes(front.inner_choices) == scorer.truth).mean())
    assert np.mean(cross_fitted) < 0.38 < 0.42 < np.mean(own)


def test_a_trained_rule_keeps_the_member_that_it_can_correct(rng):
    fold, profiles = members(rng, [0.5, -6, 0.5])
    scheme = {"rule": "pseudo-inverse", "arguments": {}}
    assert select_members(fold, profiles, "uar", "sample", scheme, None).solutions[0, 1]
    assert not select_members(fold, profiles, "uar", "sample", PRODUCT, None).solutions[:, 1].any()
