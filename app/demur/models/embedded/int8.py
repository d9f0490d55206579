"""Linear layers in 8-bit integers, which an x86 processor multiplies about twice as fast as fp32.

PyTorch's own dynamic quantisation does not serve. It takes one scale for a whole batch, so a result depends on its
batch mates, and DeBERTa has a few weights so large that the rest of their rows round to nothing. Here each token has
a scale of its own, and the columns that hold such weights stay in fp32.
"""

import torch
from torch import Tensor

# AVX2 adds two products in 16 bits. With inputs up to 255, larger weights would overflow.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 255
_EXACT_SHARE = 0.01
_TINY = 1e-12
# oneDNN compiles and keeps a kernel for each shape that it meets. Rounding the rows up keeps those few.
_ROW_MULTIPLE = 16


def is_supported() -> bool:
    return bool(torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2"))


class Int8Linear:
    """Stands in for a linear layer, on inputs with one row for each token."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        weight = linear.weight.detach()
        prominence = weight.abs().div_(weight.norm(dim=1, keepdim=True).clamp(min=_TINY)).amax(0)
        self._exact_columns = prominence.topk(round(_EXACT_SHARE * linear.in_features)).indices

        rest = weight.index_fill(1, self._exact_columns, 0)
        self._scales = torch.maximum(rest.amax(1), -rest.amin(1)).clamp(min=_TINY) / _LARGEST_WEIGHT
        levels = rest.div_(self._scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._zero_points = torch.zeros(linear.out_features, dtype=torch.long)

        # One small product adds all that the integers leave out: the exact columns, each token's offset and the bias.
        row_sums = levels.sum(1) * self._scales
        self._remainder = torch.vstack([weight[:, self._exact_columns].T, row_sums, linear.bias.detach()])

    def __call__(self, inputs: Tensor) -> Tensor:
        rest = inputs.index_fill(1, self._exact_columns, 0)
        offset = rest.amin(1, keepdim=True)
        step = (rest.amax(1, keepdim=True) - offset).clamp(min=_TINY) / _LARGEST_INPUT
        # PyTorch converts to bytes much faster by way of int16.
        levels = rest.sub_(offset).div_(step).round_().to(torch.int16).to(torch.uint8)
        levels = torch.nn.functional.pad(levels, (0, 0, 0, -len(inputs) % _ROW_MULTIPLE))
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._scales, self._zero_points, None, 1.0, 0, torch.float32, "none", [], ""
        )
        left_out = torch.hstack([inputs.index_select(1, self._exact_columns), offset, torch.ones_like(offset)])
        return product[: len(inputs)].mul_(step).addmm_(left_out, self._remainder)
