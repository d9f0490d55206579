"""Matrix products on a CPU, by oneDNN on weights that are laid out for it once.

By default PyTorch lays bf16 weights out again for every product, and gives fp32 to MKL, which runs at half the
speed on AMD processors.
"""

import torch

from demur.models.embedded.weights import page_out


class _Linear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)
        self._bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")
        return product


def supports(precision: torch.dtype) -> bool:
    """It refuses bf16 on a processor that has nothing beyond AVX2."""
    if not torch.backends.mkldnn.is_available():
        return False
    return precision != torch.bfloat16 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def take_over(model: torch.nn.Module) -> None:
    for name, child in model.named_children():
        # The output layer shares its weights with the embeddings, and a second copy would double them.
        if type(child) is torch.nn.Linear and name != "lm_head":
            setattr(model, name, _Linear(child))
            page_out(child.weight)
        else:
            take_over(child)
