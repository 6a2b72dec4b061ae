"""A Responses request, translated into a chat request."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from think2.proxy.apis.caching import MARK, mark_of
from think2.proxy.apis.chat.reading import read_chat
from think2.proxy.apis.shapes import ResponsesBody
from think2.proxy.apis.state import unpack_into
from think2.proxy.body import check_shape, required_fields
from think2.proxy.errors import invalid, unsupported
from think2.proxy.request import ChatRequest

_NEEDS_STORAGE = ("previous_response_id", "conversation", "prompt", "background")
_LOGPROBS = "message.output_text.logprobs"
# Encrypted content is sent whenever the upstream will want it back, asked for or not.
_INCLUDABLE = (_LOGPROBS, "reasoning.encrypted_content")
_TRANSLATED = {
    "reasoning",
    "input",
    "instructions",
    "max_output_tokens",
    "text",
    "include",
    "store",
    "truncation",
    "metadata",
}
_ECHOED: dict[str, Any] = {
    "instructions": None,
    "max_output_tokens": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "reasoning": None,
    "temperature": None,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "top_p": None,
}


def read_responses(body: dict[str, Any], also_passed: Collection[str]) -> ChatRequest:
    for name in _NEEDS_STORAGE:
        if body.pop(name, None):
            raise unsupported(name, "Nothing is stored here: send the whole conversation as input, and wait.")
    check_shape(ResponsesBody, body)
    if "messages" in body:
        raise unsupported("messages", "The Responses API calls it input.")
    for wanted in body.get("include", ()):
        if wanted not in _INCLUDABLE:
            raise invalid("include", f"include cannot have {wanted!r:.100}. It takes: {', '.join(_INCLUDABLE)}.")

    text, choice = body.get("text", {}), body.get("tool_choice")
    chat = {name: value for name, value in body.items() if name not in _TRANSLATED} | {
        "messages": _messages(body),
        "max_tokens": body.get("max_output_tokens"),
        "tools": [_nested(tool, "function") for tool in body.get("tools", ())],
        "tool_choice": _tool_choice(choice) if isinstance(choice, dict) else choice,
        "response_format": _nested(text["format"], "json_schema") if text.get("format") else None,
        "reasoning_effort": body.get("reasoning", {}).get("effort"),
        "verbosity": text.get("verbosity"),
        "logprobs": _LOGPROBS in body.get("include", ()) or bool(body.get("top_logprobs")),
    }
    request = read_chat({name: value for name, value in chat.items() if value is not None}, also_passed)
    return replace(request, echo={name: body.get(name, default) for name, default in _ECHOED.items()})


def _nested(flat: dict[str, Any], kind: str) -> dict[str, Any]:
    """Where the Responses API writes {"type": T, ...}, the chat API writes {"type": T, T: {...}}."""
    if flat.get("type") != kind:
        return flat
    inner = {name: value for name, value in flat.items() if name not in ("type", MARK) and value is not None}
    return {"type": kind, kind: inner} | mark_of(flat)


def _tool_choice(choice: dict[str, Any]) -> dict[str, Any]:
    if choice.get("type") != "allowed_tools" or not isinstance(choice.get("tools"), list):
        return _nested(choice, "function")
    tools = [_nested(tool, "function") if isinstance(tool, dict) else tool for tool in choice["tools"]]
    return _nested(choice | {"tools": tools}, "allowed_tools")


def _messages(body: dict[str, Any]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = []
    if body.get("instructions"):
        messages.append({"role": "system", "content": body["instructions"]})
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    state: object = None
    states: dict[int, object] = {}
    for number, item in enumerate(items):
        where, kind = f"input[{number}]", item.get("type") or "message"
        if kind == "message":
            role, content = required_fields(item, where, "role", "content")
            messages.append({"role": role, "content": _content(content, where)} | mark_of(item))
        elif kind == "function_call_output":
            call_id, output = required_fields(item, where, "call_id", "output")
            messages.append(
                {"role": "tool", "tool_call_id": call_id, "content": _content(output, where)} | mark_of(item)
            )
        elif kind == "function_call":
            call_id, name, arguments = required_fields(item, where, "call_id", "name", "arguments")
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            call = {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}
            messages[-1].setdefault("tool_calls", []).append(call | mark_of(item))
            if state:
                states[len(messages) - 1], state = state, None
        elif kind == "reasoning":
            state = item.get("encrypted_content") or state
        elif kind == "item_reference" and not str(item.get("id")).startswith("rs_"):
            advice = "Nothing is stored here: send the item itself, or set store to false so that your client does."
            raise invalid(f"{where}.type", f"{where} refers to a stored item. {advice}")
    for place, state in states.items():
        unpack_into(messages[place], state)
    if not messages:
        raise invalid("input", "input holds no message.")
    return messages


def _content(content: str | list[dict[str, Any]], where: str) -> str | list[dict[str, Any]]:
    if isinstance(content, str):
        return content
    parts = [_part(part, where) | mark_of(part) for part in content]
    return parts[0]["text"] if len(parts) == 1 and parts[0]["type"] == "text" and MARK not in parts[0] else parts


def _part(part: dict[str, Any], where: str) -> dict[str, Any]:
    kind = part["type"]
    if kind in ("input_text", "output_text", "text", "refusal"):
        [text] = required_fields(part, f"{where}.content", "refusal" if kind == "refusal" else "text")
        return {"type": "text", "text": str(text)}
    if kind == "input_image" and part.get("image_url"):
        detail = {"detail": part["detail"]} if part.get("detail") else {}
        return {"type": "image_url", "image_url": {"url": part["image_url"], **detail}}
    if kind == "input_file" and part.get("file_data"):
        return {"type": "file", "file": {name: part[name] for name in ("filename", "file_data") if name in part}}
    raise invalid(f"{where}.content", f"A part of type {kind!r:.60} must be text, an image_url or file_data.")
