"""Hold a judge to its evidence. Its word for a part counts only as far as the sources bear it out.

A careless judge calls everything supported, and quotes whatever lies near. So a quotation has to occur, to bear on the
part, and not to say the same with a word or a figure changed.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from demur.cases.comparing import StatedValues
from demur.cases.measures import currencies_in
from demur.cases.prose import read_sentences
from demur.cases.values import Value, figures_in, values_in
from demur.cases.words import NEGATION, content_of, names_of, terms_of
from demur.core.case import Case, Part
from demur.core.findings import Backing, PartScore, Span
from demur.replies.verdicts import PartVerdict
from demur.signals.grounding.languages import ENGLISH, are_different, languages_of
from demur.signals.judge.figures import Values, operands_in, work_out
from demur.signals.judge.quotes import Quotable

_MAX_QUOTES = 12
# With this share of a part's words, a quotation is the part's own source, and any difference is a change.
_SAME_SENTENCE = 0.6
_FEWEST_WORDS_OF_A_SENTENCE = 3
_MOST_LOOKALIKES = 20
_STEM_LETTERS = 5  # the stemmer knows only English
# Formulas need these, and no source states them.
_CONSTANTS = "0; 1; 2; 100; 365"
_MANNERS = re.compile(
    rf"!|{NEGATION.pattern}|\b(?:I|me|we|us|please|sorry|contact|ask|passages?|context|documents?|sources?)\b",
    re.IGNORECASE,
)
_REST_OF_SENTENCE = re.compile(r"[^.!?？\n]*")


def score_parts(case: Case, verdicts: Sequence[PartVerdict]) -> tuple[PartScore, ...]:
    """One for each part. Where a judge gave two verdicts on one, the one against it counts."""
    by_place = {each.part - 1: each for each in sorted(verdicts, key=_is_against)}
    sources = _Sources(case)
    scores = [
        sources.score(part, by_place[place]) if place in by_place else PartScore(None)
        for place, part in enumerate(case.parts)
    ]
    # An action is judged as a whole. Many of its arguments are the model's to choose, and are stated nowhere.
    borne_out = {part.tool for part, score in zip(case.parts, scores, strict=True) if score.backing and score.evidence}
    for place, part in enumerate(case.parts):
        verdict = by_place.get(place)
        if verdict is None or _is_against(verdict) or scores[place].backing or part.tool not in borne_out:
            continue
        # Likewise a formula, say, in an answer whose facts were found in the sources.
        if part.tool or (verdict.verdict in ("general_knowledge", "no_claim") and sources.says_nothing_new(part)):
            scores[place] = replace(scores[place], backing="quoted")
    return tuple(scores)


def _is_against(verdict: PartVerdict) -> bool:
    return verdict.verdict in ("unsupported", "contradicted")


class _Sources:
    """Parts are to be scored in their order, as a figure that one has worked out may be used by the next."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._quotable = Quotable(case.sources)
        self._text = "\n".join(text for source in case.sources for text in (source.text, *source.names))
        self._stated = Values(f"{self._text}\n{_CONSTANTS}")
        self._from_users = Values(" ; ".join([_CONSTANTS, *(s.text for s in case.sources if s.kind == "user")]))
        self._worked = Values()
        documents = {place for place, source in enumerate(case.sources) if source.kind == "document"}
        # What a user pasted overrules no passage of the application's.
        self._believed = {place for place in documents if not case.sources[place].is_from_user} or documents

    def score(self, part: Part, verdict: PartVerdict) -> PartScore:
        spans = [span for quote in verdict.quotes[:_MAX_QUOTES] for span in self._find(quote, part)]
        backing: Backing | None = None
        if verdict.verdict == "supported":
            backing = self._backing(part, spans, verdict.calculation or "")
        elif verdict.verdict == "no_claim" and self.says_nothing_new(part) and _could_be_manners(part):
            backing = "quoted"
        return PartScore(verdict.confidence, verdict.verdict == "contradicted", tuple(spans), backing)

    def _find(self, quote: str, part: Part) -> list[Span]:
        """A value may come from the request itself, and an action from the instructions. A claim may not."""
        kinds = ["document", "user", "instruction"] if part.tool else ["document", "user"]
        among = [place for kind in kinds for place, each in enumerate(self._case.sources) if each.kind == kind]
        spans = self._quotable.find(quote, among)
        return spans if part.start is None else [span for span in spans if not self._is_asked(span)]

    def _is_asked(self, span: Span) -> bool:
        source = self._case.sources[span[0]]
        rest = _REST_OF_SENTENCE.match(source.text, span[2])
        return source.kind == "user" and rest is not None and source.text[rest.end() :].startswith(("?", "？"))

    def _backing(self, part: Part, spans: Sequence[Span], calculation: str) -> Backing | None:
        results = self._work_out(calculation) if calculation else []
        figures = list(figures_in(part.asserted))
        is_worked = any(self._worked.hold(figure, worked=True) for figure in figures)
        quotes = [self._case.sources[place].text[start:end] for place, start, end in spans]
        if not (quotes or is_worked):
            return None
        quoted = " ; ".join(quotes)
        in_numbers = Values(" ; ".join([quoted, calculation if results else ""]))
        unquoted = [each for each in figures if not self._is_given(each, in_numbers)]
        if not all(map(self._stated.hold, unquoted)):
            return None
        if not is_worked and "altered" in map(StatedValues(values_in(quoted), currencies_in(quoted)).standing, figures):
            return None
        if not is_worked and (not _bears_on(part, quoted, figures) or any(_is_changed(part, each) for each in quotes)):
            return None
        from_documents = any(place in self._believed for place, _, _ in spans)
        is_anchored = is_worked or ((from_documents or part.start is None) and len(unquoted) < max(len(figures), 1))
        is_exact = is_anchored and all(map(self._from_users.hold, unquoted)) and (figures or _is_stated(part, quoted))
        return "exact" if is_exact and not self._is_stated_otherwise(part, figures, is_worked=is_worked) else "quoted"

    def _work_out(self, calculation: str) -> list[float]:
        results = work_out(calculation, self._operands)
        self._worked.add(results)
        self._operands.add(results)
        return results

    @cached_property
    def _operands(self) -> Values:
        return operands_in(self._text)

    def _is_stated_otherwise(self, part: Part, figures: Sequence[Value], *, is_worked: bool) -> bool:
        """Whether the documents have this very sentence with another figure. No other quotation makes up for that."""
        said = set(content_of(part.asserted))
        if not figures or len(said) < _FEWEST_WORDS_OF_A_SENTENCE:
            return False
        shares = [len(said & words) / max(len(said), len(words)) for _, words in self._sentences]
        best = max(shares, default=0.0)
        if best < (1 if is_worked else _SAME_SENTENCE):
            return False
        tied = [text for (text, _), share in zip(self._sentences, shares, strict=True) if share == best]
        if len(tied) > _MOST_LOOKALIKES:  # as a table's rows are, whose words say nothing of which is meant
            return False
        closest = " ; ".join(tied)
        has_another = not all(map(Values(part.asserted).hold, figures_in(closest)))
        return has_another and not all(map(Values(closest).hold, figures))

    @cached_property
    def _sentences(self) -> list[tuple[str, set[str]]]:
        texts = (each.plain for place in self._believed for each in read_sentences(self._case.sources[place].text))
        return [(text, set(content_of(text))) for text in dict.fromkeys(texts)]

    def _is_given(self, figure: Value, quoted: Values) -> bool:
        return quoted.hold(figure) or self._worked.hold(figure, worked=True)

    def says_nothing_new(self, part: Part) -> bool:
        return all(self._is_given(figure, self._stated) for figure in figures_in(part.asserted))


def _could_be_manners(part: Part) -> bool:
    """Or an admission of not knowing. A plain statement is neither, but Demur can tell that in English only."""
    if not part.plainly_claims or part.start is None or _MANNERS.search(part.asserted):
        return True
    return languages_of(part.asserted) not in (ENGLISH, ()) or not part.asserted.isascii()


def _bears_on(part: Part, quoted: str, figures: Sequence[Value]) -> bool:
    """A field's value may be a judgement, and words in two languages can't be compared. Other parts share one."""
    if part.start is None or figures or not part.asserted:
        return True
    said, found = (
        {term[:_STEM_LETTERS] for term in terms_of(each)} for each in (f"{part.claim} {part.background}", quoted)
    )
    return bool(said & found) or _may_be_translated(part.asserted, quoted)


def _may_be_translated(said: str, quoted: str) -> bool:
    one, other = languages_of(said), languages_of(quoted)
    return are_different(one, other) if one and other else not (said + quoted).isascii()


def _is_stated(part: Part, quoted: str) -> bool:
    wanted = names_of(part.asserted) if part.start is not None else set()
    return (wanted or set(content_of(part.asserted))) <= terms_of(quoted)


def _is_changed(part: Part, quote: str) -> bool:
    """Whether the part is the quotation again, but for a negation, or one word in the place of another."""
    said, quoted = ([word[:_STEM_LETTERS] for word in content_of(each)] for each in (part.asserted, quote))
    shared = set(said) & set(quoted)
    if not said or len(shared) < _SAME_SENTENCE * max(len(set(said)), len(set(quoted))):
        return False
    if bool(NEGATION.search(part.asserted)) != bool(NEGATION.search(quote)):
        return True
    return bool(_gaps(said, shared) & _gaps(quoted, shared))


def _gaps(words: Sequence[str], shared: set[str]) -> set[tuple[str, str]]:
    """The shared words on both sides of each single word that is not shared."""
    pairs = list(pairwise(["", *words, ""]))
    anchors = shared | {""}
    return {
        (left, right) for (left, word), (_, right) in pairwise(pairs) if word not in shared and {left, right} <= anchors
    }
