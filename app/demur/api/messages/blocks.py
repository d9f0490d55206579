"""The content blocks of the Messages API, as the messages and passages of a chat."""

import json
from collections.abc import Iterator

from demur.api.chats import UNSEEN_PART, as_tool_result
from demur.api.proxy.events import Document
from demur.api.proxy.replies import objects_in
from demur.core.conversations import THOUGHTS

# Calls that the vendor's server makes itself.
OWN_CALLS = ("server_tool_use", "mcp_tool_use")


def as_messages(role: object, content: object) -> Iterator[Document]:
    """Tools' results come first, each as a message of its own."""
    if not isinstance(content, list):
        yield {"role": role, "content": content}
        return
    parts, calls = [], []
    for block in objects_in(content):
        if (kind := block.get("type")) == "tool_result":
            yield from as_messages("tool", block.get("content") or "")
        elif results := built_in_results(block):
            yield from results
        elif kind == "tool_use":
            calls.append({"function": {"name": block.get("name"), "arguments": arguments_of(block)}})
        elif passage := as_passage(block):
            if role == "tool":
                yield as_tool_result(passage["text"], passage["title"], passage["url"])
        elif kind not in (*THOUGHTS, *OWN_CALLS, "tool_reference"):
            yield from cited_pages(block)
            parts.append(_part(block))
    if parts or calls:
        yield {"role": role, "content": parts, "tool_calls": calls}


def as_passage(block: Document) -> Document | None:
    """A document or a search result, if it is text."""
    match block:
        case {"type": "document", "source": {"type": "text", "data": text}}:
            return {"text": _with_its_context(block, text), "title": block.get("title"), "url": None}
        case {"type": "document", "source": {"type": "content", "content": content}} | {
            "type": "search_result",
            "content": content,
        }:
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else objects_in(content)
            if all(each.get("type") == "text" for each in blocks):
                url = block["source"] if isinstance(block.get("source"), str) else None
                return {
                    "text": "\n".join(str(each.get("text")) for each in blocks),
                    "title": block.get("title"),
                    "url": url,
                }
    return None


def built_in_results(block: Document) -> list[Document]:
    """What one of the vendor's own tools showed the model."""
    match block:
        case {"type": "web_search_tool_result", "content": list(found)}:
            # Their text is encrypted. What the answer cites of it comes with the answer.
            return [as_tool_result("", each.get("title"), each.get("url")) for each in objects_in(found)] or [
                as_tool_result("")
            ]
        case {"type": "web_fetch_tool_result", "content": {"content": dict(document), "url": url}}:
            passage = as_passage(document)
            return [
                as_tool_result(passage["text"], passage["title"], url)
                if passage
                else {"role": "tool", "content": [UNSEEN_PART]}
            ]
        case {"type": "mcp_tool_result", "content": content}:
            return list(as_messages("tool", content or ""))
        case {"type": str(kind), "content": content} if kind.endswith("_tool_result"):
            return [as_tool_result(json.dumps(content, ensure_ascii=False))]
        case _:
            return []


def cited_pages(block: Document) -> list[Document]:
    """The vendor, and not the model, copies these words from the pages that it found."""
    citations = [each for each in objects_in(block.get("citations")) if each.get("url")]
    return [as_tool_result(each.get("cited_text") or "", each.get("title"), each["url"]) for each in citations]


def _with_its_context(document: Document, text: object) -> object:
    return f"{text}\n\n{document['context']}" if document.get("context") else text


def arguments_of(block: Document) -> str:
    return json.dumps(block.get("input") or {}, ensure_ascii=False)


def _part(block: Document) -> Document:
    match block:
        case {"type": "text", "text": text}:
            return {"type": "text", "text": text}
        case {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}:
            return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}
        case {"type": "image", "source": {"type": "url", "url": url}}:
            return {"type": "image_url", "image_url": {"url": url}}
        case _:
            return UNSEEN_PART
