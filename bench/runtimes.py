"""The checker's encoder in int8 on three runtimes: its CPU time, and how far it strays from fp32.

pip install onnx onnxruntime openvino nncf
OMP_NUM_THREADS=1 python -m bench.runtimes DATA
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import nncf
import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic
from scipy.special import softmax
from transformers import AutoModelForSequenceClassification

from demur.models.checker import ENGLISH_ENCODER
from demur.models.embedded.classifier import Classifier, Encoded
from demur.signals.grounding.evidence import Library
from training.sets import in_english

# From an encoded pair to the probability that its premise supports its hypothesis.
Runtime = Callable[[Encoded], float]

_PAIRS = 60


def exported(file: Path) -> Path:
    model = AutoModelForSequenceClassification.from_pretrained(
        ENGLISH_ENCODER.name, revision=ENGLISH_ENCODER.revision, dtype=torch.float32
    )
    example = (torch.ones(1, 16, dtype=torch.long),)
    torch.onnx.export(
        model.eval(), example, file, input_names=["ids"], dynamic_axes={"ids": {1: "length"}}, dynamo=False
    )
    return file


def on_onnx_runtime(file: Path) -> Runtime:
    quantised = file.with_name("int8.onnx")
    quantize_dynamic(file, quantised, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(quantised, options)
    return lambda pair: float(softmax(session.run(None, {"ids": [pair.inputs["input_ids"]]})[0][0])[0])


def on_openvino(file: Path) -> Runtime:
    compressed = nncf.compress_weights(openvino.convert_model(file))
    model = openvino.compile_model(compressed, "CPU", {"INFERENCE_NUM_THREADS": 1})
    return lambda pair: float(softmax(model(np.array([pair.inputs["input_ids"]]))[0][0])[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    examples = [each for each in in_english(parser.parse_args().data) if each.dataset in ("qa", "summary")]
    cases = [each.case for each in examples[:: len(examples) // _PAIRS]]
    demur, exact = Classifier(ENGLISH_ENCODER), Classifier(ENGLISH_ENCODER, exact=True)
    last_claims = [[each for each in Library(case).exhibits(case.parts) if each][-1:] for case in cases]
    pairs = demur.encode([exhibits[0].pairs[0] for each in last_claims for exhibits in each])

    with TemporaryDirectory() as folder:
        file = exported(Path(folder) / "fp32.onnx")
        runtimes: dict[str, Runtime] = {
            "Demur in fp32": lambda pair: exact.read([pair])[0].supports,
            "Demur": lambda pair: demur.read([pair])[0].supports,
            "ONNX Runtime": on_onnx_runtime(file),
            "OpenVINO": on_openvino(file),
        }
    seconds, supports = np.zeros((2, len(runtimes), len(pairs)))
    for column, pair in enumerate(pairs):  # they take turns, so that each meets the same load
        for row, run in enumerate(runtimes.values()):
            started = time.process_time()
            supports[row, column] = run(pair)
            seconds[row, column] = time.process_time() - started
    print(f"{len(pairs)} pairs of {np.mean(list(map(len, pairs))):.0f} tokens on average")
    for name, its_seconds, its_supports in zip(runtimes, seconds, supports, strict=True):
        strays = np.abs(its_supports - supports[0])
        took = f"{1000 * its_seconds.mean():.0f} ms a pair"
        print(f"{name}: {took}; from fp32 by {strays.mean():.3f}, and {strays.max():.3f} at most")


if __name__ == "__main__":
    main()
