"""The forward pass, in the precision and with the kernels that suit the hardware. Every call here blocks."""

import copy
from collections.abc import Sequence
from functools import lru_cache

import torch
from transformers import Cache, DynamicCache, DynamicLayer

from demur.models.embedded import budget, onednn, weights

Tokens = Sequence[int]

_CACHED_PREFIXES = 8
_CONTEXT_IF_UNSTATED = 2048
_SHARPENED_LOGITS = 64


class Network:
    """`step_tokens` is how many tokens keep the hardware busy. More at once would only make others wait."""

    def __init__(self, name: str, precision: torch.dtype | None = None) -> None:
        self.device, fastest = hardware()
        self.precision = precision or fastest
        self._model = weights.load(name, self.precision).eval()
        self._model.to(self.device)
        if self.device == "cpu" and onednn.supports(self.precision):
            onednn.take_over(self._model)
        self._model.get_output_embeddings().register_forward_hook(_sharpen)
        self.step_tokens = 384 if self.device == "cpu" else 2048
        config = self._model.config.get_text_config()
        self.context_length: int = getattr(config, "max_position_embeddings", _CONTEXT_IF_UNSTATED)
        self._prefix = lru_cache(_CACHED_PREFIXES)(self._read_prefix)
        # A mask keeps sequences apart only where every layer is plain attention: not recurrent, not windowed.
        plain = all(type(layer) is DynamicLayer for layer in self._prefix(()).layers)
        self._obeys_masks = plain and self._model.is_backend_compatible()

    @torch.inference_mode()
    def start(self, prefix: tuple[int, ...], tokens: int = 0) -> Cache:
        """The state after the prefix, for one sequence to continue from. `tokens` is how long that may become."""
        state = copy.deepcopy(self._prefix(prefix))
        if budget.is_compacted(tokens, self.precision):
            state.layers = [
                budget.CompactLayer.of(each) if type(each) is DynamicLayer else each for each in state.layers
            ]
        return state

    def advance(self, state: Cache, ids: Tokens) -> torch.Tensor:
        """Read more tokens, and give the next token's log-probabilities."""
        return self._forward(ids, cache=state, logits_to_keep=1)[0]

    def finish(self, prefix: tuple[int, ...], endings: Sequence[Tokens]) -> list[torch.Tensor]:
        """The log-probabilities after each of several endings of one prefix.

        They are laid end to end in one row, so that there is no padding and one copy of the prefix serves all.
        """
        if len(endings) == 1 or not self._obeys_masks:
            return [self.advance(self.start(prefix), ending) for ending in endings]
        lengths = torch.tensor([len(ending) for ending in endings], device=self.device)
        owner = torch.repeat_interleave(lengths)
        places = torch.cat([torch.arange(len(ending), device=self.device) for ending in endings])
        hidden = (owner[:, None] != owner) | (places[:, None] < places)
        mask = torch.nn.functional.pad(hidden.to(self.precision) * torch.finfo(self.precision).min, (len(prefix), 0))
        return self._forward(
            [token for ending in endings for token in ending],
            cache=self.start(prefix),
            attention_mask=mask[None, None],
            position_ids=len(prefix) + places[None],
            logits_to_keep=lengths.cumsum(0) - 1,
        )

    @torch.inference_mode()
    def _forward(self, ids: Tokens, **arguments: object) -> list[torch.Tensor]:
        logits = self._model(torch.tensor([ids], device=self.device), **arguments).logits[0]
        return list(logits.log_softmax(-1).cpu())

    def _read_prefix(self, prefix: tuple[int, ...]) -> Cache:
        state = DynamicCache(config=self._model.config)
        if prefix:
            self.advance(state, prefix)
        return state


def _sharpen(layer: torch.nn.Linear, inputs: tuple[torch.Tensor], logits: torch.Tensor) -> torch.Tensor:
    """Work out the largest logits again in fp32. In bf16 they move in steps of 0.125, which shows in a probability."""
    top = logits.topk(_SHARPENED_LOGITS).indices
    exact = torch.linalg.vecdot(layer.weight[top].float(), inputs[0].float().unsqueeze(-2))
    return logits.float().scatter(-1, top, exact if layer.bias is None else exact + layer.bias[top])


def hardware() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    if torch.backends.mps.is_available():
        return "mps", torch.float16
    # Without these instructions bf16 is emulated, and slower than fp32.
    features = torch.cpu.get_capabilities()
    return "cpu", torch.bfloat16 if features.get("avx512_bf16") or features.get("amx_bf16") else torch.float32
