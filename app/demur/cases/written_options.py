"""Find the lettered lines in a question that could be its options."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import pairwise

from demur.core.task import LETTERS

_MARKER = r"(?P<open>[(\[（]?)(?P<letter>[A-Za-zＡ-Ｚ])(?P<close>[)\]）．、：]|[.:](?=\s|[^\x00-\x7f]))"
_OPTION_LINE = re.compile(rf"\s*(?:[-*•] )?{_MARKER}\s*(?P<text>\S.*)")
_AFTER_WIDE_GAP = re.compile(rf"(?<=\s\s|.[\t\u3000]){_MARKER}")
_AFTER_ANY_GAP = re.compile(rf"(?<=\s){_MARKER}")
_AFTER_THE_QUESTION = re.compile(r"(?<=[?？])\s*(?=[(（]?A[.)）．、])")
_MAX_LINE_TO_SPLIT = 2_000

_Run = dict[int, re.Match[str]]  # option lines, by their number


@dataclass(frozen=True, slots=True)
class WrittenOptions:
    """`stem` is the question without them. `like_speech` says that they look as much like the turns of a dialogue."""

    stem: str
    options: dict[str, str]
    like_speech: bool = False


def find_written_options(question: str) -> WrittenOptions:
    """The last run of lines that starts at A and keeps to one style, unless it is code or plainly a dialogue."""
    lines = _one_to_a_line(question.splitlines())
    if not (run := _last_run(lines)):
        return WrittenOptions(question, {})
    starts = list(run)
    ends = [*starts[1:], starts[-1] + 1]
    options = {
        _letter(run[start]): "\n".join([run[start]["text"], *lines[start + 1 : end]]).strip()
        for start, end in zip(starts, ends, strict=True)
    }
    after = [line for line in lines[ends[-1] :] if line.strip().lower() != "answer:"]
    like_speech = _has_colon(run[starts[0]]) and all(text[-1] in ".?!。？！" for text in options.values())
    return WrittenOptions("\n".join([*lines[: starts[0]], *after]), options, like_speech and len(options) < 4)


def _lettered_lines(lines: list[str]) -> _Run:
    """Those outside fenced code. A fence that is never closed is no fence."""
    fences = [number for number, line in enumerate(lines) if line.lstrip().startswith("```")]
    code = {number for start, end in zip(fences[::2], fences[1::2], strict=False) for number in range(start, end)}
    matches = {number: _OPTION_LINE.fullmatch(line) for number, line in enumerate(lines) if number not in code}
    return {number: match for number, match in matches.items() if match}


def _last_run(lines: list[str]) -> _Run:
    lettered = _lettered_lines(lines)
    runs: list[_Run] = []
    previous = None
    for number, line in lettered.items():
        if _letter(line) == "A":
            runs.append({})
        elif not (previous and _follows(line, previous)):
            continue
        runs[-1][number] = previous = line
    spoken = _turns_taken_again(lines, lettered)
    return next((run for run in reversed(runs) if len(run) > 1 and not spoken & run.keys()), {})


def _turns_taken_again(lines: list[str], lettered: _Run) -> set[int]:
    """Neighbouring lines such as "B: ..." and then "A: ...". Options never go back; speakers do."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    turns = {number: _letter(line) for number, line in lettered.items() if _has_colon(line)}
    pairs = [(one, other) for one, other in pairwise(filled) if one in turns and other in turns]
    return {number for one, other in pairs if turns[other] <= turns[one] for number in (one, other)}


def _one_to_a_line(lines: list[str]) -> list[str]:
    """Give a line each to the options of the last list, if it has several to a line."""
    lettered = _lettered_lines(lines)
    first = next((number for number in reversed(lettered) if _letter(lettered[number]) == "A"), None)
    if first is None:
        return _split_from_the_question(lines)
    rows, end = [lettered[first]], first + 1
    for number in range(first + 1, len(lines)):
        if number in lettered and _style(lettered[number]) == _style(rows[0]):
            rows.append(lettered[number])
            end = number + 1
        elif lines[number].strip():
            break
    cells = _cells(rows, _AFTER_WIDE_GAP, in_columns=True)
    # A single space is weak evidence, as in "D. Infection by E. coli". So the first line must have several too.
    if not cells and len(_split_row(rows[0], _AFTER_ANY_GAP)) > 1:
        cells = _cells(rows, _AFTER_ANY_GAP)
    return [*lines[:first], *cells, *lines[end:]] if cells else lines


def _split_from_the_question(lines: list[str]) -> list[str]:
    """As in "Which is a metal? (A) Wood (B) Iron (C) Wool"."""
    for number, line in reversed(list(enumerate(lines))):
        if len(line) <= _MAX_LINE_TO_SPLIT and (gap := _AFTER_THE_QUESTION.search(line)):
            row = _OPTION_LINE.fullmatch(line[gap.end() :])
            cells = _cells([row], _AFTER_ANY_GAP) if row else []
            return [*lines[:number], line[: gap.start()], *cells, *lines[number + 1 :]] if cells else lines
    return lines


def _cells(rows: list[re.Match[str]], marker: re.Pattern[str], *, in_columns: bool = False) -> list[str]:
    """The options in these rows, if splitting gives more of them, and each letter from A on exactly once."""
    grid = [_split_row(row, marker) for row in rows]
    cells = [cell for row in grid for cell in row]
    if in_columns or (len(grid) > 1 and len(set(map(len, grid))) == 1):
        cells.sort()  # the letters may run down the page
    complete = "".join(letter for letter, _ in cells) == LETTERS[: len(cells)]
    enough = len(cells) > len(rows) and (in_columns or len(cells) > 2)  # "A. John B. Watson" is one name
    return [text for _, text in cells] if complete and enough else []


def _split_row(row: re.Match[str], marker: re.Pattern[str]) -> list[tuple[str, str]]:
    """The letter and the whole text of each option in a line."""
    line = row.string
    later = marker.finditer(line, row.start("text") + 1, _MAX_LINE_TO_SPLIT)
    markers = [row, *(each for each in later if _style(each) == _style(row) and line[each.end() :].strip())]
    starts = [each.start("open") for each in markers]
    texts = [line[start:end].rstrip(" \t\u3000,;|，；") for start, end in pairwise([*starts, len(line)])]
    return list(zip(map(_letter, markers), texts, strict=True))


def _follows(line: re.Match[str], previous: re.Match[str]) -> bool:
    """One letter may be skipped, as when an option has been struck out."""
    return _style(line) == _style(previous) and ord(line["letter"]) - ord(previous["letter"]) in (1, 2)


def _style(line: re.Match[str]) -> tuple[str, str, bool]:
    return line["open"], line["close"], line["letter"].isupper()


def _has_colon(line: re.Match[str]) -> bool:
    return line["close"] in ":："


def _letter(line: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", line["letter"]).upper()
