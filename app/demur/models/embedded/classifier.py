"""An NLI model from Hugging Face, in the form that suits the hardware. Every call here blocks."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from demur.core.errors import PromptTooLongError
from demur.models.checker import Entailment, Pair
from demur.models.embedded import deberta, int8
from demur.models.embedded.network import hardware

Encoded = dict[str, list[int]]

_SUPPORTING = {"entailment", "entailed", "entails", "supports", "supported"}
_CONTRADICTING = {"contradiction", "contradicted", "contradicts", "refutes", "refuted"}
_CONTEXT_IF_UNSTATED = 512


class Classifier:
    """`step_tokens` is how many tokens keep the hardware busy. More at once would only make others wait.

    With `exact`, a CPU works in fp32 even where it could use int8.
    """

    def __init__(self, name: str, *, exact: bool = False) -> None:
        self._name = name
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        self._supporting, self._contradicting = find_labels(config.id2label or {})
        # A "[SEP]" in a passage is text, and must not end the premise.
        self._tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False, split_special_tokens=True)
        positions = getattr(config, "max_position_embeddings", _CONTEXT_IF_UNSTATED)
        self._max_tokens: int = min(self._tokenizer.model_max_length, positions)

        self.device, _ = hardware()
        self.step_tokens = 512 if self.device == "cpu" else 8192
        is_lean = self.device == "cpu" and deberta.suits(config)
        self.precision = "int8" if is_lean and int8.is_supported() and not exact else "fp32"
        # In half precision a result would shift with the padding that its batch mates bring.
        model = AutoModelForSequenceClassification.from_pretrained(
            name, dtype="auto" if is_lean else torch.float32, trust_remote_code=False
        )
        model.eval().requires_grad_(False).to(self.device)

        self._logits: Callable[[Sequence[Encoded]], torch.Tensor]
        if self.precision == "int8":
            self._logits = deberta.LeanDeberta(model, int8.Int8Linear).logits
        elif is_lean:
            self._logits = deberta.LeanDeberta(model, lambda linear: linear).logits
        else:
            self._logits = partial(self._padded_logits, model)

    def encode(self, pairs: Sequence[Pair]) -> list[Encoded]:
        encoded = [
            self._tokenizer(_well_formed(pair.premise), _well_formed(pair.hypothesis), truncation=False, verbose=False)
            for pair in pairs
        ]
        longest = max((len(each["input_ids"]) for each in encoded), default=0)
        if longest > self._max_tokens:
            raise PromptTooLongError(self._name, f"{longest} tokens, where {self._max_tokens} fit")
        return [dict(each) for each in encoded]

    @torch.inference_mode()
    def classify(self, batch: Sequence[Encoded]) -> list[Entailment]:
        probabilities = self._logits(batch).softmax(-1).cpu()
        if not probabilities.isfinite().all():
            raise RuntimeError("its output is not a number")
        return [
            Entailment(row[self._supporting], 0.0 if self._contradicting is None else row[self._contradicting])
            for row in probabilities.tolist()
        ]

    def _padded_logits(self, model: Any, batch: Sequence[Encoded]) -> torch.Tensor:
        inputs = self._tokenizer.pad(list(batch), padding_side="right", return_tensors="pt", verbose=False)
        logits: torch.Tensor = model(**inputs.to(self.device)).logits
        return logits


def find_labels(labels: Mapping[Any, str]) -> tuple[int, int | None]:
    """The outputs that mean support and contradiction. A model with two labels may have none for contradiction."""
    supporting = [int(index) for index, label in labels.items() if label.lower() in _SUPPORTING]
    contradicting = [int(index) for index, label in labels.items() if label.lower() in _CONTRADICTING]
    if len(supporting) != 1 or len(labels) < 2:
        listed = ", ".join(list(labels.values())[:10])
        raise ValueError(f"it is not an NLI model: its labels are {listed}, and should be `entailment` and its rivals")
    return supporting[0], next(iter(contradicting), None)


def _well_formed(text: str) -> str:
    """JSON can carry half of a surrogate pair, which the tokenizer refuses. It would skip an empty text."""
    return text.encode(errors="replace").decode() or " "
