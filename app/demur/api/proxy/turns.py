"""Conversations that a vendor keeps, so that a request holds only their last turn."""

from collections.abc import Sequence
from dataclasses import replace

from demur.api import chats
from demur.api.chats import Chat, Result
from demur.api.proxy.replies import Reply
from demur.core.callers import Caller
from demur.scoring.service import Service


async def with_earlier_turns(service: Service, caller: Caller, chat: Chat) -> Chat:
    if chat.continues is None:
        return chat
    if (earlier := await service.turns.get(caller, chat.continues)) is None:
        is_anothers = len(service.config.keys) > 1 and await service.turns.is_anothers(caller, chat.continues)
        return replace(chat, unscorable=chats.UNSEEN_TURNS, is_anothers=is_anothers)
    return replace(chat, messages=[*chat.messages[: chat.preamble], *earlier, *chat.messages[chat.preamble :]])


async def keep_turns(service: Service, caller: Caller, chat: Chat, reply: Reply, results: Sequence[Result]) -> None:
    """Not where Demur has missed some of them, or has no decision to erase them by. Images are never stored."""
    if not (chat.is_kept and (reply_id := str(reply.envelope.get("id") or ""))):
        return
    if len(service.config.keys) > 1:
        await service.turns.note_owner(caller, reply_id)
    if (decisions := [each.id for each in results if each.id]) and not chat.has_images:
        said = [chats.as_message(answer) for choice in reply.choices.values() for _, answer in choice.answers()]
        await service.turns.put(
            caller, reply_id, [*chat.messages[chat.preamble :], *reply.tool_results, *said], decisions
        )
