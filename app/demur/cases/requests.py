"""Read a request into a case. Past this module, nothing knows in which shape the request came."""

import json
from collections.abc import Sequence
from dataclasses import replace

from demur.cases.citations import Names
from demur.cases.options import label_options, read_task
from demur.cases.parts import MAX_PARTS, split_answer
from demur.cases.relevance import has_context
from demur.cases.sources import read_sources
from demur.cases.statements import with_question
from demur.core.case import Answer, Call, Case, Checking, Part, Source
from demur.core.conversations import THOUGHTS, ChatMessage, DeclaredTool, NamedPassage, ResponseFormat
from demur.core.errors import InputError
from demur.core.forms import Extra, Form, Kind, Origin
from demur.core.methods import Grounded
from demur.core.requests import MAX_ANSWER_CHARS, ScoreRequest
from demur.core.task import JsonSchema, Message, Passage, Task, Tool


class UnseenContentError(InputError):
    pass


def task_of(request: ScoreRequest, answer: Answer) -> Task:
    """Options are never read out of a conversation: people write lettered lists there for every other reason."""
    could_choose = not (answer.calls or isinstance(request.answer, dict | list))
    if request.choices and not could_choose:
        raise InputError("answer", "with `choices` it names one of them, as text; or remove `choices`")
    if request.messages is None:
        task = read_task(request.question or "", request.choices if could_choose else [], answer=answer.text or None)
    else:
        task = Task(_read_messages(request.messages), options=label_options(request.choices or ()))
    return replace(
        task,
        passages=_read_context(request.context),
        tools=_read_tools(request.tools or ()),
        schema=_read_schema(request.response_format),
    )


def answer_of(request: ScoreRequest) -> Answer:
    match request.answer:
        case ChatMessage() as message:
            answer = Answer(_text_of(message, "answer"), _calls_in(message))
            if not str(answer).strip():
                raise InputError("answer", "the message is blank: give it `content` or `tool_calls`")
            if len(str(answer)) > MAX_ANSWER_CHARS:
                raise InputError("answer", f"it is over {MAX_ANSWER_CHARS} characters: send less")
            return answer
        case dict() | list():
            return Answer(json.dumps(request.answer, ensure_ascii=False))
        case text:
            return Answer(text or "")


def read_case(task: Task, answer: Answer, origin: Origin, grounded: Grounded = "auto") -> Case:
    """An answer among options must be its label. Raises InputError for one that has to be checked, and is too long."""
    sources = read_sources(task)
    own_words = (each.text.strip() for each in reversed(sources) if each.kind == "user")
    case = Case(task, answer, Form(origin, kind_of(task)), next(own_words, ""), sources)
    case = _with_parts(case, answer)
    is_given_context = has_context(case)
    extras: dict[Extra, object] = {
        "chat": task.history,
        "context": is_given_context,
        "json": case.json and not answer.calls,
        "call": answer.calls,
        "images": task.images,
    }
    form = replace(case.form, extras=frozenset(name for name, has in extras.items() if has))
    checking = _checking(case, grounded, is_given_context=is_given_context)
    return _within_the_limit(replace(case, form=form, checking=checking))


def with_answer(case: Case, answer: Answer) -> Case:
    """The main model's own answer joins a case later than a caller's."""
    return _within_the_limit(_with_parts(case, answer))


def _within_the_limit(case: Case) -> Case:
    if len(case.parts) <= MAX_PARTS:
        return case
    if case.checking == "support":
        raise InputError("answer", f"it has over {MAX_PARTS} sentences or fields, the most that can be checked")
    return replace(case, parts=(), checking="nothing")


def _with_parts(case: Case, answer: Answer) -> Case:
    if not str(answer):
        return case
    if case.task.options:
        return replace(case, answer=answer, parts=(option_as_part(case, answer.text),))
    parts, documents = split_answer(answer, case.question, Names(case.sources))
    return replace(case, answer=answer, parts=parts, json=documents)


def option_as_part(case: Case, label: str) -> Part:
    text = case.task.text_of(label)
    return with_question(case.question, [Part(text, 0, len(label), claim=text, asserted=text)])[0]


def kind_of(task: Task) -> Kind:
    return "options" if task.lettered else "classes" if task.options else "free_text"


def _checking(case: Case, grounded: Grounded, *, is_given_context: bool) -> Checking:
    if grounded != "auto":
        return "support" if grounded == "always" else "nothing"
    if case.task.options:  # a class, say, is right without being stated anywhere
        return "contradiction" if is_given_context else "nothing"
    if (is_given_context or case.answer.calls) and not case.task.images:
        return "support"
    return "contradiction" if any(map(_can_contradict, case.sources)) else "nothing"


def _can_contradict(source: Source) -> bool:
    """A right answer may well correct its user."""
    return source.kind == "document" and not source.is_from_user


def _read_context(context: str | Sequence[NamedPassage] | None) -> tuple[Passage, ...]:
    if context is None:
        return ()
    if isinstance(context, str):
        return (Passage(context),)
    if not context:
        return (Passage(""),)
    return tuple(
        Passage(each.text, None if each.id is None else str(each.id), each.title, each.url) for each in context
    )


def _read_tools(declared: Sequence[DeclaredTool]) -> tuple[Tool, ...]:
    definitions = filter(None, (each.function or each.custom for each in declared))
    return tuple(Tool(each.name, each.description or "", each.parameters) for each in definitions)


def _read_schema(wanted: ResponseFormat | None) -> JsonSchema | None:
    if wanted is None or not wanted.type.startswith("json"):
        return None
    return (wanted.json_schema and wanted.json_schema.body) or {"type": "object"}


def _read_messages(written: Sequence[ChatMessage]) -> tuple[Message, ...]:
    messages = tuple(_read_message(each, f"messages.{place}") for place, each in enumerate(written))
    if not any(each.text.strip() or each.images for each in messages):
        raise InputError("messages", "they are all blank: give some text")
    return messages


def _read_message(message: ChatMessage, place: str) -> Message:
    images = tuple(part.image_url.url for part in message.content or () if part.image_url)
    texts = [_text_of(message, place)] if message.content or message.refusal else []
    texts += (f"[calls {call.name} with {call.arguments}]" for call in _calls_in(message))
    return Message(message.role, "\n".join(texts), images)


def _text_of(message: ChatMessage, place: str) -> str:
    parts = [
        part for part in message.content or () if not (part.type in THOUGHTS or (part.image_url and place != "answer"))
    ]
    if any(part.type not in ("text", "refusal") for part in parts):
        raise UnseenContentError(f"{place}.content", "it holds a file, audio or the like, which no signal can see")
    texts = [part.text or part.refusal or "" for part in parts]
    return "\n".join([*texts, message.refusal] if message.refusal else texts)


def _calls_in(message: ChatMessage) -> tuple[Call, ...]:
    calls = [Call(message.function_call.name, message.function_call.arguments)] if message.function_call else []
    for call in message.tool_calls or ():
        if call.function:
            calls.append(Call(call.function.name, call.function.arguments))
        elif call.custom:
            calls.append(Call(call.custom.name, call.custom.input, is_custom=True))
    return tuple(calls)
