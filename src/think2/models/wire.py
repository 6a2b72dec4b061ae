"""Decoding a chat completion, streamed or whole, into chunks."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from think2.models.base import Delta, Finish, estimate_tokens
from think2.models.faults import ErrorBody, error_from
from think2.models.providers import STATE_FIELDS

MAX_EVENT_BYTES = 32 << 20
# Servers write -9999 or -3.4e38 for "too unlikely to list", which would swamp any mean.
_LOGPROB_FLOOR = -30.0
_FINISH_REASONS = {"eos": "stop", "end_turn": "stop", "stop_sequence": "stop", "max_tokens": "length"}
_FAILED_FINISHES = ("error", "abort", "insufficient_system_resource")
_RARE_FIELDS = frozenset(["tool_calls", "refusal", *STATE_FIELDS])
_CACHED_FIELDS = ("prompt_cache_hit_tokens", "cache_read_input_tokens")  # DeepSeek's and Anthropic's
_NOTHING: Mapping[str, Any] = {}


class BadReply(Exception):
    """The server returned an error, or something that is not a completion."""

    def __init__(self, error: ErrorBody) -> None:
        self.error = error


def broken(reason: str) -> BadReply:
    return BadReply(ErrorBody(502, reason))


class EventDecoder:
    """Decodes server-sent events into JSON values, across any chunk boundaries. A plain JSON body is one value."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._data: list[bytes] = []
        self._is_stream: bool | None = None
        self._size = 0
        self.done = False

    def feed(self, data: bytes) -> Iterable[Any]:
        # Nearly every read is one whole event.
        if data.startswith(b"data: {") and not (self._partial or self._data) and data.find(b"\n") == len(data) - 2:
            try:
                event, self._is_stream = from_json(data[6:], cache_strings="keys"), True
            except ValueError:
                return self._feed(data)
            return (event,)
        return self._feed(data)

    def _feed(self, data: bytes) -> Iterator[Any]:
        self._partial += data
        self._size += len(data)
        if self._size > MAX_EVENT_BYTES:
            raise broken("one event of the reply is over the limit of 32 MiB")
        if self._is_stream is None and (start := self._partial.lstrip()[:1]):
            self._is_stream = start[0] not in b"{[<"
        if self._is_stream and b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            for line in lines:
                yield from self._line(bytes(line).rstrip(b"\r"))
            if not self._data:
                self._size = len(self._partial)

    def close(self) -> Iterator[Any]:
        self.done = True
        if self._is_stream:
            yield from self.feed(b"\n\n")
        elif self._is_stream is False:
            yield _parse(bytes(self._partial))

    def _line(self, line: bytes) -> Iterator[Any]:
        name, _, value = line.partition(b":")
        if not line and self._data:
            event, self._data = b"\n".join(self._data), []
            yield _parse(event)
        elif name == b"error":
            yield {"error": _parse(value)}
        elif name == b"data" and value.strip() == b"[DONE]":
            self.done = True
        elif name == b"data" and self._data:
            self._data.append(value)
        elif name == b"data" and value.strip():
            # Yield a complete value without waiting for the blank line, which some servers leave out.
            try:
                event = _parse(value)
            except BadReply:
                self._data.append(value)
            else:
                yield event


def _parse(data: bytes) -> Any:
    try:
        return from_json(data)
    except ValueError:
        pass  # The slower parser also takes invalid UTF-8 and half a surrogate pair.
    try:
        return json.loads(data.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        raise broken("the reply is not JSON") from None


class CompletionReader:
    def __init__(self, *, keep_logprobs: bool = False) -> None:
        self._reason: str | None = None
        self._stop_sequence: str | None = None
        self._tool_calls = _ToolCalls()
        self._keeps_logprobs = keep_logprobs
        self._token_logprobs: list[dict[str, Any]] = []
        self._usage: dict[str, Any] = {}
        self._refusal: list[str] = []
        self._state: dict[str, Any] = {}
        self.thinking_field: str | None = None
        """The field in which the server sends thinking, if it has one."""
        self.thoughts: list[str] = []
        self.content: list[str] = []
        self.pieces = 0
        """How many events have carried output. Keep-alives and empty events do not count."""

    def read(self, event: Any) -> list[Delta]:
        try:
            return self._read(event)
        except (AttributeError, TypeError, KeyError, ValueError):
            raise broken("the reply is not a chat completion") from None

    def _read(self, event: Any) -> list[Delta]:
        if isinstance(event, list):
            raise BadReply(error_from(event))
        groq = event.get("x_groq") or _NOTHING
        choice = (event.get("choices") or (_NOTHING,))[0]
        if usage := event.get("usage") or groq.get("usage"):
            self._usage = dict(usage)
        for holder in (event, groq, choice):
            if holder.get("error") or holder.get("object") == "error":
                raise BadReply(error_from(holder))
        if reason := choice.get("finish_reason"):
            if reason in _FAILED_FINISHES:
                raise broken(f"the reply ended with {reason!r}")
            self._reason = _FINISH_REASONS.get(reason, str(reason))
            matched = choice.get("stop_reason") or choice.get("matched_stop")  # vLLM's and SGLang's; or a token's id
            self._stop_sequence = matched if isinstance(matched, str) else None
        message = choice.get("delta") or choice.get("message") or {"content": choice.get("text")}
        if not _RARE_FIELDS.isdisjoint(message):
            self._read_rare(message, is_whole=not choice.get("delta"))
        thinking, text = message.get("reasoning_content") or message.get("reasoning"), message.get("content") or ""
        if thinking and not self.thinking_field:
            self.thinking_field = "reasoning_content" if message.get("reasoning_content") else "reasoning"
        if isinstance(text, list):
            thinking = thinking or "".join(_text_of(part.get("thinking")) for part in text)
            text = _text_of(text)
        deltas = []
        if thinking and isinstance(thinking, str):
            deltas.append(Delta(_encodable(thinking), True))
            self.thoughts.append(deltas[0].text)
        logprobs: Sequence[float] = ()
        if (scores := choice.get("logprobs")) and (entries := _logprob_entries(scores)):
            self._token_logprobs += entries if self._keeps_logprobs else ()
            logprobs = [max(_LOGPROB_FLOOR, e["logprob"]) for e in entries if e.get("logprob") is not None]
        if text or (logprobs and not deltas):
            deltas.append(Delta(_encodable(text), False, logprobs))
            self.content.append(deltas[-1].text)
        elif logprobs:
            deltas = [Delta(deltas[0].text, True, logprobs)]
        self.pieces += bool(deltas)
        return deltas

    def _read_rare(self, message: Mapping[str, Any], *, is_whole: bool) -> None:
        self.pieces += any(message.get(name) for name in _RARE_FIELDS)
        for piece in message.get("tool_calls") or ():
            self._tool_calls.add(piece, is_whole=is_whole)
        if refusal := message.get("refusal"):
            self._refusal.append(_encodable(refusal))
        for name in STATE_FIELDS:
            if isinstance(more := message.get(name), list) and not is_whole:
                _extend_blocks(self._state.setdefault(name, []), more)
            elif more:
                self._state[name] = more

    def generated_tokens(self) -> int:
        """The server's count, or else an estimate from its output. Most servers send one token per event."""
        text = "".join([*self.thoughts, *self.content, *self._refusal])
        return self._billed_output() or max(self.pieces, estimate_tokens(text) + self._tool_calls.size // 4)

    def finish(self) -> Finish:
        if self._reason is None:
            raise broken("the reply broke off before its end")
        tool_calls, billed = self._tool_calls.whole(), self._billed_output()
        thinking = {"reasoning_content": "".join(self.thoughts)} if tool_calls and self.thinking_field else {}
        prompt, cached = self._prompt_tokens()
        return Finish(
            "refusal" if self._refusal and self._reason == "stop" else self._reason,
            prompt,
            billed or (self.generated_tokens() if tool_calls or self._refusal else None),
            tool_calls,
            self._token_logprobs,
            cached_tokens=cached,
            estimated=billed is None,
            refusal="".join(self._refusal),
            provider_state=thinking | {name: value for name, value in self._state.items() if value},
            stop_sequence=self._stop_sequence,
        )

    def _prompt_tokens(self) -> tuple[int | None, int | None]:
        """The total and the cached prompt tokens."""
        usage, prompt = self._usage, _count(self._usage.get("prompt_tokens"))
        counts = [self._detail("prompt_tokens_details", "cached_tokens"), *map(usage.get, _CACHED_FIELDS)]
        cached = max((count for count in counts if isinstance(count, int) and count >= 0), default=None)
        # Anthropic's own count leaves out what was read from the cache or written to it, and a gateway may keep that.
        apart = sum(_count(usage.get(f"cache_{use}_input_tokens")) or 0 for use in ("read", "creation"))
        return prompt + apart if prompt and apart > prompt else prompt, cached

    def _billed_output(self) -> int | None:
        """Output tokens including thinking, which Gemini and xAI bill but leave out of `completion_tokens`."""
        prompt, completion, total = (_count(self._usage.get(f"{n}_tokens")) for n in ("prompt", "completion", "total"))
        completion, thinking = completion or 0, self._detail("completion_tokens_details", "reasoning_tokens") or 0
        if prompt and total:
            return max(completion, total - prompt) or None
        return completion + thinking * (thinking > completion) or None

    def _detail(self, group: str, name: str) -> int | None:
        details = self._usage.get(group)
        value = details.get(name) if isinstance(details, dict) else None
        return value if isinstance(value, int) and value >= 0 else None


def _logprob_entries(scores: Mapping[str, Any]) -> list[dict[str, Any]]:
    """vLLM's completions route gives bare numbers."""
    return scores.get("content") or [{"logprob": logprob} for logprob in scores.get("token_logprobs") or ()]


def _text_of(parts: Any) -> str:
    """Mistral's content is a list of parts, and so is the thinking inside one of them."""
    return parts if isinstance(parts, str) else "".join(part.get("text") or "" for part in parts or ())


def _extend_blocks(blocks: list[dict[str, Any]], pieces: list[dict[str, Any]]) -> None:
    """Merge streamed pieces into their thinking blocks, since a signature is valid only for the whole block."""
    for piece in pieces:
        last = blocks[-1] if blocks else _NOTHING
        name = next((name for name in ("text", "summary", "thinking") if name in last), None)
        if name and not last.get("signature") and all(last.get(key) == piece.get(key) for key in ("type", "index")):
            whole = (last[name] or "") + (piece.get(name) or "")
            blocks[-1] = {**last, **{key: value for key, value in piece.items() if value}, name: whole}
        else:
            blocks.append(dict(piece))


class _ToolCalls:
    """Joins the pieces of tool calls. Some servers give no index, or the same one to every call, and some no id."""

    def __init__(self) -> None:
        self._calls: list[tuple[dict[str, Any], list[str]]] = []
        self._by_index: dict[object, tuple[dict[str, Any], list[str]]] = {}
        self.size = 0

    def add(self, piece: dict[str, Any], *, is_whole: bool) -> None:
        known = None if is_whole else self._by_index.get(piece.get("index"))
        if known is None or _starts_another(piece, *known):
            function = dict(known[0]["function"]) if known else {"name": ""}
            known = self._by_index[piece.get("index")] = ({"type": "function", "function": function}, [])
            self._calls.append(known)
        call, arguments = known
        call |= {name: value for name, value in piece.items() if value and name not in ("index", "function")}
        function = piece.get("function") or {}
        if name := function.get("name"):
            call["function"]["name"] = _encodable(name)
        more = "" if function.get("arguments") is None else function["arguments"]
        arguments.append(_encodable(more) if isinstance(more, str) else json.dumps(more))
        self.size += len(arguments[-1]) + 1
        if self.size > MAX_EVENT_BYTES:
            raise broken("the tool calls are over the limit of 32 MiB")

    def whole(self) -> list[dict[str, Any]]:
        for call, arguments in self._calls:
            call["id"] = str(call.get("id") or f"call_{secrets.token_hex(12)}")
            call["function"]["arguments"] = "".join(arguments)
        return [call for call, _ in self._calls]


def _starts_another(piece: dict[str, Any], call: dict[str, Any], arguments: list[str]) -> bool:
    if call.get("id"):
        return bool(piece.get("id")) and piece["id"] != call["id"]
    function, name = piece.get("function") or {}, call["function"]["name"]
    if name and function.get("name") not in (None, "", name):
        return True
    with suppress(ValueError):  # only a new object can follow a whole one
        return str(function.get("arguments")).startswith("{") and isinstance(from_json("".join(arguments)), dict)
    return False


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _encodable(text: str) -> str:
    """JSON can carry half a surrogate pair, which nothing downstream could print or store."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
