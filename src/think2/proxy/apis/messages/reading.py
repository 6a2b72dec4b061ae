"""A Messages request, translated into a chat request."""

import html
import json
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from think2.models.base import estimate_prompt_tokens, estimate_tokens
from think2.proxy.apis.caching import MARK, mark_of
from think2.proxy.apis.chat.reading import read_chat
from think2.proxy.apis.messages.shapes import CountTokensBody, MessagesBody
from think2.proxy.apis.state import unpack_into
from think2.proxy.body import check_shape, read_upload, required_fields
from think2.proxy.errors import invalid, unsupported
from think2.proxy.request import ChatRequest

Json = dict[str, Any]

# These change the price or the speed at Anthropic, and never the answer.
_IGNORED = {"context_management", "metadata", "service_tier", "speed"}
_AS_IN_CHAT = {"model", "max_tokens", "stream", "temperature", "top_p", "top_k", "think2"}
_TOOL_CHOICES = {"auto": "auto", "any": "required", "none": "none"}
_BLOCKS_OF = {
    "system": ("text",),
    "user": ("text", "image", "document", "search_result", "tool_result"),
    "assistant": ("text", "tool_use", "thinking", "redacted_thinking"),
    "tool": ("text", "image", "document", "search_result"),
}


def read_messages(body: Json, also_passed: Collection[str]) -> ChatRequest:
    check_shape(MessagesBody, body)
    if body["messages"][-1]["role"] == "assistant":
        advice = "A reply cannot be prefilled: end with a user's turn, and use output_config.format for JSON."
        raise invalid("messages", advice)
    return _translate(body, also_passed)


def count_tokens(body: Json, also_passed: Collection[str]) -> tuple[str, int]:
    """The model asked for, and an estimate of one call's prompt: the upstream's tokenizer is not at hand."""
    check_shape(CountTokensBody, body)
    request = _translate(body, also_passed)
    besides_text = [request.passed.get("tools"), *(message.get("tool_calls") for message in request.messages)]
    tokens = sum(estimate_tokens(json.dumps(value, ensure_ascii=False)) for value in besides_text if value)
    return request.model, tokens + estimate_prompt_tokens(request.messages)


def _translate(body: Json, also_passed: Collection[str]) -> ChatRequest:
    for name in body:
        if name not in MessagesBody.model_fields and name not in (*_IGNORED, "cache_control", *also_passed):
            raise unsupported(name, "Leave it out, or see --pass-field.")
    output, thinking, choice = (body.get(name, {}) for name in ("output_config", "thinking", "tool_choice"))
    wanted = output.get("format") or body.get("output_format")
    messages = list(_messages("system", body["system"], "system")) if body.get("system") else []
    for number, turn in enumerate(body["messages"]):
        messages += _messages(turn["role"], turn["content"], f"messages[{number}].content")

    kept = {name for name in body if name in _AS_IN_CHAT or name in also_passed} - {"thinking", "system"}
    chat = {name: body[name] for name in kept} | {
        "messages": messages,
        "stop": body.get("stop_sequences"),
        "tools": [_tool(tool) for tool in body.get("tools", ())],
        "tool_choice": _tool_choice(choice) if choice else None,
        "parallel_tool_calls": False if choice.get("disable_parallel_tool_use") else None,
        "reasoning_effort": output.get("effort"),
        "response_format": wanted
        and {"type": "json_schema", "json_schema": {"name": "reply", **_only(wanted, "schema")}},
    }
    request = read_chat({name: value for name, value in chat.items() if value is not None}, also_passed)
    return replace(
        request,
        thinking=thinking["type"] != "disabled" if thinking else None,
        optional={**request.optional, **_only(body, "thinking", "cache_control")},
        shows_reasoning=thinking.get("type", "disabled") != "disabled" and thinking.get("display") != "omitted",
    )


def _only(fields: Json, *names: str) -> Json:
    return {name: fields[name] for name in names if fields.get(name) is not None}


def _tool(tool: Json) -> Json:
    function = _only(tool, "name", "description", "strict") | {"parameters": tool["input_schema"]}
    return {"type": "function", "function": function} | mark_of(tool)


def _tool_choice(choice: Json) -> str | Json:
    if choice["type"] != "tool":
        return _TOOL_CHOICES[choice["type"]]
    [name] = required_fields(choice, "tool_choice", "name")
    return {"type": "function", "function": {"name": name}}


def _blocks(role: str, content: str | list[Json], where: str) -> Iterator[tuple[Json, str]]:
    for number, block in enumerate([{"type": "text", "text": content}] if isinstance(content, str) else content):
        if block["type"] not in _BLOCKS_OF[role]:
            raise invalid(f"{where}[{number}]", f"{where}[{number}] cannot be a block of type {block['type']}.")
        yield block, f"{where}[{number}]"


def _messages(role: str, content: str | list[Json], where: str) -> Iterator[Json]:
    """One turn as chat messages, in which each tool result is a message of its own."""
    parts: list[Json] = []
    calls: list[Json] = []
    state = None
    for block, at in _blocks(role, content, where):
        if block["type"] == "tool_use":
            call_id, name, arguments = required_fields(block, at, "id", "name", "input")
            function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
            calls.append({"id": call_id, "type": "function", "function": function} | mark_of(block))
        elif block["type"] == "tool_result":
            [call_id] = required_fields(block, at, "tool_use_id")
            result = [_part(*inner) for inner in _blocks("tool", block.get("content") or "", f"{at}.content")]
            text = "Error: " * bool(block.get("is_error")) + _text(result)
            # On the message, because Anthropic refuses a mark inside a tool result's content.
            mark = mark_of(*(part for part in result if part["type"] == "text"), block)
            yield {"role": "tool", "tool_call_id": call_id, "content": text} | mark
            parts += [part for part in result if part["type"] != "text"]  # a tool message holds only text
        elif block["type"] == "redacted_thinking":
            state = block.get("data")
        elif block["type"] != "thinking":
            parts.append(_part(block, at))
    if calls:
        message = {"role": role, "content": _content(parts) or None, "tool_calls": calls}
        unpack_into(message, state)
        yield message
    elif parts:
        yield {"role": role, "content": _content(parts)}
    elif not content:
        raise invalid(where, f"{where} is empty.")


def _content(parts: list[Json]) -> str | list[Json]:
    """Text is joined up to each mark, so that the prefix stays the same when a later request moves the mark on."""
    if any(part["type"] != "text" for part in parts):
        return parts
    ends = [end for end, part in enumerate(parts, start=1) if MARK in part]
    if not ends:
        return _text(parts)
    runs = (parts[start:end] for start, end in pairwise([0, *ends, len(parts)]))
    return [{"type": "text", "text": _text(run)} | mark_of(*run) for run in runs if run]


def _text(parts: list[Json]) -> str:
    return "\n\n".join(part["text"] for part in parts if part["type"] == "text")


def _part(block: Json, where: str) -> Json:
    if block["type"] == "text":
        return {"type": "text", "text": required_fields(block, where, "text")[0]} | mark_of(block)
    if block["type"] == "image":
        url = _image_url(_source(block, where), f"{where}.source")
        return {"type": "image_url", "image_url": {"url": url}} | mark_of(block)
    if block["type"] == "search_result":
        inner = _inner_parts(block, where)
    else:
        inner = _document_parts(_source(block, where), f"{where}.source")
    labels = [(name, block.get(name)) for name in ("title", "source", "context")]
    attributes = "".join(f' {name}="{html.escape(label)}"' for name, label in labels if isinstance(label, str))
    return {"type": "text", "text": f"<document{attributes}>\n{_text(inner)}\n</document>"} | mark_of(*inner, block)


def _source(block: Json, where: str) -> Json:
    if not isinstance(source := block.get("source"), dict):
        raise invalid(f"{where}.source", f"{where}.source must be an object with a type and data.")
    return source


def _image_url(source: Json, where: str) -> str:
    if source["type"] == "url":
        return str(required_fields(source, where, "url")[0])
    media_type, data = required_fields(source, where, "media_type", "data")
    return f"data:{media_type};base64,{data}"


def _document_parts(source: Json, where: str) -> list[Json]:
    if source["type"] == "url":
        raise invalid(where, f"{where} is an address, and the proxy fetches nothing. Send the document itself.")
    if source["type"] == "content":
        return _inner_parts(source, where)
    [data] = required_fields(source, where, "data")
    return [{"type": "text", "text": read_upload(where, data) if source["type"] == "base64" else data}]


def _inner_parts(holder: Json, where: str) -> list[Json]:
    [content] = required_fields(holder, where, "content")
    return [_part(*inner) for inner in _blocks("system", content, f"{where}.content")]
