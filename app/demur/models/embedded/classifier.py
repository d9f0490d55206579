"""An NLI model from Hugging Face, in the form that suits the hardware. Every call here blocks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from torch import Tensor
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from demur.core.errors import PromptTooLongError
from demur.models.checker import Encoder, Entailment, Marking, Pair
from demur.models.embedded import deberta, int8
from demur.models.embedded.head import Head, with_their_mean
from demur.models.embedded.network import hardware
from demur.models.embedded.stored_rows import StoredRows

_SUPPORTING = {"entailment", "entailed", "entails", "supports", "supported"}
_CONTRADICTING = {"contradiction", "contradicted", "contradicts", "refutes", "refuted"}
_CONTEXT_IF_UNSTATED = 512


@dataclass(frozen=True)
class Encoded:
    """`offsets` has the start and end in the hypothesis of each of its tokens, by that token's place in the pair."""

    inputs: dict[str, list[int]]
    offsets: dict[int, tuple[int, int]]

    def __len__(self) -> int:
        return len(self.inputs["input_ids"])


@dataclass(frozen=True)
class Reading:
    """`states` has a row for each of the hypothesis's `tokens`."""

    supports: float
    contradicts: float
    tokens: Sequence[tuple[int, int]]
    states: Tensor


class Classifier:
    """`step_tokens` is how many tokens keep the hardware busy. More at once would only make others wait.

    With `exact`, a CPU works in fp32 even where it could use int8.
    """

    def __init__(self, encoder: Encoder, *, exact: bool = False) -> None:
        self._encoder = encoder
        self._head: Head | None = None
        pinned: dict[str, Any] = {"trust_remote_code": False, "revision": encoder.revision}
        config = AutoConfig.from_pretrained(encoder.name, **pinned)
        self._supporting, self._contradicting = find_labels(config.id2label or {})
        self._tokenizer = _tokenizer(encoder.shares_a_tokenizer_with or encoder)
        positions = getattr(config, "max_position_embeddings", _CONTEXT_IF_UNSTATED)
        self._max_tokens: int = (
            deberta.MAX_TOKENS if encoder.has_a_head else min(self._tokenizer.model_max_length, positions)
        )

        self.device, fastest = hardware()
        self.step_tokens = 512 if self.device == "cpu" else 8192
        is_lean = self.device == "cpu" and deberta.suits(config)
        self.precision = "int8" if is_lean and int8.is_supported() and not exact else "fp32"
        # In half precision a result would shift with the padding that its batch mates bring.
        model = AutoModelForSequenceClassification.from_pretrained(
            encoder.name, dtype="auto" if is_lean else torch.float32, **pinned
        )
        model.eval().requires_grad_(False).to(self.device)

        self._forward: Callable[[Sequence[Mapping[str, list[int]]], Sequence[int]], tuple[Tensor, Sequence[Tensor]]]
        if self.precision == "int8":
            self._forward = deberta.LeanDeberta(model, self._vocabulary(model), int8.Int8Linear, fastest).forward
        elif is_lean:
            self._forward = deberta.LeanDeberta(
                model, self._vocabulary(model), lambda same: same, torch.float32
            ).forward
        else:
            self._forward = partial(self._padded, model)

    def encode(self, pairs: Sequence[Pair]) -> list[Encoded]:
        encoded = list(map(self._encode, pairs))
        if (longest := max(map(len, encoded), default=0)) > self._max_tokens:
            raise PromptTooLongError(self._encoder.name, f"{longest} tokens, where {self._max_tokens} fit")
        return encoded

    @torch.inference_mode()
    def classify(self, batch: Sequence[Encoded]) -> list[Entailment]:
        readings = self.read(batch)
        if not self._encoder.has_a_head:
            return [Entailment(each.supports, each.contradicts) for each in readings]
        self._head = self._head or Head.load(self._encoder.head_file)
        return [marked(each, self._head, self._encoder.head) for each in readings]

    @torch.inference_mode()
    def read(self, batch: Sequence[Encoded]) -> list[Reading]:
        logits, states = self._forward([each.inputs for each in batch], self._encoder.layers)
        probabilities = logits.softmax(-1).cpu()
        if not probabilities.isfinite().all():
            raise RuntimeError("its output is not a number")
        return [
            Reading(
                row[self._supporting],
                0.0 if self._contradicting is None else row[self._contradicting],
                list(pair.offsets.values()),
                of_the_pair[list(pair.offsets)].cpu(),
            )
            for pair, row, of_the_pair in zip(batch, probabilities.tolist(), states, strict=True)
        ]

    def _vocabulary(self, model: Any) -> deberta.Vocabulary:
        """How another publisher's model is stored is not known."""
        encoder = self._encoder
        if not encoder.has_a_head:
            table = model.get_parameter(deberta.VOCABULARY)
            return lambda tokens: table[list(tokens)]
        file = hf_hub_download(encoder.name, "model.safetensors", revision=encoder.revision, local_files_only=True)
        return StoredRows(Path(file), deberta.VOCABULARY)

    def _encode(self, pair: Pair) -> Encoded:
        texts = _well_formed(pair.premise), _well_formed(pair.hypothesis)
        if not self._encoder.has_a_head:
            return Encoded(dict(self._tokenizer(*texts, truncation=False, verbose=False)), {})
        inputs = self._tokenizer(*texts, truncation=False, verbose=False, return_offsets_mapping=True)
        offsets = inputs.pop("offset_mapping")
        return Encoded(
            dict(inputs), {place: offsets[place] for place, side in enumerate(inputs.sequence_ids()) if side == 1}
        )

    def _padded(
        self, model: Any, batch: Sequence[Mapping[str, list[int]]], layers: Sequence[int]
    ) -> tuple[Tensor, Sequence[Tensor]]:
        inputs = self._tokenizer.pad(list(map(dict, batch)), padding_side="right", return_tensors="pt", verbose=False)
        output = model(**inputs.to(self.device), output_hidden_states=True)
        states = output.get("hidden_states") or output.encoder_hidden_states
        return output.logits, torch.cat([states[layer] for layer in layers], -1).unbind()


def marked(reading: Reading, head: Head, name: str) -> Entailment:
    log_odds = head(with_their_mean(reading.states))
    whole, *by_token = log_odds[:, 0].tolist()
    tokens = tuple((start, end, round(each, 3)) for (start, end), each in zip(reading.tokens, by_token, strict=True))
    contradicts = (1 - reading.supports) * float(log_odds[0].sigmoid().prod())
    return Entailment(reading.supports, contradicts, Marking(name, whole, tokens))


def find_labels(labels: Mapping[Any, str]) -> tuple[int, int | None]:
    """The outputs that mean support and contradiction. A model with two labels may have none for contradiction."""
    supporting = [int(index) for index, label in labels.items() if label.lower() in _SUPPORTING]
    contradicting = [int(index) for index, label in labels.items() if label.lower() in _CONTRADICTING]
    if len(supporting) != 1 or len(labels) < 2:
        listed = ", ".join(list(labels.values())[:10])
        raise ValueError(f"it is not an NLI model: its labels are {listed}, and should be `entailment` and its rivals")
    return supporting[0], next(iter(contradicting), None)


@cache
def _tokenizer(encoder: Encoder) -> Any:
    """One takes 100 MB or more. A "[SEP]" in a passage is text, and must not end the premise."""
    return AutoTokenizer.from_pretrained(
        encoder.name, revision=encoder.revision, split_special_tokens=True, trust_remote_code=False
    )


def _well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which the tokenizer refuses. It would skip an empty text."""
    return text.encode(errors="replace").decode() or " "
