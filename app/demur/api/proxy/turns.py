"""Conversations that a vendor keeps, so that a request holds only their last turn, or the ids of the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from demur.api import chats
from demur.api.chats import Chat, Result
from demur.api.proxy.events import Document
from demur.api.proxy.replies import Reply
from demur.core.callers import Caller
from demur.scoring.service import Service
from demur.scoring.turns import Origin

_MAX_ITEMS_KEPT = 256  # of one exchange: the latest


async def with_earlier_turns(service: Service, caller: Caller, chat: Chat) -> Chat:
    if not (wanted := {*filter(None, [chat.continues]), *chat.references}):
        return chat
    origins = await service.turns.origins(wanted)
    if len(service.config.keys) > 1 and any(each.caller != caller.name for each in origins.values()):
        return replace(chat, unscorable=chats.UNSEEN_TURNS, is_anothers=True)
    # The model's own words are no source, so it is enough to know that they were such.
    kept: dict[str, list[Any]] = {name: [] for name, each in origins.items() if each.is_own_words}
    kept |= await service.turns.get(caller, wanted)
    if wanted - kept.keys():
        return replace(chat, unscorable=chats.UNSEEN_TURNS)
    return replace(chat, messages=_in_full(chat, kept))


async def note_origins(service: Service, caller: Caller, chat: Chat, reply: Reply) -> None:
    """Of the ids that the reply gives its caller."""
    if chat.is_kept and reply.id:
        origins = {
            name: Origin(caller.name, is_own_words=all(each["role"] == "assistant" for each in messages))
            for name, messages in reply.items.items()
        }
        await service.turns.note_origins(origins | {reply.id: Origin(caller.name, is_own_words=False)})


async def keep_turns(service: Service, caller: Caller, chat: Chat, reply: Reply, results: Sequence[Result]) -> None:
    """With or without a decision, but not where Demur has missed some of them. Images are never stored."""
    if not (chat.is_kept and reply.id and reply.was_all_seen):
        return
    so_far = replace(chat, messages=[*chat.messages[chat.preamble :], *reply.tool_results, *_said(reply)])
    if so_far.unscorable or so_far.has_unseen_content or so_far.has_images or so_far.is_too_long:
        return
    items = dict([*chat.items.items(), *reply.items.items()][-_MAX_ITEMS_KEPT:])
    await service.turns.put(caller, items | {reply.id: so_far.messages}, [each.id for each in results if each.id])


def _in_full(chat: Chat, kept: Mapping[str, list[Any]]) -> list[Any]:
    gaps = [(chat.continues, chat.preamble)] if chat.continues else []
    messages: list[Any] = []
    start = 0
    for name, place in (*gaps, *chat.references.items()):
        messages += (*chat.messages[start:place], *kept[name])
        start = place
    return [*messages, *chat.messages[start:]]


def _said(reply: Reply) -> Iterator[Document]:
    for choice in reply.choices.values():
        for _, answer in choice.answers():
            is_refusal = choice.refusal and not str(answer).strip()
            yield {"role": "assistant", "refusal": "".join(choice.refusal)} if is_refusal else chats.as_message(answer)
