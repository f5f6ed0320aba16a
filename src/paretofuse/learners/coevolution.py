"""The genetic stage of hybrid training: cooperative co-evolution of a network's layers.

Each layer has a sub-population of weight vectors. A vector is scored in the context of the other
layers' best, on one fixed batch. The layers below do not change meanwhile, so their output is
computed once.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector

TOURNAMENT = 3
PIXELS_PER_PASS = 80_000  # so that a pass's activations stay in a CPU's cache


@dataclass(frozen=True)
class Coevolution:
    population: int
    mutation_rate: float  # the chance that a gene gets noise
    mutation_scale: float  # that noise, in deviations of the layer's initial weights
    random: torch.Generator

    @torch.no_grad()
    def run(self, network: nn.Sequential, x: Tensor, y: Tensor, generations: int) -> list[float]:
        """Leave the best weights in the network, and return the loss after each generation."""
        # A sub-population's first member is always its layer's current weights.
        populations = [
            torch.stack(
                [_weights(block), *(self._fresh(block) for _ in range(self.population - 1))]
            )
            for block in network
        ]
        per_pass = len(x) if x.is_cuda else max(1, PIXELS_PER_PASS // x[0].numel())
        best, history = _loss(network, list(x.split(per_pass)), y), []
        for _ in range(generations):
            below = list(x.split(per_pass))
            for depth, block in enumerate(network):
                losses = [best]
                for vector in populations[depth][1:]:
                    load(block, vector)
                    losses.append(_loss(network[depth:], below, y))
                best = min(losses)
                load(block, populations[depth][losses.index(best)])
                populations[depth] = self._breed(block, populations[depth], torch.tensor(losses))
                below = [block(part) for part in below]
            history.append(best)
        return history

    def _breed(self, block: nn.Module, vectors: Tensor, losses: Tensor) -> Tensor:
        """The best, one fresh vector for diversity, and children for the other places."""
        shape = (self.population - 2, vectors.shape[1])
        rivals = torch.randint(len(vectors), (2, shape[0], TOURNAMENT), generator=self.random)
        mothers, fathers = vectors[rivals.gather(2, losses[rivals].argmin(2, keepdim=True))[..., 0]]
        children = torch.where(torch.rand(shape, generator=self.random) < 0.5, mothers, fathers)
        deviation = self.mutation_scale * _bound(block) / 3**0.5
        noise = deviation * torch.randn(shape, generator=self.random)
        children += noise * (torch.rand(shape, generator=self.random) < self.mutation_rate)
        return torch.vstack([_weights(block), self._fresh(block), children])

    def _fresh(self, block: nn.Module) -> Tensor:
        return random_weights(block, self.random)


def random_weights(block: nn.Module, random: torch.Generator) -> Tensor:
    """A block's weights and biases as one vector, drawn as torch draws them."""
    size = sum(part.numel() for part in block.parameters())
    return torch.empty(size).uniform_(-_bound(block), _bound(block), generator=random)


@torch.no_grad()
def load(block: nn.Module, vector: Tensor) -> None:
    weight, bias = block.parameters()
    weight.copy_(vector[: weight.numel()].view(weight.shape))
    bias.copy_(vector[weight.numel() :])


def _weights(block: nn.Module) -> Tensor:
    return parameters_to_vector(part.contiguous() for part in block.parameters()).cpu()


def _bound(block: nn.Module) -> float:
    return next(block.parameters())[0].numel() ** -0.5


def _loss(network: nn.Module, passes: list[Tensor], y: Tensor) -> float:
    return nn.functional.cross_entropy(torch.cat([network(part) for part in passes]), y).item()
