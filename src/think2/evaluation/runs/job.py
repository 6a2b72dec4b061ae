"""What one `eval` command asks for, and the settings that a run must keep for its results to be alike."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from think2.errors import UsageError
from think2.evaluation.items import Task
from think2.evaluation.runs.store import CHECK, Store
from think2.models.base import Model
from think2.reasoning.monitors.checks import check_name
from think2.reasoning.prompts import PROMPT_SETS
from think2.reasoning.records.query import Check
from think2.reasoning.setup import Setup
from think2.reasoning.strategies.context import Strategy
from think2.reasoning.strategies.gather import GATHERERS
from think2.settings import Prices

PAPER_TASKS = ("gsm8k", "cruxeval", "mbpp", "truthfulqa", "correctbench", "aime")
PAPER_STRATEGIES = ("standard", "cot", "metacognitive", "brown", "dual:cot", "dual:metacognitive", "dual:brown")
PAPER_DECODING = {"temperature": 0.0, "max_tokens": 2048, "thinking": True}
_KEPT = {"temperature", "max_tokens", "thinking", "max_total_tokens", "max_calls", "max_seconds"}


@dataclass(frozen=True, kw_only=True)
class Job:
    setup: Setup
    tasks: Sequence[Task]
    strategies: Sequence[Strategy]
    out: Path
    concurrency: int
    limit: int | None = None
    preset: str | None = None
    checks: Sequence[Check] = ()
    judge: Model | None = None
    judge_prices: Prices | None = None
    budget_tokens: int | None = None
    budget_cost: float | None = None
    base_url: str | None = None
    ray: str | None = None
    """The address of a Ray cluster, or `local` for a new one. `concurrency` is then each node's."""

    @property
    def seed(self) -> int:
        return self.setup.settings.seed or 0

    @property
    def is_check(self) -> bool:
        return any(strategy.name == CHECK for strategy in self.strategies)

    def prices(self) -> dict[str, Prices]:
        prices = {self.setup.models[place].name: price for place, price in self.setup.prices.items()}
        return ({self.judge.name: self.judge_prices} if self.judge and self.judge_prices else {}) | prices

    def settings(self) -> dict[str, Any]:
        setup = self.setup
        return {
            "model": setup.models[0].name,
            "preset": self.preset,
            "seed": self.seed,
            **setup.settings.model_dump(include=_KEPT),
            "judge": self.judge.name if self.judge else None,
            "checks": [check_name(check) for check in self.checks],
            "monitors": [monitor.name for monitor in setup.monitors] or None,
            "rules": hashlib.sha256(ascii(setup.rules).encode()).hexdigest()[:16] if setup.rules else None,
            "prompts": setup.prompts.digest(*PROMPT_SETS, "formats", "router", "regulator", "judge"),
            "own_prompts": setup.prompts.digest(*own) if (own := setup.prompts.overridden) else False,
        }

    def settings_of(self, strategy: Strategy) -> dict[str, Any]:
        setup = self.setup
        further = [model.name for model in setup.models[1:]]
        if strategy.name in ("auto", CHECK):
            profile = setup.profile and setup.profile.digest
            return {"effort": setup.effort, "profile": profile, "escalate_to": further}
        if strategy.name == "watch":
            return {"profile": setup.profile.digest if setup.profile and setup.profile.stop_rule else None}
        if strategy.name in GATHERERS:
            return {"samples": setup.settings.samples, "escalate_to": further}
        return {"samples": setup.settings.samples} if strategy.name == "vote" else {}


def refuse_unlike(job: Job, store: Store) -> None:
    """A model that has no name until it is loaded is compared then."""
    now, stored, answered = job.settings(), store.strategies(), store.paid().keys()
    differences = list(_differences(store.get("settings"), now if now["model"] else now | {"model": ...}, "", answered))
    for strategy in job.strategies:
        if strategy.name in stored:
            differences += _differences(
                stored[strategy.name], job.settings_of(strategy), f" of {strategy.name}", answered
            )
    if differences:
        raise UsageError(
            f"The run {job.out} was made with other settings: {'; '.join(differences)}. "
            "Use the same ones to add to it, or start another run in a new folder."
        )


def _differences(then: Mapping[str, Any], now: Mapping[str, Any], suffix: str, answered: Set[str]) -> Iterator[str]:
    for name, value in now.items():
        if value is ... or then.get(name) == value:
            continue
        if name == "own_prompts":
            # Older runs store only whether there were any.
            if then.get(name, True) is not True and then.get("prompts") == now["prompts"]:
                yield "--prompts differs"
            continue
        if name == "profile" and suffix == f" of {CHECK}":
            continue  # the verdicts are made again, from the calls that the run holds
        if name in ("judge", "escalate_to") and value and (old := then.get(name)):
            replaced = {old} if name == "judge" else set(old) - set(value)
            if replaced and not replaced & answered:
                continue  # a mistyped model never answered, so it shaped no result
        if name in ("prompts", "profile", "rules"):
            yield f"--{name}{suffix} differs"
        else:
            flag = f"the plugins' {name}" if name in ("checks", "monitors") else f"--{name.replace('_', '-')}"
            yield f"{flag}{suffix} was {_shown(then.get(name))} and is now {_shown(value)}"


def _shown(value: object) -> str:
    return "unset" if value in (None, []) else str(value)
