"""A request to the Responses API, as a chat."""

from collections.abc import Iterator

from demur.api.chats import UNSEEN_TURNS, Chat
from demur.api.proxy.events import Document
from demur.api.proxy.replies import Reply, objects_in
from demur.api.proxy.requests import WireProtocol, with_turn_of_the_user
from demur.api.responses.items import WITHHELD_ID, as_messages, id_of, is_reference
from demur.api.responses.replies import ResponsesReply
from demur.core.errors import InputError
from demur.models.relay import RESPONSES_PATH

# The vendor sends what its own tools found only if it is asked to.
_RESULTS_OF = {
    "file_search": "file_search_call.results",
    "web_search": "web_search_call.results",
    "code_interpreter": "code_interpreter_call.outputs",
}


class Responses(WireProtocol):
    path = RESPONSES_PATH
    vendor = "openai"

    def read(self, body: Document) -> Chat:
        if body.get("background"):
            raise InputError("background", "Demur can't check a reply that is fetched later: remove it")
        instructions = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
        items = objects_in(_input_of(body))
        messages: list[Document] = list(instructions)
        references: dict[str, int] = {}
        named: dict[str, list[Document]] = {}
        for item in items:
            if not is_reference(item):
                messages += (its_messages := list(as_messages(item)))
                if name := id_of(item):
                    named[name] = its_messages
            elif name := id_of(item):
                references.setdefault(name, len(messages))
        # Some items declare further tools.
        tools = [tool for holder in (body, *items) for tool in _tools(holder.get("tools"))]
        return Chat(
            None,
            messages,
            {"tools": tools, "response_format": _response_format(body)},
            unscorable=UNSEEN_TURNS if body.get("conversation") or body.get("prompt") else None,
            continues=str(body.get("previous_response_id") or "") or None,
            references=references,
            items=named,
            is_kept=body.get("store") is not False,
            preamble=len(instructions),
        )

    def with_feedback(self, body: Document, feedback: str) -> Document:
        return body | {"input": with_turn_of_the_user(_input_of(body), feedback)}

    def new_reply(self, *, hides_logprobs: bool) -> Reply:
        return ResponsesReply()

    def to_be_scored(self, body: Document) -> Document:
        if isinstance(items := body.get("input"), list):
            body = body | {"input": [each for item in items for each in _known_to_the_vendor(item)]}
        kinds = [str(each.get("type")) for each in objects_in(body.get("tools"))]
        wanted = [results for tool, results in _RESULTS_OF.items() if any(each.startswith(tool) for each in kinds)]
        included = body.get("include") or []
        if not wanted or not isinstance(included, list):
            return body
        return body | {"include": [*included, *(each for each in wanted if each not in included)]}


def _input_of(body: Document) -> list[object]:
    match body.get("input"):
        case str(text):
            return [{"role": "user", "content": text}]
        case list(items):
            return items
        case None:
            return []
        case _:
            raise InputError("input", "give a text, or a list of items")


def _known_to_the_vendor(item: object) -> Iterator[object]:
    if not (isinstance(item, dict) and str(item.get("id")).startswith(WITHHELD_ID)):
        yield item
    elif "content" in item:
        yield {"role": "assistant", "content": "".join(str(each.get("text")) for each in objects_in(item["content"]))}


def _tools(declared: object) -> Iterator[Document]:
    for tool in objects_in(declared):
        if (kind := tool.get("type")) in ("function", "custom"):
            yield {kind: tool}
        elif kind == "namespace":
            yield from _tools(tool.get("tools"))


def _response_format(body: Document) -> Document | None:
    match body:
        case {"text": {"format": {"type": kind} as wanted}}:
            return {"type": kind, "json_schema": wanted}
        case _:
            return None
