"""The forward pass, in the precision and with the kernels that suit the hardware. Every call here blocks."""

import copy
from collections.abc import Sequence
from functools import lru_cache

import torch
from transformers import AutoModelForCausalLM, Cache, DynamicCache

_CACHED_PREFIXES = 8


class Network:
    def __init__(self, name: str) -> None:
        self.device, self.precision = _hardware()
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=self.precision).eval()
        self._model.to(self.device)
        if self.device == "cpu" and torch.backends.mkldnn.is_available():
            _use_onednn(self._model)
        self.context_length: int = self._model.config.get_text_config().max_position_embeddings
        self._prefix = lru_cache(_CACHED_PREFIXES)(self._read_prefix)

    @torch.inference_mode()
    def start(self, prefix: tuple[int, ...]) -> Cache:
        """The state after the prefix, for one sequence to continue from."""
        return copy.deepcopy(self._prefix(prefix))

    @torch.inference_mode()
    def advance(self, state: Cache, ids: Sequence[int]) -> torch.Tensor:
        """Read more tokens, and give the next token's log-probabilities."""
        output = self._model(torch.tensor([ids], device=self.device), cache=state, logits_to_keep=1)
        logits: torch.Tensor = output.logits[0, -1]
        return logits.float().log_softmax(-1).cpu()

    def _read_prefix(self, prefix: tuple[int, ...]) -> Cache:
        state = DynamicCache(config=self._model.config)
        if prefix:
            self.advance(state, prefix)
        return state


def _hardware() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if torch.backends.mps.is_available():
        return "mps", torch.float16
    # Without these instructions bf16 is emulated, and slower than fp32.
    features = torch.cpu.get_capabilities()
    return "cpu", torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32


class _OneDnnLinear(torch.nn.Module):
    """PyTorch's default fp32 matrix product is MKL's, which runs at half oneDNN's speed on AMD processors."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)
        self._bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        product: torch.Tensor = torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "")
        return product


def _use_onednn(model: torch.nn.Module) -> None:
    for name, child in model.named_children():
        # The output layer shares its weights with the embeddings, and a packed copy would double them.
        if type(child) is torch.nn.Linear and name != "lm_head" and child.weight.dtype == torch.float32:
            setattr(model, name, _OneDnnLinear(child))
        else:
            _use_onednn(child)
