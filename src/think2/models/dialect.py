"""Building the request body for a given server, and adapting it when the server refuses a field.

A caller's own field is sent as given, and a refusal drops it for that value only. Cache marks are stripped only where
the server refuses them by name. A thinking budget is three quarters of the reply's cap, within the server's limits.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from think2.models.base import Message, Request, Sent
from think2.models.faults import ErrorBody
from think2.models.json_modes import JSON_OBJECT, formats_for, with_schema
from think2.models.providers import AS_RECEIVED, STATE_FIELDS, THINKING_BUDGET, THINKING_FIELDS, Fields, Provider
from think2.models.turns import CACHE_MARK, has_late_system, with_system_first, without_cache_marks, without_system
from think2.settings import Omissible

_CAP_FIELDS = ("max_tokens", "max_completion_tokens")
_THINKING_TEXT = ("reasoning_content", "reasoning")
_OPTIONAL_IN_MESSAGES = (*_THINKING_TEXT, *STATE_FIELDS, "refusal", "annotations", "parsed")
_SAMPLING = ("temperature", "top_p", "top_k", "seed")
_LONGEST_THINKING_BUDGET = 16_000
_MARKS, _FORMAT = "cache marks", "response_format"
_REMEMBERED_VALUES = 256
# Fields to drop along with a refused one, and other names that a server's error may use for a field.
_GOES_WITH = {"logprobs": "top_logprobs", "top_logprobs": "logprobs", "stream": "stream_options"}
_ALSO_CALLED = {
    "chat_template_kwargs": "enable_thinking|chat_template",
    "stream_options": "include_usage",
    _FORMAT: "response format|json_schema|json_object",
    "reasoning_effort": "thinking|reasoning",
}
_EFFORTS_BY_WISH = {True: ("medium", "high", "low", "none"), False: ("none", "minimal", "low", "medium", "high")}
_NOT_UNDERSTOOD = re.compile(
    r"unsupported|not supported|unrecogni[sz]ed|unknown|unexpected|extra|not permitted|instead"
)
_CALLERS_FORMAT_FAULT = re.compile(r"invalid (?:json )?schema|contain the word")
_NO_SYSTEM_ROLE = re.compile(
    r"system role not supported|does not support '?system|developer instruction is not enabled"
)
_ABOUT_SYSTEM = re.compile(r"system (?:message|prompt|turn)|'(?:system|developer)'")
_ABOUT_ROLES = re.compile(r"\broles?\b")
_NO_EARLIER_THINKING = re.compile(r"reasoning_content.{0,60}(?:passed back|missing)|missing.{0,20}reasoning_content")
_LEAST_CAP = re.compile(r"max_\w*tokens.{0,100}?(?:>=|at least|greater than or equal to) ?(\d{1,3})\b", re.DOTALL)


@dataclass(frozen=True)
class Dialect:
    """What a server is known to accept.

    Each kind of call has its own, since a server may accept a field alone and refuse it with thinking or tools.
    """

    provider: Provider
    cap_field: str | None = None
    least_cap: int = 1
    refused: frozenset[str] = frozenset()
    refused_in_messages: frozenset[str] = frozenset()
    refused_switches: frozenset[tuple[str, str]] = frozenset()
    """Refused thinking switches, as pairs of a field and its value in JSON."""
    effort: str | None = None
    """A `reasoning_effort` value that the server suggested in an error."""
    refused_values: tuple[str, ...] = ()
    """Refused optional fields and response formats, each as a digest of its name and value."""
    withheld: frozenset[str] = frozenset()
    """Optional fields or cache marks that are dropped for this call only."""
    has_system_role: bool = True
    takes_late_system: bool = True
    takes_cache_marks: bool = True
    needs_earlier_thinking: bool = False
    """DeepSeek and Kimi require `reasoning_content` even on a turn that had no thinking."""
    warnings: tuple[str, ...] = ()
    """Warnings about changes that `describe` does not list as omitted settings."""

    def body(self, model: str, request: Request) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": model,
            "messages": self._messages(request),
            "stream": request.streamed or None,
            "stream_options": {"include_usage": True} if request.streamed else None,
            self.cap_field or self.provider.cap_field: request.max_tokens
            and max(request.max_tokens, self.least_cap, self.provider.least_cap),
            "temperature": request.temperature,
            "top_p": request.top_p,
            "top_k": request.top_k,
            "seed": request.seed,
        }
        body |= {name: value for name, value in self.provider.defaults.items() if body.get(name) is None}
        left_out = self.refused.union(self.provider.leave_out) - request.required
        if request.logprobs and "logprobs" not in left_out:
            body |= {"logprobs": True, "top_logprobs": 1}  # llama.cpp gives none at 0
        body |= self._switch(request) or {}
        body = {name: value for name, value in body.items() if value is not None and name not in left_out}
        body = {**body, **self._optional(request), **request.extra}
        if (asked := request.extra.get(_FORMAT)) and (taken := self._format(asked)) != asked:
            body |= {_FORMAT: taken, "messages": with_schema(self._messages(request), asked)}
            if taken is None:
                del body[_FORMAT]
        keeps_marks = self.takes_cache_marks and _MARKS not in self.withheld and CACHE_MARK not in left_out
        return body if keeps_marks else without_cache_marks(body)

    def describe(self, request: Request, body: Mapping[str, Any]) -> Sent:
        omitted = [name for name in _SAMPLING if name not in body and getattr(request, name) is not None]
        omitted += ["logprobs"] if request.logprobs and "logprobs" not in body else []
        is_unset = self._switch(request) is None or (self.effort == "none" and request.thinking)
        if request.thinking is not None and is_unset and self._optional(request).keys().isdisjoint(THINKING_FIELDS):
            omitted.append("thinking")
        hidden = ("model", "messages", "stream", "stream_options", *request.extra)
        return Sent({name: value for name, value in body.items() if name not in hidden}, tuple(omitted))

    def corrected(self, request: Request, sent: Mapping[str, Any], error: ErrorBody) -> "Dialect | None":
        """A copy adapted to the error, or `None` if that would not change the request body."""
        said = error.message.lower()
        wiser = self._learn_roles(sent, said)
        # llama.cpp sends a template's refusal of a role as a 500, and llama-cpp-python its refusal of a field.
        is_refusal = error.status < 500 or "validation error" in said or named_field([_FORMAT], said, error.param)
        if wiser is None and is_refusal:
            wiser = self._learn(request, sent, said, error.param)
        if wiser is None and _ABOUT_ROLES.search(said):
            wiser = replace(self, takes_late_system=False)
        return wiser if wiser and wiser.body(sent["model"], request) != sent else None

    def with_next_value(self, request: Request, sent: Mapping[str, Any]) -> "Dialect | None":
        """A copy that tries the thinking switch's next value, if any. Gemini refuses an effort without naming it."""
        if len(switch := self._switch(request) or {}) != 1 or self.effort or not switch.keys() <= sent.keys():
            return None
        wiser = self._without(next(iter(switch)), request, sent, "")
        following = wiser._switch(request) or {}
        return wiser if following.keys() == switch.keys() and following != switch else None

    def settled(self) -> "Dialect":
        """The dialect for later calls, once this one has worked: `withheld` is cleared."""
        return replace(self, withheld=frozenset()) if self.withheld else self

    def changes_to_try(self, request: Request, sent: Mapping[str, Any]) -> Fields:
        """Settings for the config file's provider table that would simplify this request."""
        optional = sent.keys() - request.required - request.extra.keys()
        changes: dict[str, Any] = {}
        if _FORMAT in request.extra and _FORMAT in sent:
            changes[_FORMAT] = "none" if sent[_FORMAT] == JSON_OBJECT else "json_object"
        if names := [name for name in get_args(Omissible) if name in optional]:
            changes["leave_out"] = names
        return changes

    def _optional(self, request: Request) -> Fields:
        return {
            name: value
            for name, value in request.optional.items()
            if name in request.required
            or not (name in self.withheld or name in self.provider.leave_out or self._refuses_value(name, value))
        }

    def _format(self, asked: Fields) -> Fields | None:
        formats = formats_for(asked, self.provider.response_format)
        return next((each for each in formats if not self._refuses_value(_FORMAT, each)), None)

    def _refuses_value(self, name: str, value: object) -> bool:
        return bool(self.refused_values) and _digest(name, value) in self.refused_values

    def _without_value(self, name: str, value: object) -> "Dialect":
        return replace(self, refused_values=(*self.refused_values, _digest(name, value))[-_REMEMBERED_VALUES:])

    def _switch(self, request: Request) -> Fields | None:
        """The fields that turn thinking on or off, except those the caller set. `None` if no switch is usable."""
        way, callers = self._way(request), self._optional(request)
        return way and {name: value for name, value in way.items() if name not in callers}

    def _way(self, request: Request) -> Fields | None:
        if self.effort:
            return {"reasoning_effort": self.effort}
        if request.thinking is None:
            return {}
        for way in self.provider.thinking_on if request.thinking else self.provider.thinking_off:
            fitted = _with_budget(way, request.max_tokens)
            if fitted is not None and not any(self._refuses(name, value) for name, value in way.items()):
                return fitted
        return None

    def _refuses(self, name: str, value: object) -> bool:
        if name in self.provider.leave_out:
            return True
        return bool(self.refused_switches) and (name, _kind_of(value)) in self.refused_switches

    def _messages(self, request: Request) -> list[Message]:
        messages: list[Message] = [self._message(message) for message in request.messages]
        if not self.has_system_role:
            return without_system(messages)
        return messages if self.takes_late_system and self.provider.late_system else with_system_first(messages)

    def _message(self, message: Message) -> dict[str, Any]:
        """Normalise an assistant message. Clients echo replies with nulls, and with thinking in another field."""
        if message["role"] != "assistant":
            return dict(message)
        kept = {name: value for name, value in message.items() if value not in (None, []) or name == "content"}
        if (wanted := self.provider.earlier_thinking) != AS_RECEIVED:
            thinking = [kept.pop(name) for name in _THINKING_TEXT if name in kept]
            kept |= {wanted: thinking[0]} if wanted and thinking else {}
        if self.needs_earlier_thinking:
            kept.setdefault("reasoning_content", "")
        if "refusal" in kept and "refusal" in self.refused_in_messages:
            kept["content"] = kept.get("content") or kept["refusal"]
        return {name: value for name, value in kept.items() if name not in self.refused_in_messages}

    def _learn_roles(self, sent: Mapping[str, Any], said: str) -> "Dialect | None":
        if _NO_SYSTEM_ROLE.search(said) and any(message["role"] == "system" for message in sent["messages"]):
            return replace(self, has_system_role=False)
        if _ABOUT_SYSTEM.search(said) and has_late_system(sent["messages"]):
            return replace(self, takes_late_system=False)
        return None

    def _learn(self, request: Request, sent: Mapping[str, Any], said: str, param: str | None) -> "Dialect | None":
        if wiser := self._learn_marks(sent, f"{said} {param}"):
            return wiser
        if _NO_EARLIER_THINKING.search(said):
            return replace(self, needs_earlier_thinking=True)
        if cap := next((name for name in _CAP_FIELDS if name in sent), None):
            if (least := _LEAST_CAP.search(said)) and int(least[1]) > sent[cap]:
                return replace(self, least_cap=int(least[1]))
            if (cap == param or cap in said) and _NOT_UNDERSTOOD.search(said):
                return None if self.cap_field else replace(self, cap_field=_CAP_FIELDS[cap == "max_tokens"])
        in_messages = [name for name in _OPTIONAL_IN_MESSAGES if any(name in message for message in sent["messages"])]
        named = {name for name in in_messages if re.search(rf"\b{name}\b", f"{said} {param}")}
        if named and "message" in f"{said} {param}" and _NOT_UNDERSTOOD.search(said):
            return replace(self, refused_in_messages=self.refused_in_messages | named)
        optional = [name for name in sent if name not in ("model", "messages", *_CAP_FIELDS)]
        # A server may ask for an effort where none was sent.
        name = named_field([*optional, *(["reasoning_effort"] if "reasoning_effort" in said else [])], said, param)
        if name == _FORMAT:
            return None if _CALLERS_FORMAT_FAULT.search(said) else self._without_format(sent)
        if name is None or name in request.required or name in request.extra:
            return None
        if name in self._optional(request):
            # A thinking budget that does not fit this call's cap may fit the next one's.
            return self._without_optional(name, request, sent["model"], is_lasting=not (cap and cap in said))
        return self._without(name, request, sent, said)

    def _learn_marks(self, sent: Mapping[str, Any], said: str) -> "Dialect | None":
        if CACHE_MARK not in said or without_cache_marks(sent) == sent:
            return None
        if CACHE_MARK in sent and "messages" not in said and "tools" not in said:
            return None  # try dropping the top-level field first
        warned = self._warning(f"The server refused {CACHE_MARK!r} marks for {sent['model']}; going on without them.")
        # A server that supports cache marks may still refuse those of one request, for example if there are too many.
        if _NOT_UNDERSTOOD.search(said):
            return replace(warned, takes_cache_marks=False)
        return replace(warned, withheld=self.withheld | {_MARKS})

    def _without_optional(self, name: str, request: Request, model: str, *, is_lasting: bool) -> "Dialect":
        warned = self._warning(f"The server refused {name!r} for {model}; going on without it.")
        if not is_lasting:
            return replace(warned, withheld=self.withheld | {name})
        return warned._without_value(name, request.optional[name])

    def _without_format(self, sent: Mapping[str, Any]) -> "Dialect":
        """Drop the format for this schema only: a server that refuses one keyword may accept other schemas."""
        refusal = f"The server refused a {_FORMAT} of type {sent[_FORMAT].get('type')} for {sent['model']}"
        return self._warning(f"{refusal}; asking for it in the prompt.")._without_value(_FORMAT, sent[_FORMAT])

    def _warning(self, text: str) -> "Dialect":
        return self if text in self.warnings else replace(self, warnings=(*self.warnings, text))

    def _without(self, name: str, request: Request, sent: Mapping[str, Any], said: str) -> "Dialect":
        refusal = f"The server refused {name!r} for {sent['model']}"
        if name not in (self._switch(request) or ()) and name != "reasoning_effort":
            warnings = () if name in (*_SAMPLING, "logprobs") else (f"{refusal}; going on without it.",)
            refused = self.refused | {name, _GOES_WITH.get(name, name)}
            return replace(self, refused=refused, warnings=self.warnings + warnings)
        wiser = replace(self, effort=None, refused_switches=self.refused_switches | {(name, _kind_of(sent.get(name)))})
        if name == "reasoning_effort":
            offered = [level for level in _EFFORTS_BY_WISH[bool(request.thinking)] if re.search(rf"\b{level}\b", said)]
            wiser = replace(wiser, effort=next((level for level in offered if not wiser._refuses(name, level)), None))
        if name not in sent or not (switch := wiser._switch(request)):
            return wiser
        return replace(wiser, warnings=(*self.warnings, f"{refusal}; sending {json.dumps(switch)}."))


def named_field(names: list[str], said: str, param: str | None) -> str | None:
    """The field that an error names, in snake case or camel case."""
    if param and (name := param.partition(".")[0]) in names:
        return name
    # The first one named is the culprit in "top_p is not supported with temperature".
    for spellings in ({name: re.escape(name).replace("_", "_?") for name in names}, _ALSO_CALLED):
        found = [
            (match.start(), name)
            for name in names
            if name in spellings and (match := re.search(rf"\b(?:{spellings[name]})\b", said))
        ]
        if found:
            return min(found)[1]
    return None


def _digest(name: str, value: object) -> str:
    return hashlib.sha256(json.dumps([name, value], sort_keys=True).encode()).hexdigest()


def _kind_of(value: object) -> str:
    """A thinking switch's value as JSON, ignoring its token budget."""
    return json.dumps({**value, THINKING_BUDGET: 0} if isinstance(value, dict) else value)


def _with_budget(way: Fields, cap: int | None) -> Fields | None:
    """Fit the switch's thinking budget under `cap`. `None` if that leaves no tokens for the reply."""
    if not isinstance(way.get("thinking"), dict) or not isinstance(least := way["thinking"].get(THINKING_BUDGET), int):
        return way
    budget = min(_LONGEST_THINKING_BUDGET, max(least, cap * 3 // 4)) if cap else _LONGEST_THINKING_BUDGET
    return None if cap and budget >= cap else {"thinking": {**way["thinking"], THINKING_BUDGET: budget}}
