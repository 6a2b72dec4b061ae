"""Reading a chat completion request."""

from collections.abc import Collection
from typing import Any

from think2.models.base import Message
from think2.proxy.apis.shapes import ChatBody
from think2.proxy.apis.state import THINKING, pointed_to
from think2.proxy.body import check_shape
from think2.proxy.errors import invalid, unsupported
from think2.proxy.narration import without_steps
from think2.proxy.request import BOOKKEEPING, CONSTRAINTS, ChatRequest

# Only fields known to be harmless go upstream. Among the rest are some by which servers take another URL, model,
# file, template or token limit.
_SAMPLING = frozenset(
    {"frequency_penalty", "presence_penalty", "repetition_penalty", "repeat_penalty", "min_p", "typical_p", "verbosity"}
)
TOOLS = frozenset({"tools", "tool_choice", "parallel_tool_calls"})
_OF_THE_CONTENT = frozenset({"response_format", "logprobs", "top_logprobs"})
_PASSED = BOOKKEEPING | _SAMPLING | TOOLS | CONSTRAINTS
_IDLE: dict[str, list[Any]] = {
    "tools": [[]],
    "functions": [[]],
    "logit_bias": [{}],
    "chat_template_kwargs": [{}],
    "logprobs": [False],
    "store": [False],
    "frequency_penalty": [0],
    "presence_penalty": [0],
    "modalities": [["text"]],
    "response_format": [{"type": "text"}],
}
"""Values that ask for nothing, and that clients send by habit."""


def read_chat(body: dict[str, Any], also_passed: Collection[str]) -> ChatRequest:
    check_shape(ChatBody, body)
    body = {name: value for name, value in body.items() if value not in _IDLE.get(name, ())}
    thinking = _thinking_switch(body)
    for name in body:
        if name not in ChatBody.model_fields and name not in _PASSED and name not in also_passed:
            advice = "Use tools." if name in ("functions", "function_call") else "Leave it out, or see --pass-field."
            raise unsupported(name, advice)
    if body.get("n", 1) != 1:
        raise unsupported("n", "Send one request for each answer, or use think2/vote for a majority.")
    if "tools" not in body:
        if body.get("tool_choice", "auto") not in ("auto", "none"):
            raise invalid("tool_choice", "tool_choice demands a tool, but no tools are given.")
        body = {name: value for name, value in body.items() if name not in TOOLS}
    if body.get("top_logprobs") and "logprobs" not in body:
        raise invalid("top_logprobs", "top_logprobs needs logprobs to be true.")
    if "logprobs" not in body:
        body.pop("top_logprobs", None)
    for number, message in enumerate(body["messages"]):
        check_message(message, f"messages[{number}]")
        _keep_only_own_thinking(message)

    stop = body.get("stop", ())
    caps = [body[name] for name in ("max_tokens", "max_completion_tokens") if name in body]
    effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
    return ChatRequest(
        model=body["model"],
        messages=body["messages"],
        stream=body.get("stream", False),
        include_usage=bool(body.get("stream_options", {}).get("include_usage")),
        max_tokens=min(caps, default=None),
        stop=tuple(filter(None, [stop] if isinstance(stop, str) else stop)),
        effort=effort,
        thinking=thinking,
        optional={name: body[name] for name in ("reasoning_effort", "reasoning") if name in body},
        sampling={name: body[name] for name in ("temperature", "top_p", "top_k", "seed") if name in body},
        passed={
            name: value
            for name, value in body.items()
            if name in _PASSED or (name in also_passed and name not in ChatBody.model_fields)
        },
        content_fields={name: value for name, value in body.items() if name in _OF_THE_CONTENT},
        regulation={name: value for name, value in body.get("think2", {}).items() if value is not None},
    )


def _keep_only_own_thinking(message: dict[str, Any]) -> None:
    """Clients send our account of an answer back, and servers would put it in the prompt as the model's thinking."""
    for name in (THINKING, "reasoning"):
        if isinstance(shown := message.get(name), str) and shown:
            own = pointed_to(shown)
            message[name] = without_steps(shown) if own is None else own
            if not message[name]:
                del message[name]


def _thinking_switch(body: dict[str, Any]) -> bool | None:
    """Take out the usual way to turn an open model's thinking off, so that it works on any upstream."""
    switches = body.get("chat_template_kwargs")
    if isinstance(switches, dict) and switches.keys() == {"enable_thinking"}:
        del body["chat_template_kwargs"]
        return bool(switches["enable_thinking"])
    return None


def check_message(message: Message, where: str) -> None:
    content = message.get("content")
    if content is None and message["role"] != "assistant":
        raise invalid(f"{where}.content", f"{where} has no content.")
    for number, part in enumerate(content if isinstance(content, list) else ()):
        param = f"{where}.content[{number}]"
        if part["type"] == "text" and not isinstance(part.get("text"), str):
            raise invalid(param, f"{param} is a text part without text.")
        # Some servers open a file:// address or a bare path on their own disk.
        for name, value in part.items():
            holds_url = isinstance(value, dict) and "url" in value
            if holds_url or name.endswith("url") or name in ("image", "audio", "video"):
                url = value["url"] if holds_url else value
                if not (isinstance(url, str) and url[:8].lower().startswith(("data:", "http://", "https://"))):
                    raise invalid(param, f"{param} must have a data:, http: or https: address.")
