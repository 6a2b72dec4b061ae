"""The way from a request to a completion. Watching, caching and rewriting are wrappers of a model."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from think2.models.base import Model, Request, estimate_prompt_tokens
from think2.models.completion import Completion, complete
from think2.reasoning.calls.relay import Relay
from think2.reasoning.watchers.model import WatchedModel
from think2.reasoning.watchers.settled import SettledWatcher
from think2.reasoning.watchers.stop_rule import StopRule

Memo = Callable[[Mapping[str, Any], Callable[[], Awaitable[Completion]]], Awaitable[Completion]]
"""Given all that defines a call and a way to make it, returns its completion, perhaps from an earlier time."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Watching:
    """How a call's thinking is probed."""

    rule: StopRule
    prompt_price: float
    """That of a prompt token, relative to a generated one."""
    total_tokens: int | None
    """What is left of the cap on all tokens."""

    def around(self, model: Model, request: Request) -> Model:
        watcher = partial(
            SettledWatcher,
            self.rule,
            prompt_tokens=estimate_prompt_tokens(request.messages),
            prompt_price=self.prompt_price,
            max_tokens=request.max_tokens or getattr(model, "default_max_tokens", None),
        )
        return WatchedModel(model, lambda: [watcher()], total_tokens=self.total_tokens)


@dataclass(frozen=True, kw_only=True, slots=True)
class CallSpec:
    request: Request
    purpose: str
    answers: bool
    """Whether it answers the caller's question, and not one of ours."""
    is_reply: bool
    """Whether its text may go to the caller just as it is written."""
    stop_loops: bool
    seconds_left: Callable[[], float | None]
    listener: Relay | None
    watching: Watching | None


Rewrite = Callable[[CallSpec], Request]


class Completer(Protocol):
    async def complete(self, spec: CallSpec) -> tuple[Request, Completion]:
        """The request as it reached the model, and what the model wrote."""


def settings_of(request: Request) -> dict[str, Any]:
    return {name: getattr(request, name) for name in ("max_tokens", "temperature", "seed", "thinking", "logprobs")}


@dataclass(frozen=True, slots=True)
class StreamingModel:
    model: Model

    async def complete(self, spec: CallSpec) -> tuple[Request, Completion]:
        return spec.request, await complete(
            spec.watching.around(self.model, spec.request) if spec.watching else self.model,
            spec.request,
            listener=spec.listener,
            on_probe=spec.listener.probed if spec.listener else None,
            seconds=spec.seconds_left(),
            stop_loops=spec.stop_loops,
        )


@dataclass(frozen=True, slots=True)
class CachedModel:
    inner: Completer
    name: str
    memo: Memo

    async def complete(self, spec: CallSpec) -> tuple[Request, Completion]:
        async def make() -> Completion:
            return (await self.inner.complete(spec))[1]

        # Stored runs are keyed by this, so a field that is added must be left out where it is not used.
        request = spec.request
        key = {"model": self.name, "messages": request.messages, "stop_loops": spec.stop_loops} | settings_of(request)
        # `stop_loops` already sets the calls of `auto` apart, and one that was stored unwatched still serves it.
        key |= {"watched": True} if spec.watching and not spec.stop_loops else {}
        return request, await self.memo(key | ({"extra": dict(request.extra)} if request.extra else {}), make)


@dataclass(frozen=True, slots=True)
class RewritingModel:
    inner: Completer
    rewrite: Rewrite

    async def complete(self, spec: CallSpec) -> tuple[Request, Completion]:
        return await self.inner.complete(replace(spec, request=self.rewrite(spec)))


def wrap(model: Model, memo: Memo | None, rewrite: Rewrite | None) -> Completer:
    wrapped: Completer = StreamingModel(model)
    if memo:
        wrapped = CachedModel(wrapped, model.name, memo)
    return RewritingModel(wrapped, rewrite) if rewrite else wrapped
