"""A limit on the memory that the attention caches of sequences under way take between them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import torch
from transformers import DynamicLayer

# In half precision. For the default model that is 1.6 GB, and one full context.
BUDGET_TOKENS = 8192


def is_compacted(tokens: int, precision: torch.dtype) -> bool:
    """Whether a sequence is too long for its cache to be kept in fp32."""
    return precision == torch.float32 and 2 * tokens > BUDGET_TOKENS


def cost(tokens: int, precision: torch.dtype) -> int:
    """A model with a longer context than the budget takes such a sequence alone."""
    if precision == torch.float32 and not is_compacted(tokens, precision):
        return 2 * tokens
    return min(tokens, BUDGET_TOKENS)


class CompactLayer(DynamicLayer):
    """One layer's cache, kept in bf16 for a model that works in fp32."""

    def update(
        self, key_states: torch.Tensor, value_states: torch.Tensor, *args: object, **kwargs: object
    ) -> tuple[torch.Tensor, torch.Tensor]:
        keys, values = super().update(key_states.bfloat16(), value_states.bfloat16())
        return keys.float(), values.float()

    @classmethod
    def of(cls, layer: DynamicLayer) -> "CompactLayer":
        compact = cls()
        if layer.keys is not None and layer.values is not None:
            compact.update(layer.keys, layer.values)
        return compact


class TokenBudget:
    """First come, first served, so that short sequences can't keep a long one out for ever."""

    def __init__(self, tokens: int) -> None:
        self._free = tokens
        self._queue = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def hold(self, tokens: int) -> AsyncIterator[None]:
        async with self._queue:
            while tokens > self._free:
                self._freed.clear()
                await self._freed.wait()
            self._free -= tokens
        try:
            yield
        finally:
            self._free += tokens
            self._freed.set()
