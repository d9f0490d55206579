"""Sentence embeddings, for the report's map of mistakes."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel, AutoTokenizer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 32
_MAX_TOKENS = 256  # as the model was trained; the start of a question is enough to place it


@torch.inference_mode()
def embed(texts: Mapping[str, str]) -> dict[str, NDArray[np.float64]]:
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    by_length = sorted(texts, key=lambda key: len(texts[key]))
    vectors: dict[str, NDArray[np.float64]] = {}
    for start in range(0, len(by_length), _BATCH):
        keys = by_length[start : start + _BATCH]
        batch = tokenizer(
            [texts[key] for key in keys], padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        )
        summed = (model(**batch).last_hidden_state * batch["attention_mask"].unsqueeze(-1)).sum(1)
        vectors |= dict(zip(keys, torch.nn.functional.normalize(summed).double().numpy(), strict=True))
    return vectors
