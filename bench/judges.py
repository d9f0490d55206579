"""Fit and measure how the checker and a judge are mixed, with a judge whose replies are recorded.

    python -m bench.judges fit DATA RECORDINGS       # on the sources set aside for tuning
    python -m bench.judges report DATA RECORDINGS    # on the others
    python -m bench.judges cases DATA RECORDINGS     # small cases, with the checker alone

A request without a reply is written to RECORDINGS/requests/NAME.txt. Have a model that has seen no label answer it,
put the reply in RECORDINGS/replies/NAME.json, and run again.
"""

import argparse
import asyncio
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bench import judge_data, judge_report
from bench.judge_data import LAYOUTS, Example
from bench.judge_report import Decided, auroc
from bench.replaying import Recordings, replaying
from demur.core.errors import UnavailableError
from demur.core.odds import logit
from demur.core.requests import ScoreRequest
from demur.fitting.logistic import fit_logistic
from demur.scoring.scorer import Scorer
from demur.signals.base import Prior

_FITTED_ON = ("qa", "calls", "cases")
_IN_ENGLISH = ("qa", "finance", "calls")
_LAID_OUT = 60


class Bench:
    def __init__(self, scorer: Scorer, recordings: Recordings) -> None:
        self._scorer = scorer
        self._recordings = recordings

    async def decide(self, examples: Sequence[Example], **fields: object) -> list[Decided]:
        return [await self._one(each, {"model": "always"} | fields) for each in examples]

    async def with_bare_verdicts(self, examples: Sequence[Example]) -> dict[str, list[Decided]]:
        """Under each judge whose yes or no the examples hold. It is sent as `stated_confidence`."""
        answers = zip(*[await self.decide(examples, stated_confidence=each) for each in (0.0, 1.0)], strict=True)
        pairs = [(each.verdicts or {}, no_or_yes) for each, no_or_yes in zip(examples, answers, strict=True)]
        return {name: [no_or_yes[int(verdicts[name])] for verdicts, no_or_yes in pairs] for name in pairs[0][0]}

    async def _one(self, example: Example, fields: dict[str, object]) -> Decided:
        before = self._recordings.calls
        submission = await self._scorer.understand(ScoreRequest.model_validate(example.request | fields))
        try:
            assessed = await self._scorer.assess(submission)
        except UnavailableError:
            return Decided(example, None, self._recordings.calls - before)
        is_objected_to = any(each.findings for each in assessed.evidence.observations.values())
        return Decided(example, assessed.decision, self._recordings.calls - before, is_objected_to)


async def fit(bench: Bench, data: Path) -> list[str]:
    tuning = [each for each in judge_data.judged_examples(data) if not each.is_held_out and each.dataset in _FITTED_ON]
    # A judge's finding stops an answer anyway, so the weights are for the others.
    decided = [each for each in await bench.decide(tuning) if not each.is_objected_to]
    values = np.array([[logit(each.signal(name)) for name in ("grounding", "linguistic")] for each in decided])
    priors = dict.fromkeys(("checker", "judge"), Prior(1.0, 1.0))
    intercept, weights = fit_logistic(values, np.array([each.example.correct for each in decided]), priors)
    lines = [f"Intercept {intercept:.2f}, checker {weights[0]:.2f}, judge {weights[1]:.2f}, on {len(decided)} answers"]

    searches = [each for each in judge_data.searches(data) if not each.is_held_out]
    checked = await bench.decide(searches, stated_confidence=1.0)
    alone, correct = np.array([each.confidence for each in checked]), [each.correct for each in searches]
    for left in (0.1, 0.2, 0.3, 0.4, 0.5):
        gains = [
            auroc(np.where([(each.verdicts or {})[name] for each in searches], alone, left * alone), correct)
            - auroc(alone, correct)
            for name in searches[0].verdicts or {}
        ]
        lines.append(
            f"A bare no that leaves {left}: AUROC {np.mean(gains):+.3f} on average, {min(gains):+.3f} at worst"
        )
    return lines


async def report(bench: Bench, data: Path) -> list[str]:
    examples = [each for each in judge_data.judged_examples(data) if each.is_held_out]
    always = await bench.decide(examples)
    lines = judge_report.by_set(always)
    lines += judge_report.savings(always, await bench.decide(examples, model="in_doubt"))

    from_passages = [each for each in examples if each.dataset in _IN_ENGLISH]
    alone = await bench.decide(from_passages, model="never")
    lines += judge_report.compared(
        "The checker alone", alone, {"a bare 100%": await bench.decide(from_passages, stated_confidence=1.0)}
    )

    questions = sorted((each for each in examples if each.dataset == "qa"), key=lambda each: each.source)[:_LAID_OUT]
    for model in ("never", "always"):
        laid_out = {
            layout: await bench.decide([judge_data.in_the_prompt(each, layout) for each in questions], model=model)
            for layout in LAYOUTS
        }
        lines += judge_report.compared(
            f"As `context`, judged {model}", await bench.decide(questions, model=model), laid_out
        )

    searches = [each for each in judge_data.searches(data) if each.is_held_out]
    unjudged = await bench.decide(searches, stated_confidence=1.0)
    return lines + judge_report.compared(
        "Searches, every verdict a yes", unjudged, await bench.with_bare_verdicts(searches)
    )


async def cases(bench: Bench, data: Path) -> list[str]:
    """The small cases that the checker has to get right. Only the last file was not looked at while it was designed."""
    lines: list[str] = []
    for path in (data / "cases.jsonl", *judge_data.CHECKER_CASES):
        examples = list(judge_data.cases(path, "checker"))
        alone, sure = await bench.decide(examples, model="never"), await bench.decide(examples, stated_confidence=1.0)
        lines += judge_report.compared(f"{path.name}, no judge", alone, {"a bare 100%": sure})
    return lines


async def run(job: str, data: Path, recordings: Recordings) -> list[str]:
    is_report = job == "report"
    unseen = {each.source for each in judge_data.grounded(data, "qa") if each.is_held_out == is_report}
    async with replaying(recordings, data, () if job == "cases" else unseen) as scorer:
        return await {"fit": fit, "report": report, "cases": cases}[job](Bench(scorer, recordings), data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["fit", "report", "cases"])
    parser.add_argument("data", type=Path)
    parser.add_argument("recordings", type=Path)
    arguments = parser.parse_args()

    logging.disable(logging.WARNING)
    recordings = Recordings(arguments.recordings)
    lines = asyncio.run(run(arguments.job, arguments.data, recordings))
    if recordings.unanswered:
        sys.exit(f"{len(set(recordings.unanswered))} requests in {arguments.recordings} wait for a reply.")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main()
