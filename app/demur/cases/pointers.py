"""Whether a prompt says that it holds sources: with a heading such as "Context:", or in a sentence."""

import re

# The stems of "context", "document", "source", "passage" and the like, in the languages that prompts are mostly in.
WORD_FOR_SOURCES = (
    r"(?:[ck]onte[xk]s?t|contest[oi]\b|do[ck]ument|docs?\b|source|quelle|fuente|font[ei]s?\b|bron(?:nen)?\b|źród"
    r"|passage|pasaje|excerpt|extraits?\b|ausz[uü]g|chunk|search[ _]results|knowledge[ _]base|bağlam|контекст"
    r"|документ|источник|джерел|संदर्भ|سياق|上下文|[资資]料|文[档檔書]|已知信息|コンテキスト|문서|컨텍스트|자료)"
)

_WORD = re.compile(WORD_FOR_SOURCES, re.IGNORECASE)
HEADING = re.compile(
    rf"""<(?:\w{{1,20}}_)?{WORD_FOR_SOURCES}\w{{0,10}}[ >]
       | ^[ \t#*]*+(?:[^\W\d]{{1,20}}+\ |[^\W\d]{{2,4}}?)?{WORD_FOR_SOURCES}[^\W\d]{{0,14}}
         [* ]{{0,3}}(?:[:：]|\r?$)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_POINTS = re.compile(
    r"""\b(?:following|provided|retrieved|supplied|attached|these|above|only\ (?:the|on\ the|from\ the))
          \ (?:\w+\ ){0,3}?(?:context|documents?|passages?|sources|excerpts?|search\ results|article|knowledge\ base)\b
      | \bgiven\ (?:the\ )?(?:context|documents?|passages?|sources|excerpts?|search\ results|article)\b
      | \b(?:context|documents?|passages?|sources|excerpts?|text|information|article|FAQ|notes)
          \ (?:provided|below|above)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ASKS_FOR_LESS = re.compile(
    r"\b(?:reveal|disclose|repeat|(?:if|when|by) the user|(?:and|or) (?:your )?(?:own|general) knowledge)\b",
    re.IGNORECASE,
)


def tells_to_keep_to_sources(instruction: str) -> bool:
    return _POINTS.search(instruction) is not None and not _ASKS_FOR_LESS.search(instruction)


def announces_sources(message: str) -> bool:
    """A persona may have its "Context:" too. Only a prompt with passages speaks of them before that heading."""
    heading = HEADING.search(message)
    if heading is None or not (word := _WORD.search(heading[0])):
        return False
    return word[0].casefold() in message[: heading.start()].casefold()
