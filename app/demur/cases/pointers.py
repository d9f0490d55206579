"""Whether a prompt says that it holds sources: with a heading such as "Context:", or in a sentence."""

import re

# The stems of "context", "document", "source", "passage" and the like, in the languages that prompts are mostly in.
WORD_FOR_SOURCES = (
    r"(?:[ck]onte[xk]s?t|contest[oi]\b|do[ck]ument|docs?\b|source|quelle|fuente|font[ei]s?\b|bron(?:nen)?\b|źród"
    r"|passage|pasaje|excerpt|extraits?\b|ausz[uü]g|chunk|search[ _]results|knowledge[ _]base|bağlam|контекст"
    r"|документ|источник|джерел|संदर्भ|سياق|上下文|[资資]料|文[档檔書]|已知信息|コンテキスト|문서|컨텍스트|자료)"
)

SOURCES_WORD = re.compile(WORD_FOR_SOURCES, re.IGNORECASE)
# Not "Context: I am a beginner", nor "Resources" or "Documentation".
HEADING = re.compile(
    rf"""<(?:\w{{1,20}}_)?{WORD_FOR_SOURCES}\w{{0,3}}[ >]
       | ^[ \t\#*]*+(?:[^\W\d]{{1,20}}+\ |[^\W\da-z]{{2,4}}?)?{WORD_FOR_SOURCES}[^\W\d]{{0,3}}
         [* ]{{0,3}}(?:[:：](?!\s*+(?-i:I|My)\b)|\r?$)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_POINTS = re.compile(
    r"""\b(?: (?:following|provided|retrieved|supplied|attached|these|above|only\ (?:the|on\ the|from\ the)
                |given(?!\ \w+(?<!the)\ context))
              \ (?:\w+\ ){0,3}?
              (?:context|documents?|passages?|sources|excerpts?|search\ results|article|knowledge\ base)
            | (?:context|documents?|passages?|sources|excerpts?|text|information|article|FAQ|notes)
              \ (?:provided|below|above)(?!\ by\ the\ user) )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_ASKS_SOMETHING_ELSE = re.compile(r"\b(?:reveal|disclose|repeat|(?:if|when) the user has)\b", re.IGNORECASE)
_ALLOWS_MORE = re.compile(r"\b(?:and|or) (?:your )?(?:own|general) knowledge\b", re.IGNORECASE)
_ASKS_FOR_A_SUMMARY = re.compile(
    r"(?:^|[.!] )(?:please |you )?"
    r"(?:summari[sz]e|tl;?dr|fass\w* [^.!:]{0,60}zusammen|résume|resume (?:el|este)|riassum)",
    re.IGNORECASE,
)
_OPENING_CHARS = 200


def tells_to_keep_to_sources(instruction: str) -> bool:
    if (pointer := _POINTS.search(instruction)) is None or _ALLOWS_MORE.search(instruction):
        return False
    return not _ASKS_SOMETHING_ELSE.search(instruction, 0, pointer.start())


def asks_for_a_summary(message: str) -> bool:
    return _ASKS_FOR_A_SUMMARY.search(message, 0, _OPENING_CHARS) is not None


def announces_sources(message: str) -> bool:
    """A persona may have its "Context:" too. Only a prompt with passages speaks of them before that heading."""
    heading = HEADING.search(message)
    if heading is None or not (word := SOURCES_WORD.search(heading[0])):
        return False
    return word[0].casefold() in message[: heading.start()].casefold()
