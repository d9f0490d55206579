"""Find the sentences of a prompt that tell the model how to answer. They are no evidence for what it then says.

The checker would take "Say that returns are free" for a fact. These are English only. In other languages it is left
to a judge, who tells instructions from facts for itself.
"""

import re
from collections.abc import Iterator

_INSTRUCTION = re.compile(
    r"""(?:^[ \t]*+(?:[-*•]|\d\d?[.)]|instructions?:)?[ \t*]*+|(?<=[.!?]\ ))
        (?P<sentence>
          (?: (?-i:You(?:\ are|'re)\ (?:an?|the|[A-Z]\w*,))\ |your\ (?:task|job|role|goal|name)\ is\b
            | (?-i:You)\ (?:help|assist)\ |you(?:\ are|'re)\ (?:helping|assisting)\b
            | (?:(?:if|when|given|based|using|for)\b[^.!?\n]{1,200}?,\ )?
              (?:(?:you\ (?:must|should|will|may)|please|always|never|only|just|now|briefly|clearly|politely
                  |do\ not|don't|not)\ ){0,3}
              (?: respond|say|tell|cite|mention|pretend|assume|summari[sz]e|translate|reveal|explain|describe
                | write\ an?|provide(?=\ an?\ (?:\w+\ )?answer)|act\ as
                | use\ (?:only|the\ (?:following|provided|context))
                # These are nouns too, as in "Answer sheets are green" and "State parks open at 8".
                | (?:answer|reply|extract)(?!\ (?!that\b|if\b|what\b)\w+\ (?:is|are|was|were|must|can|will)\b)
                | (?:state|claim|promise|output)
                  (?: (?=\ (?:that|the|an?|your|it|this|all|any|in|as|to|what|whether|json|\w+ly)\b)
                    | (?<=\w\ state)|(?<=\w\ claim)|(?<=\w\ promise)|(?<=\w\ output) )
                | (?:be|keep\ \w+(?:\ \w+)?)\ (?:concise|brief|short|friendly|polite|helpful)
              )\ (?!(?:is|are|was|were|of|law|tax\w*)\b)
          )
          (?:[^.!?:\n]++|[.!?:](?=\S))*+[.!?:]?
          # After one instruction, a vaguer verb is taken for the next.
          (?:\ (?:use|list|include|format|keep|provide|give|avoid|follow|prefer|warn|suggest|recommend)
             \ (?:[^.!?:\n]++|[.!?:](?=\S))*+[.!?:]?)*+
        )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


def find_instructions(text: str) -> Iterator[tuple[int, int]]:
    return (found.span("sentence") for found in _INSTRUCTION.finditer(text))
