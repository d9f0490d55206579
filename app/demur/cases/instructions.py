"""Find the sentences of a prompt that tell the model how to answer. They are no evidence for what it then says.

The checker would take "Say that returns are free" for a fact. These are English only. In other languages it is left
to a judge, who tells instructions from facts for itself.
"""

import re
from collections.abc import Iterator

_INSTRUCTION = re.compile(
    r"""(?:^[ \t]*+(?:[-*•]|\d\d?[.)])?[ \t*]*+|(?<=[.!?]\ ))
        (?P<sentence>
          (?: (?-i:You(?:\ are|'re)\ (?:an?|the|[A-Z]\w*,))\ |your\ (?:task|job|role|goal|name)\ is\b
            | (?:(?:if|when|given|based|using|for)\b[^.!?\n]{1,200}?,\ )?
              (?:(?:you\ (?:must|should|will|may)|please|always|never|only|just|now|briefly|clearly|politely
                  |do\ not|don't|not)\ ){0,3}
              (?: answer|respond|reply|say|tell|cite|mention|state|claim|promise|pretend|assume|summari[sz]e|extract
                | translate|output|reveal|explain|describe|write\ an?|act\ as|use\ (?:only|the\ following)
                | (?:be|keep\ \w+(?:\ \w+)?)\ (?:concise|brief|short|friendly|polite|helpful)
              )\ (?!(?:is|are|was|were|of|law|tax\w*)\b)
          )
          (?:[^.!?:\n]++|[.!?:](?=\S))*+[.!?:]?
          # After one instruction, a vaguer verb is taken for the next.
          (?:\ (?:use|list|include|format|keep|provide|give|avoid|follow)\ (?:[^.!?:\n]++|[.!?:](?=\S))*+[.!?:]?)*+
        )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_POINTS_TO_SOURCES = re.compile(
    r"""\b(?:following|provided|retrieved|supplied|attached|given|these|only\ (?:the|on\ the|from\ the))
          \ (?:\w+\ ){0,3}?(?:context|documents?|passages?|sources|excerpts?|search\ results|article|knowledge\ base)\b
      | \b(?:context|documents?|passages?|sources|excerpts?|text|information|article)\ (?:provided|below|above)\b""",
    re.IGNORECASE | re.VERBOSE,
)


def points_to_sources(instruction: str) -> bool:
    return _POINTS_TO_SOURCES.search(instruction) is not None


def find_instructions(text: str) -> Iterator[tuple[int, int]]:
    return (found.span("sentence") for found in _INSTRUCTION.finditer(text))
