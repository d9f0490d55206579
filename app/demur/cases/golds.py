"""Compare a free-text answer with the right ones, as far as rules can."""

import json
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction

from text_to_num import alpha2digit

from demur.cases.json_fields import read_json
from demur.core.records import Grade
from demur.core.task import Task
from demur.replies.cleaning import plain
from demur.replies.english import NEGATION, any_of, finder
from demur.replies.languages import LANGUAGES, identify
from demur.replies.sentences import RETRACTION

# Comparing runs on the event loop when a label comes over HTTP. An answer is given well before this.
_MAX_CHARS = 4_000

_GROUPED = r"[1-9]\d{0,2}(?:[,'\ ]\d{3})+(?!\d)(?:\.\d+)?"  # 1,000 and 1 000
_TOKEN = re.compile(
    rf"""(?P<number> (?:(?<![\w)%])-)? (?:{_GROUPED} | \d+[.,]\d+ | (?<![\w.])\.\d+ | \d+) (?:e[-+]?\d{{1,2}}\b)? )
        (?: /(?P<denominator>[1-9]\d{{0,5}})(?![\d/]) | (?:st|nd|rd|th)\b )?
      | [\u3040-\u30ff\u4e00-\u9fff]                                         # scripts without spaces, by the character
      | (?:[^\W\d_\u3040-\u30ff\u4e00-\u9fff]|[\u0900-\u0dff])+(?:\+\+|\#)?  # a word, or C++
      | [+%=<>^*] | (?:(?<=\b[a-z])|(?<=\b[a-z]\ ))[-/](?=\ ?\w\b)           # a sign, but no hyphen""",
    re.X,
)
_THOUSANDS = re.compile(f"-?{_GROUPED}")
_EXPONENTS = {"thousand": "e3", "million": "e6", "billion": "e9"}
_SCALE = re.compile(rf"(?<=\d) ({'|'.join(_EXPONENTS)})\b")
_OPERATORS = {*"+-*/^"}
_NUMBER = re.compile(r"-?\d+(?:/\d+)?")  # as `_number` writes it
_YEAR = re.compile(r"1[0-9]{3}|20[0-9]{2}")
_YES_OR_NO = {"yes", "no", "true", "false"}
_SAME_AS = {"percent": "%"}
_ARTICLES = {"the", "a", "an"}
_SMALL_WORDS = finder("small_words")
_ONE_OF_A_UNIT = re.compile(rf"\ban?(?= {any_of('unit_of_time')}$)")
_ASIDE = re.compile(r" ?\([^()]*\)")
_CLAUSE_BREAK = re.compile(r"[!?;:,]\s|(?<=\w\w)\.\s|\n|\s[-–—]\s|\s(?:but|because|although|while|whereas)\s")
_DENIAL = re.compile(rf"{NEGATION}|{any_of('passing_over', 'fault')}")
_HEDGE = re.compile(rf"{any_of('hedging')}|{any_of('other_people')} (?:\w+ ){{0,2}}{any_of('believing')}")


class Likeness(IntEnum):
    """How an answer stands to a right one, from the worst to the best."""

    UNLIKE = 0  # it lacks the right answer's words
    DENIED = 1  # "It is Sydney, not Canberra"
    PARTIAL = 2  # "Austen" for "Jane Austen", but also "Jane Eyre"
    HEDGED = 3  # "Sydney or Canberra"
    STATED = 4  # "The capital is Canberra"
    SAME = 5  # but for case, accents, punctuation, articles and the way that numbers are written


def grade(answer: str, golds: Sequence[str], task: Task) -> Grade:
    """An answer is right if it is any of the golds, or plainly states one. What rules can't settle counts as wrong."""
    if task.options:
        return Grade(any(task.same_answer(answer, gold) for gold in golds), "match")
    if read_json(answer):
        return Grade(_as_json(answer) in map(_as_json, golds), "match")
    best = max(compare(answer, gold, task.question) for gold in golds)
    if best == Likeness.SAME:
        return Grade(True, "match")
    if all(_is_a_value(text) for text in (answer, *golds)):
        return Grade(False, "match")
    return Grade(best == Likeness.STATED, "rules")


def compare(answer: str, gold: str, question: str = "") -> Likeness:
    said, wanted = _prepared(answer), _prepared(gold)
    forms = [words for words in (_words(wanted), _words(_ASIDE.sub("", wanted))) if words]
    if said == wanted or (len(answer) <= _MAX_CHARS and _words(said) in forms):
        return Likeness.SAME
    if not forms or len(gold) > _MAX_CHARS:
        return Likeness.UNLIKE
    return max(_find(form, said, _words(_prepared(question))) for form in forms)


def _as_json(text: str) -> object:
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except (ValueError, RecursionError):
        return text


def _is_a_value(text: str) -> bool:
    """A number, a letter, a yes or a no. Two that differ leave nothing to judge."""
    match _words(_prepared(text)):
        case [word]:
            return bool(_NUMBER.fullmatch(word)) or word in _YES_OR_NO or (len(word) == 1 and word.isascii())
    return False


def _find(gold: list[str], answer: str, question: list[str]) -> Likeness:
    """Whether the answer has the gold's words close together, and stands by them."""
    if gold[0] in _YES_OR_NO and len(gold) == 1:
        return Likeness.STATED if re.match(rf"\W*{gold[0]}\b(?! \w)", answer) else Likeness.UNLIKE
    words = _words(answer)
    wanted = [word for word in gold if not _SMALL_WORDS.fullmatch(word)] or gold
    if not _has_in_a_row(words, gold) and not _has_close_together(words, wanted):
        new = [word for word in wanted if word not in question]
        return Likeness.PARTIAL if any(_has(words, word) for word in new) else Likeness.UNLIKE
    clauses = [clause for clause in _CLAUSE_BREAK.split(answer) if _has(_words(clause), wanted[-1])]
    own_words = [_TOKEN.sub(lambda token: "" if token[0] in gold else token[0], clause) for clause in clauses]
    denied = [_denies(words) for words in own_words]
    if denied and all(denied):
        return Likeness.DENIED
    hedged = all(_HEDGE.search(words) for words in own_words) or RETRACTION.search(answer)
    # "Is it Sydney or Canberra?" invites an answer that names both.
    if any(denied) or hedged or _has_in_a_row(question, gold) or _has_a_rival_number(words, gold, question):
        return Likeness.HEDGED
    return Likeness.STATED


def _has_a_rival_number(words: list[str], gold: list[str], question: list[str]) -> bool:
    """Whether a number of the same kind comes after a gold that is a number, as when that is a step of the working."""
    if len(gold) > 1 or not _NUMBER.fullmatch(gold[0]):
        return False
    is_year = bool(_YEAR.fullmatch(gold[0]))
    numbers = [word for word in words if _NUMBER.fullmatch(word) and bool(_YEAR.fullmatch(word)) == is_year]
    return [number for number in numbers if number in gold or number not in question][-1:] != gold


def _denies(words: str) -> bool:
    if _DENIAL.search(words):
        return True
    denying = any(language.uses(words, "negation", "wrong") for language in LANGUAGES.values())
    return denying and identify(words)[0] != "en"


def _has_in_a_row(words: Sequence[str], wanted: Sequence[str]) -> bool:
    """Not as part of a longer formula."""
    padded, width = ["", *words, ""], len(wanted)
    return any(
        padded[start : start + width] == list(wanted) and not {padded[start - 1], padded[start + width]} & _OPERATORS
        for start in range(1, len(padded) - width)
    )


def _has_close_together(words: Sequence[str], wanted: Sequence[str]) -> bool:
    """As "6 March 2018" has "March 6, 2018", and "John F. Kennedy" has "John Kennedy"."""
    if not any(word.isalpha() and len(word) > 2 for word in wanted):
        return False  # in a formula, the order counts
    width = len(wanted) + 2
    starts = (start for start, word in enumerate(words) if _has(wanted, word))
    return any(all(_has(words[start : start + width], word) for word in wanted) for start in starts)


def _has(words: Sequence[str], wanted: str) -> bool:
    return wanted in words or (wanted.isalpha() and (f"{wanted}s" in words or wanted.removesuffix("s") in words))


def _prepared(text: str) -> str:
    """In lower case, without markup or Latin accents, and with English number words as digits."""
    letters = unicodedata.normalize("NFD", plain(text[:_MAX_CHARS]).casefold())
    unaccented = unicodedata.normalize("NFC", re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", letters))
    scaled = _SCALE.sub(lambda scale: _EXPONENTS[scale[1]], _ONE_OF_A_UNIT.sub("1", unaccented))
    return str(alpha2digit(scaled, "en", threshold=0))


def _words(prepared: str) -> list[str]:
    tokens = _TOKEN.finditer(prepared)
    words = [_number(token) if token["number"] else _SAME_AS.get(token[0], token[0]) for token in tokens]
    # The A of "vitamin A" is no article.
    return [word for word in words[:-1] if word not in _ARTICLES] + words[-1:]


def _number(token: re.Match[str]) -> str:
    """One spelling for each value. A comma marks thousands where it can, as in 1,000, and else the decimals."""
    written = token["number"]
    digits = re.sub("[,' ]", "", written) if _THOUSANDS.fullmatch(written) else written.replace(",", ".")
    return str(Fraction(Decimal(digits)) / int(token["denominator"] or 1))
