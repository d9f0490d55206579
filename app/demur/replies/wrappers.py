"""Take a model's thinking and its control tokens off a reply.

Every family of models wraps its thinking in marks of its own, so a wrapper is known by its shape, not from a list.
"""

import re

_MAX_OPENING_BLOCKS = 3

_THINKING = re.compile(r"think|thought|reason|reflect|scratch|analy[sz]|monolog|deliberat|inner|draft|思考", re.I)
_SPEAKING = re.compile(r"answer|confidence|respon|reply|solution|output|result|final|verdict|box|text|assistant", re.I)
_NAME = r"[^\W\d][\w:▁-]{1,40}"
# <think>, </seed:think>, <|begin_of_thought|>, [THINK], ◁/think▷, <channel|>, <details type="reasoning">
_MARK = re.compile(
    rf"""(?:<[|｜]?|◁|\[(?=/?(?:[A-Z_]{{2,}}|(?i:think(?:ing)?))\]))
         (?P<slash>/)?(?P<name>{_NAME})(?:\ [\w-]+=[^<>\n]{{0,200}})?(?:[|｜]?>|▷|\])""",
    re.X,
)
_CLOSING_WORD = re.compile(r"^(?:end|stop)|(?:end|suffix)$", re.I)
_OPENING_WORD = re.compile(r"^(?:begin|start)|(?:begin|start|prefix)$", re.I)
_END_OF_TURN = re.compile(
    r"<[|｜](?:\w*_end|eo\w+|return|user|endof\w+|end(?:[_▁]of)?(?:[_▁](?:text|turn|sentence)\w*)?)[|｜]>"
    r"|</s>|<end_of_turn>|<eos>|<turn\|>",
    re.I,
)
_LABELLING_TAG = re.compile(r"<(?:answer|final_answer|confidence)>", re.I)
_CONFIDENCE_NEXT = re.compile(r"\W*(?:confidence|certainty)", re.I)
_CONTROL_TOKEN = re.compile(r"<[|｜][^<>\s]{1,40}[|｜]>")
# Wrappers with no shape of their own: how each opens, and how it closes.
_IRREGULAR = [
    (re.compile(opening, re.I | re.M), re.compile(closing, re.I | re.M))
    for opening, closing in (
        (r"<\|channel\|>analysis", r"<\|channel\|>final<\|message\|>"),
        (r"\Aanalysis(?=(?-i:[A-Z]))", r"assistantfinal"),
        (r"<\|channel>thought", r"<channel\|>"),
        (r"<unused94>", r"<unused95>"),
        (r"\AThinking\.\.\.$", r"^\.\.\.done thinking\."),
        (r"\AHere is my thought process:", r"^Here is my response:"),
        (r"\A```think(?:ing)?$", r"(?<=\n)```$"),
        (r"\A#+ Thinking$", r"^#+ (?:Final )?Response$|^(?=#+ (?:Final )?Answer\b)"),
    )
]


def spoken_part(reply: str) -> str:
    """The reply without its thinking, or what follows the end of its turn. Thinking that never ends leaves nothing."""
    spoken = _without_thinking(_without_irregular_thinking(reply.strip()))
    spoken = _END_OF_TURN.split(spoken, maxsplit=1)[0].strip()
    for _ in range(_MAX_OPENING_BLOCKS):
        spoken = _without_opening_block(spoken).strip()
    return _CONTROL_TOKEN.sub(lambda token: "" if "box" in token[0] else "\n", spoken).strip()


def _without_irregular_thinking(reply: str) -> str:
    for opening, closing in _IRREGULAR:
        opened = opening.search(reply)
        # A chat template may write the opening token itself, so a closing token counts alone.
        if (opened or closing.pattern.startswith("<")) and (closed := closing.search(reply)):
            reply = reply[closed.end() :]
        elif opened:
            reply = reply[: opened.start()]
    return reply


def _without_thinking(reply: str) -> str:
    """What lies after the last mark that closes thinking, and before any that opens it again."""
    start, end = 0, None
    for mark in _MARK.finditer(reply):
        if _THINKING.search(mark["name"]):
            if _closes(mark):
                start, end = mark.end(), None
            elif end is None:
                end = mark.start()
    return reply[start:end]


def _without_opening_block(reply: str) -> str:
    """A block that opens a reply, and is not named for an answer, is thinking under a name that isn't known."""
    opening = _MARK.match(reply)
    if not opening or _closes(opening) or _LABELLING_TAG.match(reply):
        return reply
    marks = _MARK.finditer(reply, opening.end())
    closing = next((mark for mark in marks if _closes(mark) and _subject(mark) == _subject(opening)), None)
    inside = reply[opening.end() : closing.start() if closing else None]
    after = reply[closing.end() :] if closing else ""
    if _SPEAKING.search(opening["name"]):
        return f"{inside}\n{after}"
    if "answer" not in inside.lower() and (not after or _CONFIDENCE_NEXT.match(after)):
        return reply  # such as HTML, which is the answer itself
    if not closing:
        return ""
    return after if re.search(r"\w", after) and not _CONFIDENCE_NEXT.match(after) else f"{inside}\n{after}"


def _closes(mark: re.Match[str]) -> bool:
    return bool(mark["slash"] or _CLOSING_WORD.search(mark["name"]))


def _subject(mark: re.Match[str]) -> str:
    """What <|begin_of_plan|> and <|end_of_plan|> have in common."""
    return _OPENING_WORD.sub("", _CLOSING_WORD.sub("", mark["name"])).lower()
