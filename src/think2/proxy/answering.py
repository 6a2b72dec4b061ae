"""Running a request's strategy as `ask` does, and sending on its reply."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from think2.errors import TransportError, UsageError
from think2.models.base import estimate_tokens
from think2.models.embedded.model import EmbeddedModel
from think2.proxy.attachments import file_parts, read_files
from think2.proxy.errors import LONGEST_PAUSE, invalid
from think2.proxy.narration import Narrator
from think2.proxy.reply import Channel, Reply
from think2.proxy.request import BOOKKEEPING, ChatRequest
from think2.proxy.service import Service
from think2.reasoning.calls.kinds import JSON_OPENINGS
from think2.reasoning.calls.wrappers import CallSpec
from think2.reasoning.records.events import Call, CallStarted, Event, Text
from think2.reasoning.records.trace import Answer
from think2.reasoning.strategies.context import Context

_BROKE_OFF = "The upstream's reply broke off after a part of it was sent. Ask again."
_MISFIT = "The model gave no reply in the format that was asked for."


def is_in_doubt(answer: Answer) -> bool:
    return answer.status in ("doubtful", "abstained") or any(finding.is_skipped for finding in answer.findings)


def blocked(answer: Answer, text: str) -> Answer:
    """Replace the answer with the block reply, or a rule's message. The findings and trace show what was withheld."""
    if any(finding.withholds and finding.headline for finding in answer.findings):
        text = answer.text
    findings = [finding.model_copy(update={"span": None}) for finding in answer.findings]
    return answer.withheld(text).model_copy(update={"stop_reason": "blocked", "findings": findings})


class Answering:
    def __init__(self, service: Service, request: ChatRequest, say: Callable[[Channel, str], None]) -> None:
        self.request = request
        self.strategy, setup = service.choose(request)
        self.upstream_has_spoken = False
        self._service, self._say = service, say
        self._on_doubt = request.regulation.get("on_doubt", service.options.on_doubt)
        query = service.query_for(request, self.strategy, setup)
        self._has_text_rules = bool(setup.rules.on_text)
        is_auto = self.strategy.name == "auto"
        self._may_replace = is_auto and self._on_doubt != "report"
        may_abstain = setup.profile is not None and setup.profile.max_error is not None
        waits = self._on_doubt == "repair" or bool(query.checks) or may_abstain
        self._holds = self._on_doubt == "block" or query.schema is not None or (self._may_replace and waits)
        """Whether content is held back until the verdict."""
        self._holds &= not (is_auto and self._on_doubt == "report")
        self._holds |= self._has_text_rules
        # Clients show reasoning, so it would give away an answer that is to be blocked.
        self._is_live = request.stream and self._on_doubt != "block" and not self._has_text_rules
        self._flowing: int | None = None
        """The call whose output is passed on as it is written."""
        self._opening = ""
        """That call's first characters, buffered until it is clear whether they start JSON."""
        self._narrator, self._steps = Narrator(query, has_text_rules=self._has_text_rules), list[str]()
        self._tells_steps = False
        """Whether steps are sent as they happen. They wait for the end of the model's thinking."""
        self.context = Context(
            query,
            setup,
            self.strategy.name,
            keep_draft=self._on_doubt == "report",
            streams=request.stream and not self._holds,
            listener=self._listen if self._is_live else None,
            rewrite=self._as_requested,
            phases=False,
        )
        if is_auto:
            self.context.budget.max_calls = min(setup.settings.max_calls or service.max_calls, service.max_calls)

    async def run(self) -> Reply:
        context = self.context
        if context.query.schema:
            try:
                await asyncio.to_thread(context.query.schema.check)
            except UsageError as error:
                raise invalid("response_format", str(error)) from None
        if self.strategy.name == "auto" and (files := file_parts(self.request.messages)):
            texts, context.notices = await asyncio.to_thread(read_files, files)
            context.query = replace(context.query, inline_sources=texts)
        answer = await context.run(self.strategy)
        if self._on_doubt == "block" and is_in_doubt(answer):
            text = self.request.regulation.get("block_reply", self._service.options.block_reply)
            return self._stand_in(blocked(answer, text))
        call = answer.trace.answering_call
        is_ruled_out = self._has_text_rules and any(finding.withholds for finding in answer.findings)
        if not context.has_sent_text:
            # A repair's prompt includes the findings, so its thinking may quote a source and is not sent.
            is_unsent = call and call.index != self._flowing and not self._tells_steps
            # Rules in words do not cover thinking. It is sent only with tool calls, whose next turn needs it.
            is_allowed = not self._has_text_rules or bool(answer.tool_calls)
            if call and is_unsent and call.purpose != "repair" and is_allowed:
                self._say("reasoning", call.thinking)
            steps = self._steps if self._is_live else map(self._narrator.tell, context.events)
            self._say("reasoning", "".join(steps) + self._narrator.conclude(answer))
        is_withheld = is_ruled_out or answer.stop_reason == "call_withheld"
        return self._stand_in(answer) if is_withheld else self._deliver(answer, call)

    def _stand_in(self, answer: Answer) -> Reply:
        """Send our text in place of a withheld reply, with none of that reply's logprobs or state."""
        # A client that asked for JSON would fail to parse this text as content, so it is sent as a refusal.
        refusal = answer.text if self.context.query.schema and not self.context.has_sent_text else None
        self._say("content", "" if refusal else "\n\n" * self.context.has_sent_text + answer.text)
        tokens = answer.usage.completion_tokens
        return Reply(answer=answer, refusal=refusal, reasoning_tokens=tokens, hides_drafts=self._has_text_rules)

    def _deliver(self, answer: Answer, call: Call | None) -> Reply:
        text, refusal = self._rest_of_content(answer, call)
        self._say("content", text)
        finish = "stop" if call is None or not call.cut_off or refusal else "length"
        if call is None and answer.stop_reason.endswith("_cap") and not refusal and not answer.text:
            finish = "length"
        elif call and call.finish_reason == "content_filter":
            finish = "content_filter"
        elif answer.tool_calls and call and call.finish_reason != "length":
            finish = "tool_calls"
        shown = {answer.trace.answer_call, self._flowing if self.context.has_sent_text else None}
        read = (
            each.completion_tokens - estimate_tokens(each.thinking)
            for each in answer.trace.calls
            if each.index in shown
        )
        return Reply(
            answer=answer,
            finish_reason=finish,
            stop_sequence=call.stop_sequence if call and call.stop_sequence in self.request.stop else None,
            refusal=refusal,
            tool_calls=answer.tool_calls,
            provider_state=call.provider_state if call else {},
            logprobs=[entry for each in answer.trace.calls if each.index in shown for entry in each.token_logprobs],
            reasoning_tokens=max(0, answer.usage.completion_tokens - max(0, sum(read))),
            hides_drafts=self._has_text_rules,
        )

    def _rest_of_content(self, answer: Answer, call: Call | None) -> tuple[str, str | None]:
        """The text that is still to be sent, or the refusal that takes its place."""
        if call and call.refusal:
            return "", call.refusal
        if self.context.has_sent_text:
            # Sent text cannot be taken back, so a correction is appended.
            is_new = call is not None and call.index != self._flowing and not answer.tool_calls
            return f"\n\n{call.text}" if call and is_new else "", None
        if self.context.query.schema is None or answer.tool_calls or self.context.keep_draft:
            return answer.text, None
        if answer.status == "abstained":
            return "", answer.text
        # Like OpenAI, send truncated JSON with a finish reason that tells the client not to parse it.
        is_start = call is not None and call.finish_reason == "length" and answer.text.startswith(("{", "["))
        fits = answer.parsed is not None or (answer.text == "null" and answer.stop_reason != "invalid_format")
        # The conclusion may quote a rule in words.
        why = _MISFIT if self._has_text_rules else answer.trace.conclusion
        return (answer.text, None) if fits or is_start else ("", why)

    def _as_requested(self, spec: CallSpec) -> CallSpec:
        """Apply the caller's fields and limits to a call whose text may be delivered. Others get only `BOOKKEEPING`."""
        asked, request, settings = self.request, spec.request, self.context.settings
        # Only streaming keeps partial text at a deadline, and lets the embedded engine notice a disconnect at once.
        is_streamed = asked.stream or bool(settings.max_seconds) or isinstance(self._service.model, EmbeddedModel)
        changes: dict[str, Any] = {"streamed": is_streamed, "longest_pause": LONGEST_PAUSE}
        caps, stops = [request.max_tokens, settings.max_tokens], spec.stops
        fields = {name: value for name, value in asked.passed.items() if name in BOOKKEEPING}
        if not spec.is_witness:
            fields = dict(asked.passed)
            changes |= {name: asked.sampling[name] for name in ("top_p", "top_k") if name in asked.sampling}
            if "seed" in asked.sampling and request.seed in (None, settings.seed):
                changes["seed"] = asked.sampling["seed"]
            # A temperature that think2 chose for a sample may be dropped if the server refuses it. The caller's may
            # not.
            is_ours = request.temperature != asked.sampling.get("temperature")
            changes["required"] = frozenset(asked.sampling.keys() - ({"temperature"} if is_ours else set()))
            if request.thinking == settings.thinking or (asked.thinking is None and not asked.effort):
                changes["optional"] = asked.optional
                if asked.thinking is None and asked.effort not in (None, "none"):
                    changes["thinking"] = None  # the caller's effort already turns thinking on
            if spec.is_reply or self.context.query.schema is None:
                fields |= {**asked.content_fields, **({"stop": list(asked.stop)} if asked.stop else {})}
                caps, stops = [*caps, asked.max_tokens], asked.stop
        extra = {**fields, **request.extra} if self._service.takes_extra else {}
        request = replace(request, max_tokens=min(filter(None, caps), default=None), extra=extra, **changes)
        return replace(spec, request=request, stops=stops)

    def _listen(self, event: Event) -> None:
        if isinstance(event, Text):
            self.upstream_has_spoken = True
            if event.call == self._flowing and event.phase == "thinking":
                self._say("reasoning", event.text)
            elif event.call == self._flowing and not self._holds:
                self._send_text(event.text)
        elif isinstance(event, CallStarted):
            if event.call == self._flowing and self.context.has_sent_text:
                raise TransportError(_BROKE_OFF)
            if event.call == self._flowing:
                self._say("reasoning", "\n\n")  # the thinking broke off, and begins again
            if event.flows:
                self._flowing, self._opening = event.call, ""
        elif not self.context.has_sent_text:
            self._steps.append(self._narrator.tell(event))
            self._tells_steps |= isinstance(event, Call) and event.index == self._flowing
            if self._tells_steps:
                self._say("reasoning", "".join(self._steps))
                self._steps.clear()

    def _send_text(self, text: str) -> None:
        """Stream the text, but hold back a reply that starts as JSON: an appended correction would make it invalid."""
        if not self.context.has_sent_text:
            text = self._opening = self._opening + text
            start = text.lstrip()
            self._holds = self._may_replace and start.startswith(JSON_OPENINGS)
            if self._holds or not start or (self._may_replace and JSON_OPENINGS[-1].startswith(start)):
                return
            self.context.has_sent_text = True
        self._say("content", text)
