"""Turning a request into a plan: which strategy, on which query, under which settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from think2.answers.sandbox import find_sandbox
from think2.answers.structured import Schema, ToolChoice
from think2.client.asynchronous import AsyncClient, as_calibrated
from think2.client.questions import make_query
from think2.errors import UsageError
from think2.models.base import Model, message_text
from think2.models.embedded.model import EmbeddedModel
from think2.models.opening import load_model, takes_extra
from think2.proxy.errors import ApiError, invalid, unsupported
from think2.proxy.options import OnDoubt, ProxyOptions
from think2.proxy.request import BOOKKEEPING, CONSTRAINTS, ChatRequest
from think2.reasoning.calls.caller import Listener
from think2.reasoning.planning import in_conversation
from think2.reasoning.policy import EFFORTS
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import AS_ASKED
from think2.reasoning.records.trace import Answer
from think2.reasoning.setup import Setup
from think2.reasoning.strategies.context import Strategy
from think2.reasoning.strategies.registry import BUILT_IN
from think2.reasoning.strategies.single import Single
from think2.settings import load_settings, suggest

NAME = "think2"
MAX_REGULATED_CHARS = 200_000
NAMED_EFFORTS = {"none": 0.0, "minimal": 0.1, **EFFORTS, "xhigh": 0.9, "max": 1.0}

# A caller is waiting, so a failing upstream is given up sooner than in a run.
_RETRIES = 2
_MOST_WARNINGS = 100
_CAPS = ("max_calls", "max_total_tokens", "max_seconds")
_CHORE = re.compile(
    r"\A### Task:\s{1,4}(?:Generate|Predict|Suggest|Analy[sz]e the chat|You are an autocompletion)"
    r"|\b(?:generate|write|create|provide|suggest|give|reply with)\b[^.?\n]{0,80}\b(?:title|tags)\b[^.?\n]{0,80}"
    r"\b(?:chat|conversation)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Plan:
    request: ChatRequest
    query: Query
    setup: Setup
    strategy: Strategy
    passes_through: bool
    """Whether the first call is the caller's own request, so that its reply can be streamed as the content."""
    on_doubt: OnDoubt | None
    block_reply: str
    takes_extra: bool
    streams_calls: bool


class RequestPlanner:
    def __init__(self, options: ProxyOptions) -> None:
        given: dict[str, Any] = dict(options.client)
        stated = load_settings({"retries": given.get("retries")}, given.get("config"))
        if "retries" not in stated.model_fields_set:
            given["retries"] = _RETRIES
        self.client = AsyncClient(**given)
        self._allows_tests = options.allow_tests
        self._on_doubt, self._block_reply = options.on_doubt, options.block_reply
        if options.allow_tests:
            find_sandbox(unsafe=self.client.setup.settings.unsafe_code)
        self._takes_extra = all(map(takes_extra, self.client.setup.models))
        self.strategies = {NAME: BUILT_IN["auto"]} | {
            f"{NAME}/{name}": strategy for name, strategy in (BUILT_IN | self.client.plugins.strategies).items()
        }

    @property
    def model(self) -> Model:
        return self.client.setup.models[0]

    async def load(self) -> None:
        for model in self.client.setup.models:
            await load_model(model)
        for name in filter(None, (self.model.name, self.client.setup.settings.model)):
            self.strategies.setdefault(name, BUILT_IN["auto"])

    async def aclose(self) -> None:
        await self.client.aclose()

    def strategy_for(self, model: str) -> Strategy:
        if model not in self.strategies:
            message = f"There is no model {model!r:.100} here. {suggest(model[:100], self.strategies)}"
            raise ApiError(404, "model_not_found", message, param="model")
        return self.strategies[model]

    def plan(self, request: ChatRequest) -> Plan:
        strategy = self.strategy_for(request.model)
        setup = self._setup_of(request)
        self._refuse_what_would_be_lost(request)
        wanted = request.content_fields.get("response_format")
        try:
            schema = Schema.from_response_format(wanted) if wanted and strategy.name != "plain" else None
        except UsageError as error:
            raise invalid("response_format", str(error)) from None

        if why_plain := _why_plain(request, setup, strategy):
            query = Query(messages=tuple(request.messages), kind="text", form="open", tools=self._tools(request))
            strategy = Single("plain", f"{why_plain}, so one plain call will do.")
        else:
            query = self._query(request, setup, strategy)
        query = replace(query, schema=schema, verbatim="logprobs" in request.content_fields)
        on_doubt = request.regulation.get("on_doubt", self._on_doubt)
        is_open = strategy.name == "auto" and query.form == "open" and not query.checks
        is_reported = strategy.name == "auto" and on_doubt == "report"
        return Plan(
            request=request,
            query=query,
            setup=setup,
            strategy=strategy,
            passes_through=is_reported or ((strategy.name in AS_ASKED or is_open) and schema is None),
            on_doubt=on_doubt,
            block_reply=request.regulation.get("block_reply", self._block_reply),
            takes_extra=self._takes_extra,
            # Only a stream leaves some text at a deadline, or lets the embedded engine notice a hang-up at once.
            streams_calls=request.stream or bool(setup.settings.max_seconds) or isinstance(self.model, EmbeddedModel),
        )

    async def check(self, fields: dict[str, Any], listener: Listener) -> Answer:
        """`think2.check`, within the operator's limits."""
        self._refuse_tests(fields, "tests")
        options = {name: value for name, value in fields.items() if name not in ("question", "answer")}
        return await self.client.judge(fields["question"], fields["answer"], options | self._caps(fields), listener)

    def _query(self, request: ChatRequest, setup: Setup, strategy: Strategy) -> Query:
        about = {name: value for name, value in request.regulation.items() if name in ("kind", "options", "tests")}
        last, tools = request.messages[-1], self._tools(request)
        if last["role"] == "user" and message_text(last).strip() and not _demands_call(request):
            # Only the question is read, so a long history is not copied.
            query = make_query([last], tools=tools, **about)
        else:
            query = Query(messages=(last,), kind="text", form="open", tools=tools)
        query = replace(query, messages=tuple(request.messages), sources=tuple(request.regulation.get("sources", ())))
        query = in_conversation(replace(query, tool_choice=ToolChoice.read(request.passed)))
        if strategy.name == "auto":
            query = as_calibrated(query, setup.profile)
        return replace(query, checks=tuple(self.client.plugins.checks)) if self.client.plugins.checks else query

    def _tools(self, request: ChatRequest) -> tuple[Mapping[str, Any], ...]:
        return tuple(request.passed.get("tools") or ()) if self._takes_extra else ()

    def _setup_of(self, request: ChatRequest) -> Setup:
        asked = request.regulation
        changes = self._caps(asked) | {name: asked[name] for name in ("effort", "samples") if name in asked}
        if request.effort:
            changes.setdefault("effort", NAMED_EFFORTS[request.effort])
        if request.thinking is not None or request.effort == "none":
            changes["thinking"] = bool(request.thinking)
        if "temperature" in request.sampling:
            changes["temperature"] = request.sampling["temperature"]
        if "seed" in request.sampling:
            changes["seed"] = request.sampling["seed"] % (1 << 31)
        if len(self.client.setup.warned) > _MOST_WARNINGS:
            self.client.setup.warned.clear()  # they quote the callers' settings, so there is no end to them
        return self.client.setup_for(changes)

    def _caps(self, asked: Mapping[str, Any]) -> dict[str, Any]:
        """A caller can only lower the operator's caps."""
        settings = self.client.setup.settings
        return {name: min(asked[name], getattr(settings, name) or asked[name]) for name in _CAPS if name in asked}

    def _refuse_tests(self, asked: Mapping[str, Any], param: str) -> None:
        if asked.get("tests") and not self._allows_tests:
            raise invalid(param, "Tests run code on the server, which needs --allow-tests.", "not_allowed")

    def _refuse_what_would_be_lost(self, request: ChatRequest) -> None:
        self._refuse_tests(request.regulation, "think2.tests")
        if not self._takes_extra:
            for name in (*request.passed, *request.content_fields):
                if name not in BOOKKEEPING and name != "response_format":
                    raise unsupported(name, f"The model {self.model.name} cannot take it.")


def _why_plain(request: ChatRequest, setup: Setup, strategy: Strategy) -> str | None:
    last = request.messages[-1]
    text = message_text(last)
    weighs_calls = strategy.name == "auto" or (strategy.name == "vote" and "tools" in request.passed)
    if _demands_call(request) and not weighs_calls:
        return "A tool call is demanded"
    if constraints := CONSTRAINTS.intersection(request.passed):
        return f"{min(constraints)} leaves no room to reason"
    if request.content_fields and setup.settings.max_calls == 1:
        return "The one call allowed must write the content"
    if len(text) > MAX_REGULATED_CHARS:
        return f"The question is over {MAX_REGULATED_CHARS:,} characters"
    if _is_chore(text) or (len(request.messages) == 2 and _CHORE.search(message_text(request.messages[0])[:300])):
        return "This is a chat client's own chore, such as a title"
    # The other strategies would put a question's prompt on it. `auto` does not, and still runs the plugins' checks.
    if (last["role"] != "user" or not text.strip()) and not weighs_calls:
        return "The last message is not a question"
    return None


def _demands_call(request: ChatRequest) -> bool:
    return request.passed.get("tool_choice", "auto") not in ("auto", "none")


def _is_chore(question: str) -> bool:
    return bool(_CHORE.search(question[:300]) or (len(question) > 300 and _CHORE.search(question[-300:])))
