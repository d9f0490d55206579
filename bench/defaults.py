"""What α and the thresholds do on recorded answers. The defaults in demur/defaults.py were chosen from this.

    python bench/defaults.py RECORDS.jsonl [--embedded probabilities.jsonl]

Questions are halved by a hash of their id, so that a choice made on one half can be checked on the other.
"""

import argparse
import json
import zlib
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from demur import defaults
from demur.evidence import Evidence, Statement
from demur.methods import mix, opinion_support


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def mean_auroc(right, models, scores):
    return np.mean([roc_auc_score(right[rows], scores[rows]) for rows in models])


def report(records, surrogate, alpha, opinion=None):
    records = [record for record in records if surrogate in record["surrogates"]]
    for half, name in enumerate(("first", "second")):
        part = [record for record in records if zlib.crc32(record["id"].encode()) % 2 == half]
        right = np.array([record["answer"] == record["gold"] for record in part])
        stated = np.array([record["stated_confidence"] for record in part])
        probability = np.array([record["surrogates"][surrogate][record["answer"]] for record in part])
        rows_of = defaultdict(list)
        for row, record in enumerate(part):
            rows_of[record["model"]].append(row)
        models = [rows for rows in rows_of.values() if not right[rows].all()]

        print(
            f"\n{surrogate}, {name} half: {len({each['id'] for each in part})} questions, {1 - right.mean():.1%} wrong"
        )
        auroc = partial(mean_auroc, right, models)
        for each in (0, 0.001, 0.1, 0.2, 0.3, 0.5, 1):
            print(f"  α {each:<6} mean AUROC {auroc(mix(stated, probability, each)):.3f}")
        if opinion:
            support = np.array(
                [opinion_support(Statement(**each["opinions"][opinion]), Evidence(each["answer"])) for each in part]
            )
            for weight in (0.1, 0.3, 0.5, 0.7):
                blended = mix(mix(stated, probability, alpha), support, weight)
                print(f"  {opinion} at weight {weight}: mean AUROC {auroc(blended):.3f}")
        for method, scores, thresholds in (
            (f"mixture at α {alpha}", mix(stated, probability, alpha), (0.7, 0.8, 0.9)),
            ("surrogate alone", probability, (0.3, 0.5, 0.7)),
        ):
            for threshold in thresholds:
                kept = scores >= threshold
                print(
                    f"  {method} ≥ {threshold}: accepts {kept.mean():.0%}, {1 - right[kept].mean():.1%} of them wrong"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("--surrogate", default="llama-2-70b")
    parser.add_argument("--opinion", default="gemma-4-31b")
    parser.add_argument("--embedded", type=Path, help="written by bench/right_or_wrong.py")
    arguments = parser.parse_args()

    records = lines(arguments.records)
    report(records, arguments.surrogate, defaults.ALPHA, arguments.opinion)
    if arguments.embedded:
        embedded = {row["id"]: row["probabilities"] for row in lines(arguments.embedded)}
        joined = [
            each | {"surrogates": {"embedded": embedded[each["id"]]}} for each in records if each["id"] in embedded
        ]
        report(joined, "embedded", defaults.EMBEDDED_ALPHA)


if __name__ == "__main__":
    main()
