"""Running one call to its end, on any model."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from think2.errors import ModelError, TransportError
from think2.models.base import (
    Delta,
    Finish,
    Model,
    Probed,
    Request,
    Restart,
    Sent,
    estimate_prompt_tokens,
    estimate_tokens,
)
from think2.models.loops import LoopWatch
from think2.models.metering import current_meter
from think2.models.thinking import ThinkingStream, split_thinking, starts_thinking

MAX_REPLY_CHARS = 16 << 20


@dataclass(frozen=True, kw_only=True, slots=True)
class Completion:
    text: str
    thinking: str
    finish_reason: str
    """`stop`, or why the reply is incomplete: `length`, `loop`, `deadline`, `refusal`, or the server's own word."""
    prompt_tokens: int
    completion_tokens: int
    estimated: bool
    """Whether the token counts are estimates, as when the server gave none or the call was stopped early."""
    logprob: float | None
    """The mean log-probability of a token, where the model gave any."""
    seconds: float
    tool_calls: Sequence[dict[str, Any]] = ()
    token_logprobs: Sequence[dict[str, Any]] = ()
    probes: Sequence[dict[str, Any]] = ()
    """The `result` of each `Probed`, with its token counts. Those are included in the counts above."""
    refusal: str = ""
    provider_state: Mapping[str, Any] = field(default_factory=dict)
    sent: Mapping[str, Any] = field(default_factory=dict)
    omitted: Sequence[str] = ()
    """`refusal` and `provider_state` come from `Finish`; `sent` and `omitted` from `Sent`."""
    cached_tokens: int = 0
    """How many of `prompt_tokens` the server had cached."""
    stop_sequence: str | None = None


class _Output:
    def __init__(self) -> None:
        self.content: list[str] = []
        self.thoughts: list[str] = []
        self.logprobs: list[float] = []
        self.size = 0
        self.labeller = ThinkingStream()
        self.loops = LoopWatch()

    def add(self, delta: Delta) -> list[tuple[str, bool]]:
        (self.thoughts if delta.thinking else self.content).append(delta.text)
        self.logprobs += delta.logprobs
        self.size += len(delta.text)
        if self.size > MAX_REPLY_CHARS:
            raise ModelError("The reply is over the limit of 16 million characters. Set --max-tokens.")
        if delta.thinking:
            return [(delta.text, True)]
        # A server may send the thinking in its own field and inline as well.
        return [piece for piece in self.labeller.feed(delta.text) if piece[0] and not (piece[1] and self.thoughts)]

    def split(self) -> tuple[str, str, bool]:
        content, thoughts = "".join(self.content), "".join(self.thoughts).strip()
        if thoughts and not starts_thinking(content):
            return thoughts, content.lstrip(), True
        inline, reply, closed = split_thinking(content)
        return thoughts or inline, reply, closed

    def token_estimate(self) -> int:
        # Most servers send one token per chunk.
        pieces = self.content + self.thoughts
        return max(len(pieces), estimate_tokens("".join(pieces)))


class _Waste:
    """Counts a call's tokens that are not part of its reply: those of interrupted attempts and of probes."""

    def __init__(self, request: Request) -> None:
        self._request, self._meter = request, current_meter.get()
        self.prompt_tokens = self.completion_tokens = 0

    def add(self, generated: int) -> None:
        if generated:
            self.record(estimate_prompt_tokens(self._request.messages), generated)

    def record(self, prompt: int, generated: int) -> None:
        self.prompt_tokens += prompt
        self.completion_tokens += generated
        if self._meter:
            self._meter.record(prompt, generated)

    async def admit_retry(self) -> None:
        if self._meter and self._meter.admit_retry:
            await self._meter.admit_retry()


async def complete(
    model: Model,
    request: Request,
    *,
    listener: Callable[[Delta | Restart], None] | None = None,
    on_probe: Callable[[dict[str, Any]], None] | None = None,
    seconds: float | None = None,
    stop_loops: bool = False,
) -> Completion:
    """Return what the model wrote. Past `seconds`, or in a loop, it is stopped and the text so far is returned."""
    started = time.monotonic()
    output, finish, sent, waste = _Output(), Finish(), Sent({}), _Waste(request)
    probes: list[dict[str, Any]] = []
    failure = None
    if not request.streamed and (seconds is not None or stop_loops):
        request = replace(request, streamed=True)
    chunks = model.stream(request)
    try:
        async with asyncio.timeout(seconds) as limit:
            async for chunk in chunks:
                if isinstance(chunk, Delta):
                    pieces = output.add(chunk)
                    if listener:
                        for piece in pieces:
                            listener(chunk if piece == (chunk.text, chunk.thinking) else Delta(*piece))
                    if stop_loops and output.loops.feed(chunk.text):
                        finish = Finish("loop")
                        break
                elif isinstance(chunk, Finish):
                    finish = chunk
                elif isinstance(chunk, Sent):
                    sent = chunk
                elif isinstance(chunk, Probed):
                    counts = {"prompt_tokens": chunk.prompt_tokens, "completion_tokens": chunk.completion_tokens}
                    waste.record(chunk.prompt_tokens, chunk.completion_tokens)
                    probes.append({**chunk.result, **counts})
                    if on_probe:
                        on_probe(probes[-1])
                    await waste.admit_retry()
                else:
                    waste.add(generated := chunk.completion_tokens or output.token_estimate())
                    if listener and output.size:
                        listener(chunk)
                    output, failure = _Output(), chunk.reason
                    if generated:
                        await waste.admit_retry()
    except BaseException as error:
        timed_out = isinstance(error, TimeoutError) and limit.expired()
        if not timed_out or (failure and not output.size):
            raised = TransportError(f"Time ran out while the call was failing: {failure}") if timed_out else error
            waste.add(getattr(raised, "completion_tokens", 0) or output.token_estimate())
            if isinstance(raised, ModelError):
                raised.prompt_tokens, raised.completion_tokens = waste.prompt_tokens, waste.completion_tokens
            raise raised from raised.__cause__
        finish = Finish("deadline")
    finally:
        if close := getattr(chunks, "aclose", None):
            await close()
    if listener:
        for piece in output.labeller.flush():
            listener(Delta(*piece))

    thinking, text, closed = output.split()
    guess = min(output.token_estimate(), request.max_tokens or MAX_REPLY_CHARS)
    prompt_tokens = (finish.prompt_tokens or estimate_prompt_tokens(request.messages)) + waste.prompt_tokens
    completion_tokens = (finish.completion_tokens or guess) + waste.completion_tokens
    # A call that was stopped early reports no count, so its probes' counts are used.
    cached_tokens = finish.cached_tokens or sum(probe.get("cached_tokens") or 0 for probe in probes)
    return Completion(
        text=text,
        thinking=thinking,
        finish_reason="unfinished_thinking" if finish.reason == "stop" and not closed else finish.reason,
        prompt_tokens=prompt_tokens,
        completion_tokens=completion_tokens,
        estimated=finish.estimated
        or bool(waste.prompt_tokens)
        or None in (finish.prompt_tokens, finish.completion_tokens),
        logprob=sum(output.logprobs) / len(output.logprobs) if output.logprobs else None,
        seconds=time.monotonic() - started,
        tool_calls=finish.tool_calls,
        token_logprobs=finish.token_logprobs,
        probes=probes,
        refusal=finish.refusal,
        provider_state=finish.provider_state,
        sent=sent.fields,
        omitted=sent.omitted,
        cached_tokens=min(cached_tokens, prompt_tokens),
        stop_sequence=finish.stop_sequence,
    )
