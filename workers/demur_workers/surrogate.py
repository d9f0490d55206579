"""vLLM's settings for one-token scoring. Compose and Kubernetes repeat them, and a test holds them to these."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from demur.core.errors import ConfigError

# About 16 GB in bf16, which leaves a 24 GB card room to work. A base model: tuning for chat skews probabilities.
DEFAULT_MODEL = "Qwen/Qwen3-8B-Base"

FLAGS = (
    "--max-model-len=8192",  # all that it reads is one question
    "--max-num-batched-tokens=16384",  # the work is all prefill, which gains from large batches
    "--max-num-queued-reqs=4096",  # beyond this it says 503, where it would queue without end
    "--enable-prefix-caching",
    "--block-size=16",  # only whole blocks are cached, so small ones hold more of the prompts' shared start
    "--logprobs-mode=raw_logprobs",
    "--generation-config=vllm",  # not the checkpoint's own sampling defaults
)


def start(model: str, host: str, port: int, more: Sequence[str]) -> NoReturn:
    """Become the vLLM server, so that signals reach it directly."""
    beside_python = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if (program := shutil.which("vllm", path=beside_python)) is None:
        raise ConfigError("vLLM is not installed. On a machine with a GPU: pip install '.[vllm]' in a checkout")
    os.execv(program, [program, "serve", model, f"--host={host}", f"--port={port}", *FLAGS, *more])
