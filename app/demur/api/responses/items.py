"""The items of the Responses API, as the messages of a chat."""

import json
from collections.abc import Iterator

from demur.api.chats import UNSEEN_PART, as_tool_result
from demur.api.proxy.events import Document
from demur.api.proxy.replies import objects_in

CALLS = ("function_call", "custom_tool_call")
SEARCHES = ("file_search_call", "web_search_call")
# They tell the model of its tools and its budget, or are its own thoughts.
WITHOUT_FACTS = (
    "reasoning",
    "reasoning_deadline",
    "mcp_list_tools",
    "additional_tools",
    "tool_search_call",
    "tool_search_output",
    "configuration_update",
)

# How the id begins of a message that Demur put in the place of a reply. The vendor does not know it.
WITHHELD_ID = "msg_demur_"

_UNSEEN = {"role": "user", "content": [UNSEEN_PART]}


def id_of(item: Document) -> str | None:
    """That by which the vendor knows it."""
    name = item.get("id")
    return name if isinstance(name, str) and name and not name.startswith(WITHHELD_ID) else None


def is_reference(item: Document) -> bool:
    kind = item.get("type")
    return isinstance(item.get("id"), str) and (kind == "item_reference" or (kind is None and "content" not in item))


def as_messages(item: Document) -> Iterator[Document]:
    match item:
        case {"type": str(kind)} if kind in WITHOUT_FACTS:
            pass
        case {"role": role, "content": content}:
            yield {"role": role, "content": _content(content)}
        case {"type": "function_call"}:
            yield {
                "role": "assistant",
                "tool_calls": [{"function": {"name": item.get("name"), "arguments": item.get("arguments", "")}}],
            }
        case {"type": "custom_tool_call"}:
            yield {
                "role": "assistant",
                "tool_calls": [{"custom": {"name": item.get("name"), "input": item.get("input", "")}}],
            }
        case {"type": "function_call_output" | "custom_tool_call_output", "output": output}:
            yield {"role": "tool", "content": _content(output)}
        case _:
            yield from built_in_results(item) or [_UNSEEN]


def built_in_results(item: Document) -> list[Document]:
    """What one of the vendor's own tools showed the model. None of it, if some can't be seen."""
    match item:
        case {"type": "file_search_call" | "web_search_call", "results": list(found)}:
            results = [
                as_tool_result(
                    each.get("text") or each.get("snippet") or "",
                    each.get("filename") or each.get("title"),
                    each.get("url"),
                )
                for each in objects_in(found)
            ]
            return results or [as_tool_result("")]
        case {"type": "code_interpreter_call", "outputs": list(outputs)}:
            return [as_tool_result("\n".join(str(each.get("logs", "")) for each in objects_in(outputs)))]
        case {"type": "mcp_call"}:
            return [as_tool_result(item.get("output") or json.dumps({"error": item.get("error")}))]
        case _:
            return []


def _content(content: object) -> object:
    return list(map(_part, content)) if isinstance(content, list) else content


def _part(part: object) -> object:
    match part:
        case {"type": "input_text" | "output_text" | "text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "refusal"}:
            return part
        case {"type": "input_image", "image_url": str(url)}:
            return {"type": "image_url", "image_url": {"url": url}}
        case _:
            return UNSEEN_PART
