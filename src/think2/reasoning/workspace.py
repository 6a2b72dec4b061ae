"""What solvers and monitors share while one question is answered: the setup, the attempts so far, and calls."""

from functools import partial
from typing import Any

from think2.checks.rules import Denial
from think2.models.base import Message, Model, Request, estimate_prompt_tokens
from think2.reasoning.calls.caller import Caller
from think2.reasoning.calls.wrappers import Watching
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding, Route
from think2.reasoning.setup import Setup
from think2.reasoning.watchers.model import WatchedModel
from think2.reasoning.watchers.settled import SettledWatcher
from think2.reasoning.watchers.stop_rule import BUILTIN_STOP_RULE
from think2.reasoning.watchers.support import support_of


class Workspace(Caller):
    def __init__(
        self,
        query: Query,
        setup: Setup,
        strategy: str,
        *,
        keep_draft: bool = False,
        streams: bool = False,
        **options: Any,
    ) -> None:
        """`options` are those of `Caller`."""
        super().__init__(query, setup.models, setup.settings, setup.prices, **options)
        self.setup = setup
        self.strategy = strategy
        self.keep_draft = keep_draft
        """Whether the first attempt is to be judged, and never replaced."""
        self.streams = streams
        """Whether the caller reads the first reply as it is written."""
        self.has_sent_text = False
        """Set by the entry point once text has reached the caller. After that, a fix can only be appended."""
        self.attempts: list[Attempt] = []
        self.ruled_on: dict[str, list[Finding]] = {}
        """The judge's findings on the plain-language rules, cached by reply text."""
        self.denied: dict[str, list[Denial]] = {}
        """The rules that tool calls break, cached by those calls."""
        self.stop_rule = setup.profile.stop_rule if setup.profile else BUILTIN_STOP_RULE
        """When to stop the main model's thinking. `None` under a profile that was fitted on unprobed thinking."""

    @property
    def appends_corrections(self) -> bool:
        """True once the first reply's text has been sent. Tool calls are sent last, so they can still be replaced."""
        return self.has_sent_text and bool(self.attempts) and not self.attempts[0].tool_calls

    def route(self, name: str, reason: str, *, readable: bool = True) -> None:
        self.emit(Route(name=name, reason=reason, call=self.budget.calls, readable=readable))

    def prompt(self, style: str) -> list[Message]:
        """The question as `plain`, `standard`, `cot`, `metacognitive` or `brown` puts it."""
        return self.setup.prompts.messages(self.query, style)

    def _probing(self, place: int, request: Request, room: int | None) -> Watching | None:
        model, profile = self.setup.models[place], self.setup.profile
        # A probe asks for a boxed answer, which says nothing of code, JSON or a tool call.
        if self.stop_rule is None or self.query.kind == "code" or request.extra or support_of(model).missing:
            return None
        is_its_own = place == 0 and (profile is None or profile.model == model.name)
        watcher = partial(
            SettledWatcher,
            self.stop_rule if is_its_own else BUILTIN_STOP_RULE,
            prompt_price=self.setup.prompt_price(place),
        )

        def watched(inner: Model, sent: Request) -> Model:
            cap = sent.max_tokens or getattr(inner, "default_max_tokens", None)
            prompt_tokens = estimate_prompt_tokens(sent.messages)
            return WatchedModel(
                inner, lambda: [watcher(prompt_tokens=prompt_tokens, max_tokens=cap)], total_tokens=room
            )

        return watched
