"""Read a task out of a request, which may hold a conversation, a list of passages or a JSON answer."""

import json
from collections.abc import Sequence
from dataclasses import replace

from demur.cases.options import label_options, read_task
from demur.core.conversations import ChatMessage, ContentPart, NamedPassage
from demur.core.errors import InputError
from demur.core.requests import ScoreRequest
from demur.core.task import Message, Passage, Task, Trait


def task_of(request: ScoreRequest) -> Task:
    """Options are never read out of a conversation: people write lettered lists there for every other reason."""
    traits: list[Trait] = []
    context = request.context if isinstance(request.context, str) else None
    if request.messages is None:
        # Lettered lines in a question are no options either, when the answer is JSON.
        choices = [] if request.choices is None and has_json_answer(request) else request.choices
        task = read_task(request.question or "", choices, context, answer_as_text(request) or None)
    else:
        traits.append("chat")
        task = Task.single("", label_options(request.choices or ()), context)
        task = replace(task, messages=_read_messages(request.messages))
    if isinstance(request.context, list):
        task = replace(task, passages=tuple(map(_read_passage, request.context)))
    if not isinstance(request.context, str) and task.all_passages:
        traits.append("passages")
    if has_json_answer(request):
        if task.options:
            raise InputError("answer", "with `choices` it names one of them, as text; or remove `choices`")
        traits.append("json")
    return replace(task, traits=tuple(traits)) if traits else task


def has_json_answer(request: ScoreRequest) -> bool:
    return isinstance(request.answer, dict | list)


def answer_as_text(request: ScoreRequest) -> str:
    """Empty where the request has no answer."""
    if isinstance(request.answer, dict | list):
        return json.dumps(request.answer, ensure_ascii=False)
    return request.answer or ""


def _read_messages(written: Sequence[ChatMessage]) -> tuple[Message, ...]:
    messages = tuple(Message(each.role, _text_of(each, f"messages.{place}")) for place, each in enumerate(written))
    if not any(each.text.strip() for each in messages):
        raise InputError("messages", "they are all blank: give some text")
    return messages


def _text_of(message: ChatMessage, place: str) -> str:
    pieces = [_text_of_part(part, f"{place}.content") for part in message.content or ()]
    if message.refusal:
        pieces.append(message.refusal)
    pieces += (f"[calls {call.function.name} with {call.function.arguments}]" for call in message.tool_calls or ())
    return "\n".join(pieces)


def _text_of_part(part: ContentPart, place: str) -> str:
    if part.type not in ("text", "refusal"):
        raise InputError(place, "it holds something other than text, such as an image, which no signal can see")
    return part.text or part.refusal or ""


def _read_passage(written: NamedPassage) -> Passage:
    return Passage(written.text, None if written.id is None else str(written.id))
