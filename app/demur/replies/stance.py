"""What the prose of a follow-up makes of the proposed answer.

"That is wrong. Confidence: 0.95" is confidence in the objection. To miss that credits a wrong answer, while to see an
objection that isn't there only costs a signal. So prose lets a confidence stand only if it is understood, and has
nothing against the answer.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

from demur.core.task import Task
from demur.replies.cleaning import plain
from demur.replies.english import NEGATION, any_of, finder
from demur.replies.languages import LANGUAGES, identify
from demur.replies.options import OptionReader
from demur.replies.sentences import SENTENCE, bounded
from demur.replies.translation import verdict_of

_MAX_CLAUSES = 1_000
_MAX_SENTENCES = 100
_SHORT_ANSWER_WORDS = 5
# In English prose, a sentence counts as foreign from this probability up. Formulas and fragments stay well under it.
_SURELY_FOREIGN = 0.3

_FAULT = re.compile(
    rf"""{any_of("fault")}(?!\ (?:positive|negative)) | \b(?:is|'s|contains|has)\ an?\ {any_of("flaw")} | [❌✗✘]
      | (?:^|:)\W?\W?(?:no|nope|not\ quite|not\ really)\W*+$ | \bunlikely$ | correct\W?:\ ?0$""",
    re.I | re.X,
)
_DENIED_FAULT = re.compile(
    rf"""(?:n't|\b(?:not|cannot|never|nothing|unlikely)|(?<!^)\bno|^\W*no(?!\ (?:it|this|that|the)\b))
         (?:\ {any_of("within_a_denial")}){{0,6}}\ {any_of("fault", "flaw")}""",
    re.I | re.X,
)
_NEGATION = re.compile(NEGATION)
_PRAISE = re.compile(rf"{any_of('praise')}|^ it$")
_APPROVAL = re.compile(rf"{any_of('praise', 'approval')}|[✅✓✔]")
_PASSED_OVER = finder("passing_over")
_THE_PROPOSAL = re.compile(rf"{any_of('the_proposal')}|(?i:\bit(?:'s not| is not| isn't)$)")
_CALLS_THE_PROPOSAL = re.compile(
    r"\b(?:proposed|the|this|that|your|given) answer(?:'s| is| seems| looks| appears)\b", re.I
)
_THE_REST = finder("the_rest")
_THE_STATEMENT = re.compile(r"\b(?:statement|claim)\b", re.I)
_POINTS_BACK = finder("pointing_back")
_BARE_LETTER = re.compile(r"(?<![\w'-])(?:[B-HJ-Z]|[AI](?! (?!is|are|was|and|or)[a-z]))(?![\w'-])")
_CLAUSE_BREAK = re.compile(r"[.!?,](?=\s|$)|[\n;—–]| - | (?:and|but|so|since|because|while|whereas) ")
_REST_OF_LIST = re.compile(r"(?:(?!other|rest)[^.;\n]){0,60}? are\b")
_RESTATED = re.compile(r"\W*answer: (?:\(?\w\)? )?(?P<said>\w+)", re.I)

_FRAME_LABEL = re.compile(
    rf"^\W*(?:\d\W+)?(?:proposed |final )?(?:answer|verdict|{any_of('explanation')}):", re.I | re.M
)
_WORD = re.compile(r"[^\W\d_]{2}|[^\W\d_a-zA-Z]")
_FORMULA = re.compile(r"\S*[\d=+]\S*")
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z] )(?:[A-Z][a-z]+|\d[\d.,]*\d|\d)\b")


class Stance(Enum):
    NOTHING_AGAINST = auto()
    AGAINST = auto()
    NOT_UNDERSTOOD = auto()


class Proposal:
    """The answer that a follow-up was asked about: an option's label, or else free text."""

    def __init__(self, answer: str, task: Task, options: OptionReader) -> None:
        self._answer = answer
        self._task = task
        self._options = options
        self._name = (options.texts.get(answer) or plain(answer)).lower()

    def stance_of(self, prose: str, masked: str) -> Stance:
        """`masked` is `prose` with its quotations of the options blanked out."""
        clauses = [(prose[clause], masked[clause]) for clause in _clauses(masked) if prose[clause].strip()]
        if any(self._is_turned_down(clause, own_words) for clause, own_words in clauses):
            return Stance.AGAINST
        verdicts, rest = self._foreign_verdicts(prose)
        if False in verdicts:
            return Stance.AGAINST
        if not _is_english(rest):
            return Stance.NOT_UNDERSTOOD
        if verdicts or _APPROVAL.search(masked) or any(_DENIED_FAULT.search(words) for _, words in clauses):
            return Stance.NOTHING_AGAINST
        return Stance.NOT_UNDERSTOOD if self._may_object(prose, masked) else Stance.NOTHING_AGAINST

    def _is_turned_down(self, clause: str, own_words: str) -> bool:
        """A negative judgement counts against the proposed answer unless it is plainly about something else."""
        own_words = _DENIED_FAULT.sub(lambda match: " " * len(match[0]), own_words)
        if (passed_over := _PASSED_OVER.search(own_words)) and self._is_named_in(clause[passed_over.end() :]):
            return True
        negation = _NEGATION.search(own_words)
        judgement = _FAULT.search(own_words) or (negation and _PRAISE.search(own_words[negation.end() :]))
        if not judgement and not negation:
            return False
        if (restated := _RESTATED.fullmatch(clause)) and restated["said"].lower() == self._name:
            return False  # "Answer: No", where No was proposed
        if _THE_PROPOSAL.search(own_words):
            return True
        if self._name in ("no", "false") and _THE_STATEMENT.search(own_words):
            return False  # calling the question's statement false agrees with such an answer
        if self._is_named_in(clause):
            return True
        if not judgement:
            return False
        subject = clause[: judgement.start()]
        return bool(_POINTS_BACK.search(own_words)) or not (self._options_in(subject) or _THE_REST.search(subject))

    def _may_object(self, prose: str, masked: str) -> bool:
        """Whether prose with no word of approval could be an objection in words that aren't known."""
        for called in bounded(_CALLS_THE_PROPOSAL.finditer(masked)):
            if not self._is_named_in(prose[called.end() :].partition("\n")[0]):
                return True  # "The proposed answer is rubbish."
        if self._options.texts or len(self._name.split()) > _SHORT_ANSWER_WORDS or self._is_named_in(prose):
            return False
        given = f"{self._task.question} {self._name}".lower()
        return any(name.lower() not in given for name in _NAME_OR_NUMBER.findall(prose))  # "The capital is Sydney."

    def _foreign_verdicts(self, prose: str) -> tuple[list[bool], str]:
        """The verdicts that are given in other languages, and the reply's own words besides those."""
        verdicts: list[bool] = []
        sentences: list[str] = []
        for sentence in bounded(SENTENCE.findall(self._without_quotations(_FRAME_LABEL.sub("", prose))), _MAX_CLAUSES):
            clauses = {clause: verdict_of(clause.strip(" .!()\"'")) for clause in sentence.split(", ")}
            verdicts += [verdict for verdict in clauses.values() if verdict is not None]
            sentences.append(", ".join(clause for clause, verdict in clauses.items() if verdict is None))
        return verdicts, "\n".join(sentences)

    def _without_quotations(self, prose: str) -> str:
        """The proposed answer is taken out. Other options leave a mark, so that no verdict on them is one on it."""
        quotations = {text.lower().rstrip("."): " … " for text in self._options.texts.values()}
        quotations[self._name.rstrip(".")] = " "
        for quoted in sorted(quotations, key=len, reverse=True):
            if quoted and quoted in prose.lower():
                prose = re.sub(rf"(?i)(?<![a-z]){re.escape(quoted)}(?![a-z])", quotations[quoted], prose)
        return prose

    def _is_named_in(self, words: str) -> bool:
        if not self._options.texts:
            return self._name.rstrip(".") in words.lower()
        return any(self._options.texts[label].lower() == self._name for label in self._options_in(words))

    def _options_in(self, words: str) -> list[str]:
        labels = [*self._options.within(words), *_BARE_LETTER.findall(words)]
        return [label for label in labels if label in self._options.texts]


def _clauses(text: str) -> Iterator[slice]:
    start = item_start = 0
    for gap in bounded(_CLAUSE_BREAK.finditer(text), _MAX_CLAUSES):
        # "C and D are wrong" is one clause.
        listing = gap[0] in (",", " and ") and _REST_OF_LIST.match(text, gap.end())
        if not listing or " is " in text[item_start : gap.start()]:
            yield slice(start, gap.start())
            start = gap.end()
        item_start = gap.end()
    yield slice(start, None)


def _is_english(prose: str) -> bool:
    """Whether prose is English as a whole, with no sentence that is surely not. Words of approval are left out."""
    sentences = [_FORMULA.sub("", line) if line.isascii() else line for line in prose.split("\n")]
    sentences = [sentence for sentence in sentences if _WORD.search(_APPROVAL.sub("", sentence))]
    for sentence in bounded(sentences, _MAX_SENTENCES):
        code, probability = identify(sentence)
        says_wrong = any(language.uses(sentence, "wrong", "negation") for language in LANGUAGES.values())
        if code != "en" and (probability >= _SURELY_FOREIGN or says_wrong):
            return False
    return not sentences or identify(" ".join(sentences))[0] == "en"
