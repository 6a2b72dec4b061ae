"""The rungs that `auto` may climb, and the policy that applies to a question."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from think2.models.base import message_text
from think2.reasoning.monitors.checks import check_name, is_proof
from think2.reasoning.planning import may_be_computed
from think2.reasoning.policy import Policy, Rung, builtin_policy, question_digest
from think2.reasoning.policy.types import PROGRAM
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Check, Query
from think2.reasoning.setup import Setup

# Without prices, each further model is taken to cost this many times the one before.
_UNPRICED_STEP = 4.0
_FURTHER = "model-"
_PROGRAMS_GATHERED = 2
_WITHOUT_MODEL = ("command", "checks", "monitors", "max_calls")


@dataclass(frozen=True)
class Plan:
    policy: Policy
    effort: float
    calibrated: bool = False
    wants_logprobs: bool = False


def default_ladder(setup: Setup) -> tuple[Rung, ...]:
    main, *further = setup.models
    thinking = setup.settings.thinking
    return (
        Rung(name="draft", model=main.name, prompt="cot", thinking=bool(thinking)),
        Rung(name="program", model=main.name, prompt=PROGRAM, thinking=bool(thinking)),
        Rung(name="deliberate", model=main.name, prompt="brown", thinking=thinking is not False),
        *(
            Rung(name=f"{_FURTHER}{place + 1}", model=model.name, prompt="cot", cost=_relative_cost(setup, place))
            for place, model in enumerate(further, start=1)
        ),
    )


def model_place(rung: Rung) -> int:
    """The rung's model, as an index into `Setup.models`."""
    number = rung.name.removeprefix(_FURTHER)
    return int(number) - 1 if number.isdecimal() else 0


def ladder_for(query: Query, setup: Setup) -> tuple[Rung, ...]:
    return tuple(rung for rung in default_ladder(setup) if not rung.is_program or may_be_computed(query))


def rungs_to_gather(query: Query, setup: Setup) -> list[Rung]:
    """The independent attempts that a calibration makes, in order."""
    ladder, turns = ladder_for(query, setup), range(setup.settings.samples)
    return [rung for turn in turns for rung in ladder if turn < _PROGRAMS_GATHERED or not rung.is_program]


def sample_number(rung: Rung, attempts: Sequence[Attempt]) -> int | None:
    """The first attempt on a rung uses the caller's decoding, and later ones are samples."""
    return len(attempts) if any(attempt.rung == rung.name for attempt in attempts) else None


def conditions(
    setup: Setup, prompt_set: str, effort: float, checks: Sequence[Check], *, judging: bool = False
) -> dict[str, JsonValue]:
    """All that a calibration depends on, the questions aside. `judging` is for answers that were made elsewhere."""
    settings = setup.settings
    found: dict[str, JsonValue] = {
        **({"command": "check"} if judging else {}),
        "models": [model.name for model in setup.models],
        "prompt_set": prompt_set,
        "prompts": setup.prompts.digest(prompt_set, "formats", "regulator"),
        # A profile keeps its own ladder, with or without programs.
        "ladder": [f"{r.name}: {r.prompt}, thinking {r.thinking}" for r in default_ladder(setup) if not r.is_program],
        "effort": effort,
        "checks": [check_name(check) + ("" if is_proof(check) else " (veto)") for check in checks],
        "monitors": [monitor.name for monitor in setup.monitors] or None,
        **settings.model_dump(include={"temperature", "max_tokens", "max_total_tokens", "max_calls", "max_seconds"}),
    }
    # With no call, nothing about the model matters.
    return {name: found.get(name) for name in _WITHOUT_MODEL} if settings.max_calls == 0 else found


def traits(query: Query) -> dict[str, str]:
    """What a question must have in common with some that a profile was fitted on."""
    system = "\n".join(message_text(m) for m in query.messages if m["role"] in ("system", "developer"))
    return {"kinds": query.kind, "system_prompts": question_digest(system) if system else "none"}


def plan_for(query: Query, setup: Setup, *, judging: bool = False) -> Plan:
    profile, effort = setup.profile, setup.effort if setup.settings.max_calls != 0 else 0.0
    if profile is None or (query.form == "open" and not (query.checks or query.schema or query.source_texts)):
        return Plan(_builtin(ladder_for(query, setup)), effort)

    now = conditions(setup, query.prompt_set, effort, query.checks, judging=judging)
    for name, trait in traits(query).items():
        seen = profile.conditions.get(name)
        now[name] = seen if not isinstance(seen, list) or trait in seen else [trait]
    mismatches = profile.mismatches(now)
    if mismatches:
        setup.warn_once(f"The profile does not hold here, so confidence is uncalibrated ({'; '.join(mismatches)}).")
    if any(not 0 <= model_place(rung) < len(setup.models) for rung in profile.policy.ladder):
        return Plan(_builtin(ladder_for(query, setup)), effort)
    policy = profile.policy if may_be_computed(query) else profile.policy.without_programs()
    # Only a fitted policy knows what this model's token probabilities mean.
    wants_logprobs = any(stats.median_logprob is not None for stats in policy.habits.values())
    return Plan(policy, effort, calibrated=not mismatches, wants_logprobs=wants_logprobs)


_builtin = functools.lru_cache(maxsize=64)(builtin_policy)


def _relative_cost(setup: Setup, place: int) -> float:
    main, own = setup.prices.get(0), setup.prices.get(place)
    if own and main and main.input + main.output:
        return (own.input + own.output) / (main.input + main.output)
    return _UNPRICED_STEP**place
