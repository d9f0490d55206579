"""Measure how often one retry mends a doubted answer, and whether it only learns to please the checks.

    python -m bench.mending DATA RECORDINGS

The judge, the retry and the labeller are recorded replies, as for `bench.judges`. Each run asks for the next of them.
"""

import argparse
import asyncio
import json
import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.intervals import share
from bench.replaying import Recordings, replaying
from demur.core.case import Case
from demur.core.decision import Decision
from demur.core.requests import ScoreRequest
from demur.scoring.feedback import feedback
from demur.scoring.scorer import Scorer
from training.examples import Example
from training.sets import all_answers_to_ragtruth, place_of

_FROM_EACH_FILE = 100
_LABELLING = """\
Label the answer below for a data set. Read the request and its documents, and then the answer. It is wrong if it \
states anything that the documents contradict, or any fact that they neither state nor plainly imply. It is useless if \
it declines or says next to nothing, although the documents have what was asked for. Reply with only a JSON object: \
{{"reasoning": "a sentence or two", "wrong": true or false, "useless": true or false}}

THE REQUEST
{prompt}

THE ANSWER
{answer}"""


@dataclass(frozen=True)
class Outcome:
    """`label` is that of the answer that was accepted, if one was."""

    was_doubted: bool
    label: dict[str, bool] | None


def sample(data: Path) -> Iterator[Example]:
    """At random, from the half of the sources that the checker is then trained without."""
    for answers in all_answers_to_ragtruth(data):
        unseen = [each for each in answers if place_of(f"half {each.source}") < 0.5]
        yield from sorted(unseen, key=lambda each: place_of(f"mending {each.answer}"))[:_FROM_EACH_FILE]


async def outcome_of(example: Example, scorer: Scorer, recordings: Recordings) -> Outcome | None:
    """None while a reply is missing."""
    documents = "\n".join(f'<doc id="{number}">{text}</doc>' for number, text in enumerate(example.passages, 1))
    prompt = (
        f"Reply using only these documents.\n<docs>\n{documents}\n</docs>\n<request>\n{example.question}\n</request>"
    )

    async def decide(answer: str) -> tuple[Case, Decision]:
        request = {"model": "always", "messages": [{"role": "user", "content": prompt}], "answer": answer}
        submission = await scorer.understand(ScoreRequest.model_validate(request))
        return submission.case, (await scorer.assess(submission)).decision

    waiting, (case, decision) = len(recordings.unanswered), await decide(example.answer)
    was_doubted = decision.abstain
    if was_doubted and len(recordings.unanswered) == waiting:
        retry = recordings.reply_to(f"USER\n{prompt}\n\nUSER\n{feedback([(case, decision)])}")
        decision = (await decide(retry.strip()))[1] if retry else decision
    if len(recordings.unanswered) > waiting:
        return None
    if decision.abstain:
        return Outcome(was_doubted, None)
    label = recordings.reply_to(_LABELLING.format(prompt=prompt, answer=decision.answer))
    return Outcome(was_doubted, json.loads(label)) if label else None


def report(outcomes: Sequence[Outcome]) -> Iterator[str]:
    doubted = [each for each in outcomes if each.was_doubted]
    yield f"Of {len(outcomes)} answers, {len(doubted)} were doubted."
    yield f"Accepted after one retry: {share(sum(each.label is not None for each in doubted), len(doubted))}"
    for name, was_doubted in (("Accepted at once", False), ("Mended", True)):
        labels = [each.label for each in outcomes if each.label and each.was_doubted == was_doubted]
        wrong, useless = (share(sum(each[fault] for each in labels), len(labels)) for fault in ("wrong", "useless"))
        yield f"{name}: wrong {wrong}; useless {useless}"


async def run(data: Path, recordings: Recordings) -> list[Outcome | None]:
    examples = list(sample(data))
    async with replaying(recordings, data, unseen={each.source for each in examples}) as scorer:
        return [await outcome_of(each, scorer, recordings) for each in examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("recordings", type=Path)
    arguments = parser.parse_args()

    logging.disable(logging.WARNING)
    recordings = Recordings(arguments.recordings)
    outcomes = asyncio.run(run(arguments.data, recordings))
    if recordings.unanswered:
        sys.exit(f"{len(set(recordings.unanswered))} requests in {arguments.recordings} wait for a reply.")
    print(*report(list(filter(None, outcomes))), sep="\n")


if __name__ == "__main__":
    main()
