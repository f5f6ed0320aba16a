"""Mid-level fusion: a network with an encoder for each modality, and a shared head."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from paretofuse.learners.base import Learner
from paretofuse.values import Floats, Ints, Profiles
from paretofuse.values.arrays import offsets_of


@dataclass(eq=False, repr=False)
class MidLevelNetwork(Learner):
    """A network for mid-level fusion, with an encoder for each modality and a shared head.

    X holds the modalities side by side, and `blocks` gives their widths. The head has a hidden
    layer, so it can learn what only two modalities together reveal.
    """

    blocks: Sequence[int] | None = None
    hidden: int = 32
    head: int = 32
    epochs: int = 100
    rate: float = 0.01
    random_state: int = 0

    def learn(self, x: Floats, y: Ints, n_classes: int) -> None:
        import torch  # predicting needs none

        from paretofuse.device import device, our_kernels

        widths = [width for width in self.blocks or [x.shape[1]] if width]
        if sum(widths) != x.shape[1]:
            raise ValueError(f"blocks sum to {sum(widths)}, but X has {x.shape[1]} features.")
        self.bounds_ = offsets_of(widths)
        shapes = [(width, self.hidden) for width in widths]
        shapes += [(len(widths) * self.hidden, self.head), (self.head, n_classes)]
        rng = np.random.default_rng(self.random_state)
        starts = [rng.uniform(-1, 1, (a + 1, b)) * (6 / (a + b)) ** 0.5 for a, b in shapes]
        inputs, *layers = (
            torch.tensor(array, dtype=torch.float32, device=device()) for array in (x, *starts)
        )
        labels = torch.tensor(y, device=device())
        optimiser = torch.optim.Adam([layer.requires_grad_() for layer in layers], self.rate)
        with our_kernels():
            for _ in range(self.epochs):
                optimiser.zero_grad()
                logits = self._logits(inputs, layers, torch.hstack)
                torch.nn.functional.cross_entropy(logits, labels).backward()
                optimiser.step()
        self.layers_ = [layer.detach().cpu().numpy() for layer in layers]

    def respond(self, x: Floats) -> Profiles:
        logits = self._logits(np.asarray(x, float), self.layers_, np.hstack)
        return Profiles.of(softmax(logits, axis=1)[None])

    def _logits(self, x: Any, layers: list[Any], join: Callable[[list[Any]], Any]) -> Any:
        """Run the network on arrays or tensors. A layer is (inputs + 1, outputs), biases last."""

        def through(layer: Any, inputs: Any) -> Any:
            return inputs @ layer[:-1] + layer[-1]

        *encoders, shared, output = layers
        spans = zip(encoders, self.bounds_, self.bounds_[1:], strict=False)
        codes = join([through(encoder, x[:, start:end]) for encoder, start, end in spans])
        return through(output, through(shared, codes.clip(min=0)).clip(min=0))
