"""Loading a language model's weights without holding two copies of them."""

import ctypes
import mmap
import sys

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

_MADV_PAGEOUT = 21


def load(name: str, precision: torch.dtype) -> PreTrainedModel:
    if precision != torch.float32:
        return AutoModelForCausalLM.from_pretrained(name, dtype=precision)
    # Asked for fp32, transformers would keep the whole file in memory until it has widened the last weight.
    model: PreTrainedModel = AutoModelForCausalLM.from_pretrained(name, dtype="auto")
    for parameter in model.parameters():
        stored = parameter.data
        parameter.data = stored.float()
        page_out(stored)
    model.config.dtype = torch.float32
    model.float()  # the buffers too
    return model


def page_out(weight: torch.Tensor) -> None:
    """Weights in half precision are mapped from their file, and would stay in memory beside a copy of them."""
    if sys.platform == "linux" and weight.dtype in (torch.bfloat16, torch.float16):
        start = weight.data_ptr() - weight.data_ptr() % mmap.PAGESIZE
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(weight.nbytes), _MADV_PAGEOUT)
