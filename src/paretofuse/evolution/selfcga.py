"""SelfCGA (Semenkin and Semenkina 2012): operators that breed good children are drawn more.

A `Crossover` takes a number of bits, and returns which parent each bit comes from.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from paretofuse.evolution.operators import by_rank, choose_parents, roulette, tournament
from paretofuse.values import Bools, Floats, Ints

Crossover = Callable[[int, Generator], Ints]

LEARNING_RATE, MIN_PROBABILITY, INITIAL_CLONING = 2, 0.05, 0.1


def _cuts(count: int) -> Crossover:
    def donors(n_bits: int, rng: Generator) -> Ints:
        cuts = rng.choice(np.arange(1, n_bits), min(count, n_bits - 1), replace=False)
        return np.searchsorted(np.sort(cuts), np.arange(n_bits), side="right") % 2

    return donors


def _uniform(parents: int) -> Crossover:
    return lambda n_bits, rng: rng.integers(parents, size=n_bits)


SELECTIONS = [roulette, by_rank, tournament(3), tournament(5), tournament(7)]
CROSSOVERS = [_cuts(0), _cuts(1), _cuts(2), _uniform(2), _uniform(7)]
MUTATIONS = [1 / 3, 1, 3]  # bits flipped in a child, on average


class OperatorMix:
    """A probability for each selection, each crossover and each mutation rate."""

    def __init__(self) -> None:
        crossing = np.full(len(CROSSOVERS) - 1, (1 - INITIAL_CLONING) / (len(CROSSOVERS) - 1))
        self.probabilities: dict[str, Floats] = {
            "selection": np.full(len(SELECTIONS), 1 / len(SELECTIONS)),
            "crossover": np.append(INITIAL_CLONING, crossing),
            "mutation": np.full(len(MUTATIONS), 1 / len(MUTATIONS)),
        }
        self._drawn: dict[str, Ints] = {}

    def breed(self, genomes: Bools, costs: Floats, count: int, rng: Generator) -> Bools:
        """Return `count` children, each bred with its own draw of the three operators."""
        self._drawn = {
            name: rng.choice(len(p), count, p=p) for name, p in self.probabilities.items()
        }
        n_bits, children = genomes.shape[1], []
        for selection, crossover, mutation in zip(*self._drawn.values(), strict=True):
            donors = CROSSOVERS[crossover](n_bits, rng)
            parents = choose_parents(costs, donors.max() + 1, SELECTIONS[selection], rng)
            flips = rng.random(n_bits) < min(0.5, MUTATIONS[mutation] / n_bits)
            children.append(genomes[parents[donors], np.arange(n_bits)] ^ flips)
        return np.array(children)

    def learn(self, child_costs: Ints, generations: int) -> None:
        """Reward, in each group, the operator whose last children had the lowest mean cost."""
        for name, drawn in self._drawn.items():
            winner = min(np.unique(drawn), key=lambda used: child_costs[drawn == used].mean())
            self.probabilities[name] = reward(self.probabilities[name], winner, generations)


def reward(probabilities: Floats, winner: int, generations: int) -> Floats:
    """Return the probabilities after a step towards the winner. None falls to zero."""
    step = LEARNING_RATE / generations
    moved = (
        probabilities - step / len(probabilities) + step * (np.arange(len(probabilities)) == winner)
    )
    clipped = moved.clip(MIN_PROBABILITY, 1)
    return clipped / clipped.sum()
