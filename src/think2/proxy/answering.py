"""Carrying out a plan: the strategy runs as it does for `ask`, and its events and answer are sent on."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from think2.errors import TransportError, UsageError
from think2.models.base import Request, estimate_tokens
from think2.proxy.content import StopFilter, within_tokens
from think2.proxy.errors import LONGEST_PAUSE, invalid
from think2.proxy.narration import Narrator
from think2.proxy.planner import Plan
from think2.proxy.reply import Channel, Reply
from think2.reasoning.calls.wrappers import CallSpec
from think2.reasoning.records.events import Call, CallStarted, Event, Text
from think2.reasoning.records.steps import WRITING
from think2.reasoning.records.trace import Answer
from think2.reasoning.scaffolding import reply_of
from think2.reasoning.strategies.context import Context

_BROKE_OFF = "The upstream's reply broke off after a part of it was sent. Ask again."


class Answering:
    def __init__(self, plan: Plan, say: Callable[[Channel, str], None]) -> None:
        self.plan = plan
        self.upstream_has_spoken = False
        self._say = say
        self._stops = StopFilter(plan.request.stop)
        self._has_sent_content = False
        self._holds = plan.on_doubt == "block" or (plan.on_doubt == "repair" and plan.strategy.name == "auto")
        """Whether no content is sent before the verdict."""
        self._streams_draft = plan.passes_through and plan.request.stream and not self._holds
        self._live_call = 0 if self._streams_draft else None
        """The call whose text is sent as content while it is written."""
        self._limited: set[str] = set()
        """The purposes of calls that were sent the caller's own token limit."""
        self._narrator = Narrator(lambda text: say("reasoning", text))
        # Most requests that pass through take one call, and then need no account of it. Clients show reasoning, so
        # it would give away an answer that is to be blocked.
        self._is_quiet = (plan.passes_through and not self._streams_draft) or plan.on_doubt == "block"
        self.context = Context(
            plan.query,
            plan.setup,
            plan.strategy.name,
            keep_draft=self._streams_draft or (plan.passes_through and plan.on_doubt == "report"),
            listener=None if self._is_quiet else self._listen,
            rewrite=self._rewrite,
            phases=False,
        )

    async def run(self) -> Reply:
        plan = self.plan
        if plan.query.schema:
            try:
                await asyncio.to_thread(plan.query.schema.check)
            except UsageError as error:
                raise invalid("response_format", str(error)) from None
        answer = await self.context.run(plan.strategy)
        if plan.on_doubt == "block" and answer.status in ("doubtful", "abstained"):
            return self._blocked(answer)
        index = answer.trace.answer_call if answer.trace.reply_call is None else answer.trace.reply_call
        call = next((call for call in answer.trace.calls if call.index == index), None)
        if plan.passes_through and self._is_quiet and answer.usage.calls == 1:
            self._say("reasoning", call.thinking if call else "")
        elif not self._has_sent_content and not self._streams_draft:
            if self._is_quiet:
                self._narrator.retell(self.context.events)
            self._narrator.conclude(answer)
        return self._deliver(answer, call)

    def _blocked(self, answer: Answer) -> Reply:
        """The findings and the trace still tell the application what was withheld, and why."""
        text, findings = self.plan.block_reply, [f.model_copy(update={"span": None}) for f in answer.findings]
        answer = answer.withheld(text).model_copy(update={"stop_reason": "blocked", "findings": findings})
        # A client that asked for JSON would parse the content, and knows what to do with a refusal.
        refusal = text if self.plan.query.schema else None
        self._say("content", "" if refusal else text)
        return Reply(answer=answer, refusal=refusal, reasoning_tokens=answer.usage.completion_tokens)

    def _deliver(self, answer: Answer, call: Call | None) -> Reply:
        request = self.plan.request
        text, refusal = self._content(answer, call)
        finish = "stop" if call is None or not call.cut_off or refusal else "length"
        if call is None and answer.stop_reason.endswith("_cap") and not refusal and not answer.text:
            finish = "length"
        elif call and call.finish_reason == "content_filter":
            finish = "content_filter"
        elif answer.tool_calls and call and call.finish_reason != "length":
            finish = "tool_calls"

        is_limited = call is not None and call.purpose in self._limited
        if request.max_tokens and not is_limited and (start := within_tokens(text, request.max_tokens)) != text:
            text, finish = start, "length"
            answer = answer.restated("doubtful", "truncated", "The content was cut off at the caller's token limit.")
        self._send_content(text)
        self._say("content", self._stops.flush())
        if self._stops.stopped:
            finish = "stop" if finish == "length" else finish
            if answer.status == "checked":
                answer = answer.restated("unchecked", "reworded", "A stop string ended the content early.")

        visible = estimate_tokens(text)
        if is_limited and call:
            visible = call.completion_tokens - estimate_tokens(call.thinking)
        return Reply(
            answer=answer,
            finish_reason=finish,
            refusal=refusal,
            tool_calls=answer.tool_calls,
            provider_state=call.provider_state if call else {},
            logprobs=call.token_logprobs if call and answer.trace.reply_call is not None else (),
            reasoning_tokens=max(0, answer.usage.completion_tokens - max(0, visible)),
        )

    def _content(self, answer: Answer, call: Call | None) -> tuple[str, str | None]:
        """The text that is still to be sent, or the refusal that takes its place."""
        if call and call.refusal:
            return "", call.refusal
        if self._live_call is not None:
            if call and call.index == self._live_call and answer.status != "abstained":
                return "", None
            if self._has_sent_content and self.context.calls[0].tool_calls:
                # The words before a faulty call have gone out, and stand before what takes its place.
                return "" if answer.tool_calls else f"\n\n{reply_of(self.context.query, answer)}", None
            if self._has_sent_content or self._stops.stopped:
                raise TransportError(_BROKE_OFF)
            self._stops = StopFilter(self.plan.request.stop)
        text = reply_of(self.context.query, answer)
        if self.plan.query.schema is None or answer.tool_calls or self.context.keep_draft:
            return text, None
        if answer.status == "abstained":
            return "", text
        fits = any(finding.check == "schema" and finding.passed for finding in answer.findings)
        # As with OpenAI: the start of the JSON, and a finish reason that tells the client not to parse it.
        is_start = call is not None and call.finish_reason == "length" and text.startswith(("{", "["))
        return (text, None) if fits or is_start else ("", answer.trace.conclusion)

    def _rewrite(self, spec: CallSpec) -> Request:
        plan, asked, request = self.plan, self.plan.request, spec.request
        changes: dict[str, Any] = {"streamed": plan.streams_calls, "longest_pause": LONGEST_PAUSE}
        caps = [request.max_tokens, plan.setup.settings.max_tokens]
        if spec.answers:
            extra = {**asked.passed, **request.extra}
            changes |= {name: asked.sampling[name] for name in ("top_p", "top_k") if name in asked.sampling}
            if "seed" in asked.sampling and request.seed in (None, plan.setup.settings.seed):
                changes["seed"] = asked.sampling["seed"]
            # A sample's temperature is ours, not the caller's, and may be given up.
            is_ours = request.temperature != asked.sampling.get("temperature")
            changes["required"] = frozenset(asked.sampling.keys() - ({"temperature"} if is_ours else set()))
            if spec.is_reply:
                self._limited.add(spec.purpose)
                caps.append(asked.max_tokens)
                extra |= {**asked.content_fields, **({"stop": list(asked.stop)} if asked.stop else {})}
                if asked.model.endswith(("/plain", "/watch")):
                    extra |= {"reasoning_effort": asked.effort} if asked.effort else {}
                elif asked.max_tokens and request.thinking is not False and not asked.thinking:
                    changes["thinking"] = False  # or it would use up the tokens meant for the content
            changes["extra"] = extra if plan.takes_extra else {}
        return replace(request, max_tokens=min(filter(None, caps), default=None), **changes)

    def _listen(self, event: Event) -> None:
        self.upstream_has_spoken |= isinstance(event, Text)
        if isinstance(event, Call) and event.index == 0 and event.tool_calls and self.plan.on_doubt is None:
            self.context.keep_draft = False  # calls are sent last, so they can still be replaced
        if isinstance(event, CallStarted) and event.purpose == WRITING and self._live_call is None and self._is_prose():
            self._narrator.tell(event)
            self._live_call = event.call
        if self._live_call is None:
            self._narrator.tell(event)
        elif isinstance(event, Text) and event.call == self._live_call:
            if event.phase == "thinking":
                self._say("reasoning", event.text)
            else:
                self._send_content(event.text)
        elif isinstance(event, CallStarted) and event.call == self._live_call:
            if self._has_sent_content:
                raise TransportError(_BROKE_OFF)
            self._stops = StopFilter(self.plan.request.stop)

    def _is_prose(self) -> bool:
        """Nothing can take the place of an explanation, so it is sent as it is written."""
        query = self.context.query
        return self.plan.request.stream and query.form != "short" and not (query.checks or query.schema or self._holds)

    def _send_content(self, text: str) -> None:
        if text := self._stops.feed(text):
            self._has_sent_content = True
            self._say("content", text)
