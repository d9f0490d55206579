"""Made-up records with a known structure."""

import json

import numpy as np


def make_records(count=400, model="main", seed=0, slope=1.5, base=1.5):
    """Each question has a hidden ease. The stated confidence sees it dimly, `llama` better and `noise` not at all."""
    chance = np.random.default_rng(seed)

    def sigmoid(value):
        return float(1 / (1 + np.exp(-value)))

    def spread(probability):
        return {"A": probability, **dict.fromkeys("BCD", (1 - probability) / 3)}

    records = []
    for number in range(count):
        ease = chance.normal()
        right = chance.random() < sigmoid(base + slope * ease)
        agrees = chance.random() < (0.95 if right else 0.25)
        records.append(
            {
                "id": f"q{seed}-{number}",
                "dataset": ("art", "law")[number % 2],
                "model": model,
                "answer": "A",
                "gold": "A" if right else "B",
                "stated_confidence": round(sigmoid(1.5 + 0.5 * ease + 0.5 * chance.normal()), 1),
                "surrogates": {
                    "llama": spread(sigmoid(ease + 0.6 * chance.normal())),
                    "noise": spread(chance.uniform(0.01, 0.99)),
                },
                "opinions": {"second": {"answer": "A" if agrees else "B", "confidence": 0.9}},
                "samples": [
                    {"answer": "A" if chance.random() < sigmoid(1 + ease) else "C", "confidence": 0.8} for _ in range(5)
                ],
            }
        )
    return records


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
