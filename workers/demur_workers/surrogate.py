"""vLLM's settings for one-token scoring. Compose and Kubernetes repeat them, and a test holds them to these."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from demur.core.errors import ConfigError

VERSION = "0.35.0"

# About 16 GB in bf16, which leaves a 24 GB card room to work. A base model: tuning for chat skews probabilities.
DEFAULT_MODEL = "Qwen/Qwen3-8B-Base"

FLAGS = (
    "--max-model-len=8192",  # all that it reads is one question
    "--max-num-batched-tokens=16384",  # the work is all prefill, which gains from large batches
    "--max-num-queued-reqs=4096",  # beyond this it says 503, where it would queue without end
    "--enable-prefix-caching",
    "--block-size=32",  # only whole blocks are cached, so small is good; a CPU build refuses 16
    "--logprobs-mode=raw_logprobs",
    "--generation-config=vllm",  # not the checkpoint's own sampling defaults
    '--hf-overrides={"head_dtype":"float32"}',  # in bf16, options often get exactly the same probability
    "--shutdown-timeout=30",  # without it, requests under way at SIGTERM hang until their deadline
)


def start(model: str, host: str, port: int, more: Sequence[str]) -> NoReturn:
    """Become the vLLM server, so that signals reach it directly."""
    command = [*_vllm_command(), "serve", model, f"--host={host}", f"--port={port}", *FLAGS, *more]
    os.execv(command[0], command)


def _vllm_command() -> list[str]:
    """vLLM's pins clash with Demur's, so it is never in Demur's environment: uv keeps another for it."""
    places = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if vllm := shutil.which("vllm", path=places):
        return [vllm]
    if uv := shutil.which("uv", path=places):
        return [uv, "tool", "run", f"vllm@{VERSION}"]
    raise ConfigError("vLLM is not installed. Put `vllm` on the PATH, or run pip install '.[vllm]' in a checkout")
