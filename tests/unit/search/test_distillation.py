import numpy as np
import pytest
from sklearn.linear_model import Ridge

from paretofuse.evolution.catalog import ALGORITHMS
from paretofuse.learners.kernel import squash
from paretofuse.search.distillation import (
    PENALTY_PER_FEATURE,
    PENALTY_PER_SAMPLE,
    TEACHER_PENALTY,
    Distillation,
    Student,
)
from paretofuse.search.problem import solve
from tests.support import classification


@pytest.mark.parametrize("n_features", [12, 300], ids=["tall", "wide"])
def test_the_loss_is_that_of_a_ridge_student_of_a_ridge_teacher(rng, n_features):
    y = np.arange(90) % 3
    x = rng.normal(size=(90, n_features)) + np.eye(3, n_features)[y]
    mask, centred = np.arange(n_features) % 2 == 0, squash(x) - squash(x).mean(axis=0)
    teacher = Ridge(TEACHER_PENALTY * (centred**2).sum() / 90).fit(centred, np.eye(3)[y] - 1 / 3)
    taught = teacher.predict(centred)
    student = Ridge(PENALTY_PER_SAMPLE * 90 + PENALTY_PER_FEATURE * 5).fit(centred[:, mask], taught)
    left = ((taught - student.predict(centred[:, mask])) ** 2).sum() + student.alpha * (
        student.coef_**2
    ).sum()
    assert Student(x, y, 5).loss(mask) == pytest.approx(left / (taught**2).sum(), abs=1e-4)


def test_each_greedy_step_is_the_best_single_addition():
    student, mask = Student(*classification(n_features=15), 6), np.zeros(15, bool)
    for chosen in student.greedy(6):
        losses = [2 if mask[n] else student.loss(mask | (np.arange(15) == n)) for n in range(15)]
        assert chosen == np.argmin(losses)
        mask[chosen] = True


@pytest.mark.parametrize("name", ALGORITHMS.names())
def test_every_algorithm_keeps_to_the_budget_and_loses_nothing_of_the_greedy_start(name):
    x, y = classification(n_samples=300, n_features=59)
    settings = ALGORITHMS.parse({"algorithm": name, "generations": 4})
    front = solve(Distillation(x, y, max_share=0.1), settings.evolution(seed=0))
    student = Student(x, y, 5)
    assert front.costs.max() <= 5
    assert front.best.score >= 1 - student.loss(np.isin(np.arange(59), student.greedy(5))) - 1e-6
    assert front.solutions[-1, :4].sum() >= 3  # the informative ones
