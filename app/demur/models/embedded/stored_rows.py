"""Rows of a large table of weights, read from its file as they are needed.

An encoder's vocabulary is up to two thirds of it, and a request needs a thousandth of that.
"""

import json
import weakref
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

_LENGTH_BYTES = 8


class StoredRows:
    """Of a table in half precision in a safetensors file. That library would map the file, and the process would come
    to hold all of it. Not for two threads at once."""

    def __init__(self, file: Path, table: str) -> None:
        self._file = file.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        header_bytes = int.from_bytes(self._file.read(_LENGTH_BYTES), "little")
        entry = json.loads(self._file.read(header_bytes))[table]
        if entry["dtype"] != "F16":
            raise ValueError(f"{table} is stored as {entry['dtype']}, and not in half precision")
        self._start = _LENGTH_BYTES + header_bytes + entry["data_offsets"][0]
        self._row_bytes = entry["shape"][1] * torch.float16.itemsize

    def __call__(self, rows: Sequence[int]) -> Tensor:
        read = bytearray()
        for row in rows:
            self._file.seek(self._start + row * self._row_bytes)
            read += self._file.read(self._row_bytes)
        return torch.frombuffer(read, dtype=torch.float16).view(len(rows), -1)
