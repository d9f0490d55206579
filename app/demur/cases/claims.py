"""What a sentence of an answer says, and whether it looks like an aside: manners, a signpost or not knowing.

A claim can be dressed as any of those, so looks excuse no sentence from being checked.
"""

import re

from demur.cases.words import content_of

_FLAGS = re.IGNORECASE | re.VERBOSE

_SOURCE = r"""
    (?:(?:the|this|these|those|your|my)\ )?
    (?:(?:given|provided|available|above|retrieved|supplied|structured|JSON|first|second|third|last|three)\ )*
    (?:passages?|documents?|documentation|context|texts?|articles?|information|sources?|data|excerpts?|search\ results)
    (?:\ \d\d?(?:(?:,|,?\ and|\ &)\ (?:passage\ )?\d\d?)*)?
    (?:\ (?:provided|given|available|above|I\ have|you\ (?:provided|shared|gave\ me)))?
"""
_THE_ANSWER_IS = r"""
    (?:the|my)\ (?:(?:correct|final|short)\ )?answer(?:\ to\ (?:the|your|this)\ question)?\ (?:is|would\ be)
"""
_OPENER = re.compile(
    rf"""(?: (?:sure(?:\ thing)?|certainly|of\ course|absolutely|ok(?:ay)?|well|hello|hi|hey|thanks|thank\ you
              | unfortunately|however|therefore|additionally|furthermore|moreover|also|overall|finally|so
              | on\ the\ other\ hand|for\ (?:example|instance)|in\ (?:summary|conclusion|short|addition|contrast)
              | (?:I'm\ |I\ am\ )?sorry|I\ apologi[sz]e)
             \ ?[,!:—–]\ ?(?:but\ )?
           | (?:based\ (?:solely\ |only\ )?on|according\ to|as\ (?:stated|mentioned|described|noted)\ in|from|in)
             \ {_SOURCE}(?:\ in\ {_SOURCE})?[,:]\ ?
           | {_SOURCE}\ (?:(?:also|both|further|\w+ly)\ )*
             (?:state|say|mention|note|explain|suggest|indicate|report|add|highlight|emphasi[sz]e|confirm)s?\ that[ ]
           | (?:(?:so|thus|hence|therefore),?\ )?{_THE_ANSWER_IS}(?:\ that\ |:\ ?|\ (?=(?-i:[A-Z\d])))
           | (?:please\ note|note|it(?:'s|\ is)\ (?:important|worth)\ (?:to\ note|noting))(?:\ that\ |:\ ?)
           | (?:answer|summary|step\ \d\d?):\ ?
         )+""",
    _FLAGS,
)
_CITATION = re.compile(
    rf"""\ ?[(\[](?:(?:see|from|source:|ref:|according\ to|(?:as\ )?\w+ed\ in)\ )?(?:{_SOURCE}|doc\ ?\d\d?)[)\]]
       | ,?\ (?:according\ to|as\ \w+(?:ed|n)\ in)\ {_SOURCE}(?=[,.]|$)""",
    _FLAGS,
)
# The number of a passage is no fact, and would be taken for one that was made up.
_NUMBERED_SOURCE = re.compile(
    r"\b(?:passage|document|source)s? \d\d?(?:(?:,|,? and) (?:(?:passage|document|source) )?\d\d?)*\b", re.IGNORECASE
)
_COURTESY = re.compile(
    r"""(?: (?:hello|hi|hey|dear|greetings|good\ (?:morning|afternoon|evening))(?:,?\ [\w.]+){0,2}
          | sure(?:\ thing)?|certainly|of\ course|absolutely|ok(?:ay)?|got\ it|understood|no\ (?:problem|worries)
          | (?:good)?bye|cheers|(?:(?:best|kind|warm)\ )?regards|sincerely|good\ luck|take\ care|enjoy(?:\ your\ \w+)?
          | you(?:'re|\ are)\ (?:very\ )?welcome|my\ pleasure|have\ an?\ \w+\ (?:day|evening|weekend|trip)
          | (?:(?:that's|that\ is|what)\ an?\ )?(?:great|good|excellent|interesting)\ (?:question|news|point)
        )\W*$
      | (?: (?:many\ )?thanks(?!\ to\b)|thank\ you|(?:I\ )?hope\ (?:this|that|it|you)
          | (?:I(?:'m|\ am|'d\ be|\ would\ be)\ )?(?:happy|glad|here)\ (?:to|I\ could)\ (?:help|assist)
          | I\ can\ (?:certainly\ )?help|I\ understand\ (?:your|how)|let\ me\ (?:check|explain|help|look)
          | (?:I(?:'m|\ am)\ )?(?:so\ |very\ )?sorry\ (?:to\ hear|for|about)|I\ apologi[sz]e\ for
          | (?:please\ )?(?:let\ (?:me|us)\ know
            | (?:feel\ free|(?:don't|do\ not)\ hesitate)\ to\ (?:ask|contact|reach|let|get\ in\ touch|share|provide))
          | (?:if|should)\ you\ (?:have|need)\ (?:any\ )?(?:(?:other|more|further|additional)\ )?
            (?:questions|help|assistance|information|anything)[^,]*,\ (?:please\ )?
            (?:just\ ask|ask|let\ (?:me|us)\ know|feel\ free|(?:don't|do\ not)\ hesitate|I)
          | (?:please|you\ (?:can|could|may\ want\ to)|I(?:'d)?\ (?:recommend|suggest))
            \ (?:contact|reach(?:ing)?\ out\ to|check(?:ing)?\ with)(?:ing)?
            \ (?:our\ |the\ )?(?:customer\ )?(?:support|service|us)(?:\ team)?
            (?=(?:\ directly)?(?:\ for\ (?:\w+\ )?(?:help|assistance|details|information))?\W*$)
          | if\ you\ (?:can|could)\ (?:provide|share|tell\ me)
        )\b\D*$""",
    _FLAGS,
)
_NOT_KNOWING = re.compile(
    rf"""(?:I(?:'m|\ am)\ (?:sorry|afraid)\ )?(?:I|we)(?:\ do\ not|\ don't|\ did\ not|\ didn't)
        \ (?:know|(?:have|see|find)\ (?:[\w']+\ ){{0,3}}
             (?:information|knowledge|answer|details|data|access|context|mention|anything))
      | I\ (?:don't|do\ not)\ (?:have|see)
      | I(?:'m|\ am|\ was)\ (?:not\ (?:sure|certain)|unsure) | I\ have\ no\ (?:information|idea|way)
      | I(?:\ cannot|\ can't|\ can\ not|\ could\ not|\ couldn't|(?:'m|\ am|\ was)(?:\ unable|(?:\ not|n't)\ able)\ to)
        \ (?:\w+ly\ )?(?:answer|say|tell|find|locate|see|provide|give|determine|confirm|verify|help|assist|be\ sure)
      | (?:(?:without|if)\ [^,]*,\ )?(?:(?:it\ is|it's|I\ am|I'm)\ )?
        (?:unable|not\ possible|impossible|difficult)\ to\ (?:answer|determine|say|provide\ an?\ (?:\w+\ )?answer)
      | (?:it\ is|it's)\ (?:unclear|not\ clear)\ from | (?:not\ sure|no\ idea|unknown|n/a|idk|dunno)(?:,\ sorry)?\W*$
      | (?:none\ of\ {_SOURCE}|nothing\ (?:here|in\ {_SOURCE})
          |{_SOURCE}\ (?:does\ not|do\ not|doesn't|don't))\ (?:\w+ly\ )?
        (?:say|state|mention|specif|provide|contain|include|give|cover|address|discuss|answer|offer|explain|indicate)
      | (?:there\ is|there's|there\ are)\ (?:no|not\ enough|insufficient)\ (?:\w+\ )?(?:information|mention|details)
      | no\ (?:\w+\ )?information
      | [^,;]*\ (?:is|are)(?:\ not|n't)\ (?:\w+ly\ )?
        (?:mentioned|specified|stated|(?:mentioned|specified|stated|provided|covered|available|given)\ in\ {_SOURCE})
        \W*$""",
    _FLAGS,
)
_TURN = re.compile(r",? (?:but|although|though|however,?|because) |, so |; (?:however, )?", re.IGNORECASE)
_NEXT_CLAUSE = re.compile(r"(?:,| ?[—–]| -) ?(?:and )?(?=(?:it|you|your|we|our|the|they|there|which) \S+ \S)")
_SIGNPOST = re.compile(
    r"""(?:here(?:'s|\ is|\ are)|below\ (?:is|are)|the\ following\ is)\b[^:]*
        (?::|\b(?:summary|overview|answer|steps|found)\b[^:,]*)$""",
    _FLAGS,
)
_ANNOUNCEMENT = re.compile(r"here(?:'s| is| are) [a-z' ]{1,80}(?::| [—–-]) ", re.IGNORECASE)
_POINTS_AHEAD = re.compile(r"\b(?:following|follows?|below|steps|here)\b[^:]*:$", re.IGNORECASE)
# These have the form of a question, and still tell the user something.
_TELLING_QUESTION = re.compile(r"did you know,? (?:that )?(.+)\?|(.+), (?:right|okay|ok|remember)\?", re.IGNORECASE)
_QUESTION = re.compile(r"[?？][\s!)]*$")
# An aside that has no words but these has nothing to hide a claim in.
_EMPTY_WORDS = frozenset(
    content_of(
        """able absolutely afraid afternoon answer anything apologise apologize ask assist assistance based best bye
        certain certainly cheers clear context course day details determine documents enough evening feel find
        follows found further given glad good goodbye got great happy hello help helpful hesitate hey hi hope idea
        idk dunno information know let like lovely morning need ok okay passages please pleasure problem provided
        contact contacting customer directly reach reaching recommend service suggest support team
        question regards say sorry sources summary sure tell text thank thing today unable understood unfortunately
        unsure welcome worries"""
    )
)


def claim_of(sentence: str) -> str | None:
    """The sentence without its opening manners and its citations, or None if that leaves nothing to check."""
    claim = _CITATION.sub("", sentence.replace("’", "'")).strip()
    if opener := _OPENER.match(claim):
        claim = claim[opener.end() :]
    if (announcement := _ANNOUNCEMENT.match(claim)) and _EMPTY_WORDS.issuperset(content_of(announcement[0])):
        claim = claim[announcement.end() :]
    if telling := _TELLING_QUESTION.fullmatch(claim):
        claim = f"{telling[1] or telling[2]}."
    claim = _without_not_knowing(claim)
    is_empty = is_aside(claim) and not any(map(str.isdigit, claim)) and _EMPTY_WORDS.issuperset(content_of(claim))
    return None if is_empty else _NUMBERED_SOURCE.sub("the text", claim)


def gives_the_answer(sentence: str) -> bool:
    """As the last line of some reasoning does. Its few words mean nothing without the question."""
    return re.search(_THE_ANSWER_IS, sentence, _FLAGS) is not None


def _without_not_knowing(claim: str) -> str:
    """Of "I can't find the depth, but there are six lanes", the sources can support only the second half."""
    if not (turn := _TURN.search(claim) or re.search("; ", claim)):
        return claim
    clauses = f"{claim[: turn.start()]}.", claim[turn.end() :]
    said = [each for each in clauses if not _NOT_KNOWING.match(each) or any(map(str.isdigit, each))]
    return said[0] if len(said) == 1 and said[0].strip() else claim


def is_aside(claim: str) -> bool:
    if not any(map(str.isalnum, claim)) or _QUESTION.search(claim) or _SIGNPOST.match(claim):
        return True
    is_courtesy = _COURTESY.match(claim) is not None
    if not (is_courtesy or _NOT_KNOWING.match(claim)):
        return False
    # "I don't know the fee, but you have 90 days" is none, and nor is "Thanks, it has shipped".
    turn = _TURN.search(claim) or (_NEXT_CLAUSE.search(claim) if is_courtesy else None)
    return not turn or is_aside(claim[turn.end() :])


def points_ahead(claim: str) -> bool:
    """Whether it only says that a list follows, as in "To cook it, follow these steps:"."""
    return _POINTS_AHEAD.search(claim) is not None
