"""DeBERTa-v3's forward pass without the work that a classifier on a CPU does not need.

Most good NLI models are of this family. transformers projects all 512 relative positions again in every layer of
every call, scores each token against all of them, and pads. This projects them once, scores only the distances that
occur, lays the sequences end to end, and works out the last layer for the one token that the classifier reads.
The weights are those that transformers loaded, and the results are the same.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn import Linear

from demur.models.embedded.heap import release_freed_memory

Projection = Callable[[Tensor], Tensor]

# It knows only the distances between tokens, so it can read on past the 512 that it was trained on.
MAX_TOKENS = 1024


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
    """`speed_up` is given each large linear layer, and returns what is to stand in for it.

    The model is taken apart. It may be in half precision, as it was stored. The work is done in fp32, but the layers
    are converted one at a time and the vocabulary never is, so that loading needs little more memory than running.
    """

    @torch.inference_mode()
    def __init__(self, model: Any, speed_up: Callable[[Linear], Projection]) -> None:
        encoder = model.deberta.encoder
        layers, encoder.layer = encoder.layer, None
        positions = encoder.float().get_rel_embedding()
        self._layers: list[_Layer] = []
        while layers:
            self._layers.append(_Layer(layers.pop(0).float(), positions, speed_up))
            release_freed_memory()
        embeddings = model.deberta.embeddings
        self._vocabulary, embeddings.word_embeddings = embeddings.word_embeddings, None
        self._embeddings = embeddings.float()
        self._pooler = model.pooler.float()
        self._classifier = model.classifier.float()
        # At [i, j], the row of `positions` that stands for the distance from token i to token j.
        distances = encoder.get_rel_pos(torch.empty(max(model.config.max_position_embeddings, MAX_TOKENS), 1))[0]
        self._position_rows = (distances + len(positions) // 2).clamp(0, len(positions) - 1)

    @torch.inference_mode()
    def forward(
        self, batch: Sequence[Mapping[str, Sequence[int]]], layers: Sequence[int]
    ) -> tuple[Tensor, Sequence[Tensor]]:
        """The logits, and each sequence's states after those layers, side by side. The last layer has none."""
        sequences = [encoded["input_ids"] for encoded in batch]
        lengths = [len(sequence) for sequence in sequences]
        rows = [self._position_rows[:length, :length] for length in lengths]
        hidden = torch.cat([self._embed(sequence) for sequence in sequences])
        states = [hidden]
        for layer in self._layers[:-1]:
            states.append(layer.for_all_tokens(states[-1], rows))
        firsts = self._layers[-1].for_first_tokens(states[-1], rows)
        logits = torch.cat([self._classifier(self._pooler(first[None, None])) for first in firsts])
        return logits, torch.cat([states[each] for each in layers], -1).split(lengths)

    def _embed(self, sequence: Sequence[int]) -> Tensor:
        words = self._vocabulary(torch.tensor([sequence])).float()
        embedded: Tensor = self._embeddings(inputs_embeds=words)[0]
        return embedded


class _Layer:
    """`hidden` holds the tokens of all sequences end to end, and `rows` each sequence's table of positions."""

    def __init__(self, layer: Any, positions: Tensor, speed_up: Callable[[Linear], Projection]) -> None:
        attention = layer.attention.self
        self._heads: int = attention.num_attention_heads
        # A score is a sum of three products: content with content, content with position, position with content.
        self._scale: float = (3 * attention.attention_head_size) ** -0.5
        self._position_queries = self._by_head(attention.query_proj(positions)).contiguous()
        self._position_keys = self._by_head(attention.key_proj(positions)).contiguous()
        self._query_key_value = speed_up(_side_by_side(attention.query_proj, attention.key_proj, attention.value_proj))
        self._merge_heads = speed_up(layer.attention.output.dense)
        self._attention_norm = layer.attention.output.LayerNorm
        self._widen = speed_up(layer.intermediate.dense)
        self._activation = layer.intermediate.intermediate_act_fn
        self._narrow = speed_up(layer.output.dense)
        self._output_norm = layer.output.LayerNorm

    def for_all_tokens(self, hidden: Tensor, rows: Sequence[Tensor]) -> Tensor:
        return self._feed_forward(hidden, self._attend(hidden, rows))

    def for_first_tokens(self, hidden: Tensor, rows: Sequence[Tensor]) -> Tensor:
        starts = [0, *accumulate(len(each) for each in rows[:-1])]
        return self._feed_forward(hidden[starts], self._attend(hidden, [each[:1] for each in rows]))

    def _attend(self, hidden: Tensor, rows: Sequence[Tensor]) -> Tensor:
        projected = self._query_key_value(hidden).split([each.shape[1] for each in rows])
        return torch.cat([self._attend_within(*sequence) for sequence in zip(projected, rows, strict=True)])

    def _attend_within(self, projected: Tensor, rows: Tensor) -> Tensor:
        """Attention inside one sequence, for as many of its leading tokens as `rows` has lines."""
        queries, keys, values = (self._by_head(each) for each in projected.chunk(3, dim=-1))
        queries = queries[:, : len(rows)]
        lowest, highest = int(rows[0, -1]), int(rows[-1, 0])
        in_use = slice(lowest, highest + 1)
        places = (rows - lowest).expand(self._heads, -1, -1)

        scores = queries @ keys.mT
        scores += (queries @ self._position_keys[:, in_use].mT).gather(2, places)
        scores += (self._position_queries[:, in_use] @ keys.mT).gather(1, places)
        attended = scores.mul_(self._scale).softmax(-1) @ values
        return attended.transpose(0, 1).flatten(1)

    def _feed_forward(self, hidden: Tensor, attended: Tensor) -> Tensor:
        hidden = self._attention_norm(hidden + self._merge_heads(attended))
        output: Tensor = self._output_norm(hidden + self._narrow(self._activation(self._widen(hidden))))
        return output

    def _by_head(self, tokens: Tensor) -> Tensor:
        return torch.unflatten(tokens, -1, (self._heads, -1)).transpose(0, 1)


def _side_by_side(*layers: Linear) -> Linear:
    """One layer that gives the outputs of several, so that their shared input is read once."""
    joined = Linear(layers[0].in_features, sum(layer.out_features for layer in layers), device="meta")
    joined.weight = torch.nn.Parameter(torch.cat([layer.weight for layer in layers]), requires_grad=False)
    joined.bias = torch.nn.Parameter(torch.cat([layer.bias for layer in layers]), requires_grad=False)
    return joined
