"""The small network that marks wrong words from an encoder's inner states. `python -m training` makes its weights."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor


def with_their_mean(states: Tensor) -> Tensor:
    """As their first row. A hypothesis of only control characters has no tokens."""
    states = states.float()
    return torch.cat([states.sum(0, keepdim=True) / max(len(states), 1), states])


class Head(torch.nn.Module):
    """For each token: the log-odds that it is wrong and, if so, that the premise contradicts it.

    The mean of the tokens' states stands for the whole hypothesis.
    """

    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(inputs, hidden)
        self.output = torch.nn.Linear(hidden, 2)

    @classmethod
    def load(cls, file: Path) -> "Head":
        weights = load_file(file)
        hidden, inputs = weights["hidden.weight"].shape
        head = cls(inputs, hidden)
        head.load_state_dict(weights)
        return head.requires_grad_(False)

    def save(self, file: Path) -> None:
        save_file(self.state_dict(), file)

    def forward(self, states: Tensor) -> Tensor:
        log_odds: Tensor = self.output(torch.nn.functional.gelu(self.hidden(states)))
        return log_odds
