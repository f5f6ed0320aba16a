"""The third phase of an RBF network's training."""

import numpy as np
import torch

from paretofuse.device import device, our_kernels
from paretofuse.values import Floats

Parameters = tuple[Floats, Floats, Floats]  # centres, widths, and weights with the bias last


@our_kernels()
def tune(x: Floats, targets: Floats, start: Parameters, epochs: int, rate: float) -> Parameters:
    """Full-batch Adam on the squared error. The best step is kept, so the error never rises."""
    inputs, wanted = (torch.tensor(array, device=device()) for array in (x, targets))
    tuned = [
        torch.tensor(array, device=device(), requires_grad=True)
        for array in (start[0], np.log(start[1]), start[2])  # logs keep the widths positive
    ]
    centres, log_widths, weights = tuned
    optimiser = torch.optim.Adam(tuned, rate)
    norms, lowest, best = inputs.square().sum(dim=1, keepdim=True), np.inf, start
    for _ in range(epochs + 1):
        distances = (norms + centres.square().sum(dim=1) - 2 * inputs @ centres.T).clamp(min=0)
        hidden = torch.exp(-distances / (2 * torch.exp(2 * log_widths)))
        loss = (hidden @ weights[:-1] + weights[-1] - wanted).square().mean()
        if loss.item() < lowest:
            now = [tensor.detach().cpu().numpy().copy() for tensor in tuned]
            lowest, best = loss.item(), (now[0], np.exp(now[1]), now[2])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return best
