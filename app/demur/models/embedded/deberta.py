"""DeBERTa-v3's forward pass without the work that a classifier on a CPU does not need.

Most good NLI models are of this family. transformers projects all 512 relative positions again in every layer of
every call, scores each token against all of them, and pads. This projects them once, scores only the distances that
occur, lays the sequences end to end, and finishes the last layer only for the one token that the classifier reads.
The weights are those that transformers loaded, and the results are the same.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear
from torch.nn.functional import pad

from demur.models.embedded.heap import release_freed_memory

Projection = Callable[[Tensor], Tensor]
Vocabulary = Callable[[Sequence[int]], Tensor]  # the embedding of each token

# It knows only the distances between tokens, so it can read on past the 512 that it was trained on.
MAX_TOKENS = 1024
VOCABULARY = "deberta.embeddings.word_embeddings.weight"
# In half precision, oneDNN compiles and keeps a kernel for each shape that it meets.
# Rounding the lengths up keeps those few.
_LENGTH_MULTIPLE = 16
# So many stay in the processor's cache.
_SCORES_AT_ONCE = 200_000
# Neighbours need nearly the same distances, which are little more than half of all.
_TOKENS_TO_A_BLOCK = 64


def suits(config: Any) -> bool:
    """Whether a model is built as DeBERTa-v3 is. The same class of transformers covers other variants too."""
    return bool(
        config.model_type == "deberta-v2"
        and getattr(config, "relative_attention", False)
        and getattr(config, "share_att_key", False)
        and set(config.pos_att_type or ()) == {"c2p", "p2c"}
        and not getattr(config, "conv_kernel_size", 0)
        and not config.type_vocab_size
    )


class LeanDeberta:
    """`speed_up` is given each large linear layer, and returns what is to stand in for it. Attention is worked out in
    the precision `attention`, and all else in fp32.

    The model is taken apart. It may be in half precision, as it was stored. The layers are converted one at a time, so
    that loading needs little more memory than running.
    """

    @torch.inference_mode()
    def __init__(
        self, model: Any, vocabulary: Vocabulary, speed_up: Callable[[Linear], Projection], attention: torch.dtype
    ) -> None:
        encoder = model.deberta.encoder
        layers, encoder.layer = encoder.layer, None
        positions = encoder.float().get_rel_embedding()
        self._layers: list[_Layer] = []
        while layers:
            self._layers.append(_Layer(layers.pop(0).float(), positions, speed_up, attention))
            release_freed_memory()
        embeddings = model.deberta.embeddings
        self._vocabulary, embeddings.word_embeddings = vocabulary, None
        self._embeddings = embeddings.float()
        self._pooler = model.pooler.float()
        self._classifier = model.classifier.float()
        between = encoder.get_rel_pos(torch.empty(max(model.config.max_position_embeddings, MAX_TOKENS), 1))[0]
        distances = torch.cat([between[0, 1:].flip(0), between[:, 0]])
        # For each distance from the most negative up, the row of `positions` that stands for it.
        self._position_rows = (distances + len(positions) // 2).clamp(0, len(positions) - 1)

    @torch.inference_mode()
    def forward(
        self, batch: Sequence[Mapping[str, Sequence[int]]], layers: Sequence[int]
    ) -> tuple[Tensor, Sequence[Tensor]]:
        """The logits, and each sequence's states after those layers, side by side. The last layer has none."""
        sequences = [encoded["input_ids"] for encoded in batch]
        lengths = [len(sequence) for sequence in sequences]
        rows = self._rows_within(_rounded_up(max(lengths)))
        hidden = torch.cat([self._embed(sequence) for sequence in sequences])
        states = {0: hidden}
        for number, layer in enumerate(self._layers[:-1], 1):
            hidden = layer.feed_forward(hidden, layer.attend(hidden, lengths, rows))
            if number in layers:
                states[number] = hidden
        last, starts = self._layers[-1], [0, *accumulate(lengths[:-1])]
        firsts = last.feed_forward(hidden[starts], last.attend_from_the_firsts(hidden, lengths, rows))
        logits = torch.cat([self._classifier(self._pooler(first[None, None])) for first in firsts])
        return logits, torch.cat([states[each] for each in layers], -1).split(lengths)

    def _rows_within(self, length: int) -> Tensor:
        """Those of the distances that occur in a sequence so long."""
        middle = len(self._position_rows) // 2
        return self._position_rows[middle - length + 1 : middle + length]

    def _embed(self, sequence: Sequence[int]) -> Tensor:
        words = self._vocabulary(sequence)[None].float()
        embedded: Tensor = self._embeddings(inputs_embeds=words)[0]
        return embedded


class _Layer:
    """`hidden` holds the tokens of all sequences end to end."""

    def __init__(
        self, layer: Any, positions: Tensor, speed_up: Callable[[Linear], Projection], precision: torch.dtype
    ) -> None:
        attention = layer.attention.self
        self._heads: int = attention.num_attention_heads
        # A score is a sum of three products: content with content, content with position, position with content.
        self._scale: float = (3 * attention.attention_head_size) ** -0.5
        self._position_queries = self._by_head(attention.query_proj(positions)).to(precision).contiguous()
        self._position_keys = self._by_head(attention.key_proj(positions)).to(precision).contiguous()
        self._query_key_value = speed_up(_side_by_side(attention.query_proj, attention.key_proj, attention.value_proj))
        self._merge_heads = speed_up(layer.attention.output.dense)
        self._attention_norm = layer.attention.output.LayerNorm
        self._widen = speed_up(layer.intermediate.dense)
        self._activation = layer.intermediate.intermediate_act_fn
        self._narrow = speed_up(layer.output.dense)
        self._output_norm = layer.output.LayerNorm

    def attend(self, hidden: Tensor, lengths: Sequence[int], rows: Tensor) -> Tensor:
        positions = self._position_queries.index_select(1, rows), self._position_keys.index_select(1, rows.flip(0))
        projected = self._query_key_value(hidden).to(self._position_keys.dtype).split(lengths)
        return torch.cat([self._attend_within(sequence, *positions) for sequence in projected]).float()

    def attend_from_the_firsts(self, hidden: Tensor, lengths: Sequence[int], rows: Tensor) -> Tensor:
        from_the_first = rows.flip(0)[len(rows) // 2 :]
        projected = self._query_key_value(hidden).split(lengths)
        return torch.cat([self._attend_from_the_first(each, from_the_first[: len(each)]) for each in projected])

    def feed_forward(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = self._attention_norm(hidden + self._merge_heads(attended))
        output: Tensor = self._output_norm(hidden + self._narrow(self._activation(self._widen(hidden))))
        return output

    def _attend_within(self, projected: Tensor, *positions: Tensor) -> Tensor:
        length = len(projected)
        if projected.dtype != torch.float32:
            projected = pad(projected, (0, 0, 0, _rounded_up(length) - length))
        inputs = (*map(self._by_head, projected.chunk(3, dim=-1)), *positions)
        heads_at_once = max(_SCORES_AT_ONCE // len(projected) ** 2, 1)
        attended = []
        for queries, keys, values, position_queries, position_keys in zip(
            *(each.split(heads_at_once) for each in inputs), strict=True
        ):
            scores = _by_distance(queries, position_keys)
            scores += _by_distance(keys, position_queries).mT
            scores.baddbmm_(queries, keys.mT, beta=self._scale, alpha=self._scale)
            scores[..., length:] = -torch.inf
            attended.append((scores.softmax(-1) @ values).transpose(0, 1))
        return torch.cat(attended, dim=1)[:length].flatten(1)

    def _attend_from_the_first(self, projected: Tensor, rows: Tensor) -> Tensor:
        queries, keys, values = map(self._by_head, projected.chunk(3, dim=-1))
        products = queries[:, :1] * (keys + self._position_keys[:, rows]) + keys * self._position_queries[:, rows]
        weights = (self._scale * products.sum(-1)).softmax(-1)
        return (weights[:, None] @ values).transpose(0, 1).flatten(1)

    def _by_head(self, tokens: Tensor) -> Tensor:
        return torch.unflatten(tokens, -1, (self._heads, -1)).transpose(0, 1)


def _rounded_up(length: int) -> int:
    return length + -length % _LENGTH_MULTIPLE


def _by_distance(tokens: Tensor, positions: Tensor) -> Tensor:
    """Each token's score with its distance from every token. `positions` are by distance, with 0 in their middle."""
    heads, length, _ = tokens.shape
    blocks, first = [], positions.shape[1] // 2 + 1
    for block in tokens.split(_TOKENS_TO_A_BLOCK, dim=1):
        lines = block.shape[1]
        first, distances = first - lines, length + lines - 1
        scores = block @ positions[:, first : first + distances].mT
        # Each line starts one column sooner than the line above it.
        blocks.append(scores.as_strided((heads, lines, length), (lines * distances, distances - 1, 1), lines - 1))
    return torch.cat(blocks, dim=1)


def _side_by_side(*layers: Linear) -> Linear:
    """One layer that gives the outputs of several, so that their shared input is read once."""
    joined = Linear(layers[0].in_features, sum(layer.out_features for layer in layers), device="meta")
    joined.weight = torch.nn.Parameter(torch.cat([layer.weight for layer in layers]), requires_grad=False)
    joined.bias = torch.nn.Parameter(torch.cat([layer.bias for layer in layers]), requires_grad=False)
    return joined
