"""What an answer with a confidence costs from Demur and from UQLM, on the same questions and upstreams.

    python -m venv /tmp/uqlm && /tmp/uqlm/bin/pip install uqlm langchain-openai 'pyarrow<21'
    python -m bench.peers QUESTIONS.jsonl --uqlm /tmp/uqlm/bin/python

UQLM needs NumPy 1, which later PyArrows refuse.
The upstreams are stand-ins that take 200 ms, so this compares cost and says nothing of quality.
"""

import argparse
import json
import subprocess
import sys

import httpx
from tokenizers import Tokenizer

from bench.servers import STAND_INS, demur, stand_in
from demur.config import DEFAULT_MODEL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("questions")
    parser.add_argument("--uqlm", required=True, help="the Python of an environment that has UQLM")
    arguments = parser.parse_args()

    tokenizer = Tokenizer.from_pretrained(DEFAULT_MODEL)
    with (
        stand_in("upstreams", UPSTREAM_DELAY_S="0.2", UPSTREAM_TRANSCRIPT="1") as upstreams,
        demur(STAND_INS.format(url=upstreams.url)) as gateway,
    ):
        sides: dict[str, tuple[str, ...]] = {"Demur": (sys.executable, "demur", gateway.url)}
        for scorer in ("consistency", "P(True)", "ensemble"):
            sides[f"UQLM {scorer}"] = (arguments.uqlm, "uqlm", upstreams.url, scorer)
        print(f"{'':18}{'calls':>16}{'tokens in':>16}{'tokens out':>16}{'median ms':>16}{'a second':>16}")
        ours = None
        for name, (python, *side) in sides.items():
            command = [python, "-m", "bench.contestant", arguments.questions, *side]
            result = json.loads(subprocess.check_output(command).splitlines()[-1])
            calls = httpx.get(f"{upstreams.url}/transcript").json()
            tokens = [sum(len(tokenizer.encode(text)) for text in texts) for texts in zip(*calls, strict=True)]
            figures = [each / result["answers"] for each in (len(calls), *tokens)]
            figures += 1000 * result["latency_s"], result["rate"]
            ours = ours or figures
            print(f"{name:18}" + "".join(f"{a:9.1f} {a / b:5.2f}×" for a, b in zip(figures, ours, strict=True)))


if __name__ == "__main__":
    main()
