"""Label a free-text answer by its golds: by rules, and by a checker where they leave a doubt."""

from collections.abc import Sequence

from demur.cases.golds import Likeness, compare, grade
from demur.core.records import Grade
from demur.core.task import Task
from demur.models.checker import Pair
from demur.replies.languages import identify
from demur.signals.checking import CheckingModel

# The less the rules found, the more the checker must. Chosen on the half of bench/golds.py that is for tuning.
_SUPPORT_NEEDED = {
    Likeness.STATED: 0.02,
    Likeness.HEDGED: 0.5,
    Likeness.PARTIAL: 0.5,
    Likeness.UNLIKE: 0.7,
    Likeness.DENIED: 0.9,
}
_MAX_GOLDS_CHECKED = 2
# The three must fit a checker's window together.
_MAX_QUESTION_CHARS, _MAX_ANSWER_CHARS, _MAX_GOLD_CHARS = 300, 1_000, 300
_SURELY_FOREIGN = 0.5


async def grade_with(checker: CheckingModel | None, answer: str, golds: Sequence[str], task: Task) -> Grade:
    by_rules = grade(answer, golds, task)
    if by_rules.by == "match" or checker is None or len(answer) > _MAX_ANSWER_CHARS:
        return by_rules
    question = task.question[-_MAX_QUESTION_CHARS:].strip().rstrip("?")
    premise = f"{question}? {answer.strip()}"
    likeness = {gold: compare(answer, gold, task.question) for gold in golds if len(gold) <= _MAX_GOLD_CHARS}
    language, probability = identify(premise)
    if not likeness or (language != "en" and probability >= _SURELY_FOREIGN):
        return by_rules
    likeliest = sorted(likeness, key=lambda gold: -likeness[gold])[:_MAX_GOLDS_CHECKED]
    judged = await checker.judge([Pair(premise, f"The answer is {gold}.") for gold in likeliest])
    supports = {gold: each.supports for gold, each in zip(likeliest, judged, strict=True)}
    return Grade(any(supports[gold] >= _SUPPORT_NEEDED[likeness[gold]] for gold in likeliest), "checker")
