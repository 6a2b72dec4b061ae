"""Chooses the policy for a question: the built-in one, or a profile's."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import JsonValue

from think2.answers.options import inline_options
from think2.models.base import message_text
from think2.models.embedded.model import EmbeddedModel
from think2.reasoning.calls.kinds import asked_figures
from think2.reasoning.monitors.checks import check_name, is_proof
from think2.reasoning.policy import EFFORTS, Policy, Profile, Rung, builtin_policy, question_digest
from think2.reasoning.policy.rule import attempt_limit
from think2.reasoning.policy.types import RungStats
from think2.reasoning.records.query import Check, Query
from think2.reasoning.setup import Setup
from think2.reasoning.solvers.ladder import DELIBERATE, model_place, reply_ladder, value_ladder

_WITHOUT_MODEL = ("command", "checks", "monitors", "max_calls")
_LEAST_CALLS = 16
_ASKED_CHARS = 3000
_FIRST_VERSION_ON_REPLIES = 3


@dataclass(frozen=True)
class Plan:
    policy: Policy
    effort: float
    asks_again: bool
    """Whether recalled facts and choices are also compared with further attempts."""
    calibrated: bool = False
    warning: str = ""
    """Why the given profile does not apply, or is uncalibrated here."""
    wants_logprobs: bool = False
    expects_value: bool = False
    """True under a profile for numbers or choices, which lets even the first reply's thinking stop early."""


def plan_for(query: Query, setup: Setup, *, judging: bool = False, is_answered: bool = True) -> Plan:
    """Choose the plan. `is_answered` is false before the first reply, when the kind of answer may be unknown."""
    profile, effort = setup.profile, setup.effort if setup.settings.max_calls != 0 else 0.0
    if profile and profile.policy.from_feedback:
        return _with_confidence_of(
            profile, plan_for(query, replace(setup, profile=None), judging=judging), query, setup
        )
    is_usable = profile and all(0 <= model_place(rung) < len(setup.models) for rung in profile.policy.ladder)
    if profile is None or not (is_usable and _bears_on(profile, query, is_answered)):
        policy = _builtin_for(query, setup, effort)
        why = "it was fitted with more models" if not is_usable else "it was fitted on another kind of answer"
        warning = f"The profile is not applied, since {why}." if profile else ""
        return Plan(policy, effort, query.asks_for_value or effort >= EFFORTS["high"], warning=warning)

    is_on_replies = profile.policy.ladder[0].is_reply
    ladder = reply_ladder(setup, defers_thinking=True)
    ladder = value_ladder(setup) if query.asks_for_value and not is_on_replies else ladder
    now = conditions(setup, ladder, query.prompt_set, effort, query.checks, judging=judging)
    for name, trait in traits(query).items():
        seen = profile.conditions.get(name)
        now[name] = seen if not isinstance(seen, list) or trait in seen else [trait]
    mismatches, policy = profile.mismatches(now), profile.policy
    if not (query.asks_for_value or is_on_replies):
        policy = _on_ladder(policy, _builtin_ladder(query, setup, effort))
    elif is_on_replies and setup.settings.thinking is not None and "ladder" in " ".join(mismatches):
        policy = _on_ladder(policy, ladder)
    is_outdated = profile.version < _FIRST_VERSION_ON_REPLIES and bool(query.source_texts)
    if setup.settings.max_calls != 0 and (is_outdated or not (query.asks_for_value or is_on_replies)):
        others = [mismatch for mismatch in mismatches if not mismatch.startswith("ladder")]
        mismatches = ["it was fitted on other prompts than this request gets", *others]
    warning = f"The profile does not match, so confidence is uncalibrated ({'; '.join(mismatches)})."
    return Plan(
        policy if may_be_computed(query) else policy.without_programs(),
        effort,
        asks_again=True,
        calibrated=not mismatches,
        expects_value=is_on_replies and _is_for_exercises(profile),
        # Only a fitted policy knows what this model's token probabilities mean.
        wants_logprobs=any(stats.median_logprob is not None for stats in policy.habits.values()),
        warning=f"{warning} To refit it, run think2 calibrate with a new --out." if mismatches else "",
    )


def _with_confidence_of(profile: Profile, plan: Plan, query: Query, setup: Setup) -> Plan:
    """Use the confidence weights of a profile fitted to feedback, but only for the set-up whose replies were rated."""
    if setup.settings.max_calls == 0 or profile.model != setup.models[0].name:
        return replace(plan, warning=f"The profile is not applied, since it was fitted on replies of {profile.model}.")
    now = {"judge": setup.models[setup.judges_place].name, "system_prompts": traits(query)["system_prompts"]}
    for name, noun in (("judge", "judge"), ("system_prompts", "system prompt")):
        if isinstance(seen := profile.conditions.get(name), list) and now[name] not in seen:
            return replace(plan, warning=f"The profile is not applied, since it was fitted with another {noun}.")
    weights = plan.policy.weights.model_copy(update={"confidence": profile.policy.weights.confidence})
    fitted = {"weights": weights, "from_feedback": True, "fitted_evidence": profile.policy.fitted_evidence}
    return replace(plan, policy=plan.policy.model_copy(update=fitted), calibrated=True)


def default_max_calls(setup: Setup) -> int:
    """The default cap on calls for one `auto` answer: enough for each attempt and one check of it."""
    policy = setup.profile.policy if setup.profile else _builtin(value_ladder(setup))
    return max(_LEAST_CALLS, 2 * attempt_limit(policy, setup.effort, repairing=True))


def may_be_computed(query: Query) -> bool:
    """Whether a program could confirm the answer."""
    is_number = query.kind == "number" and query.form == "short"
    return is_number and (query.asks_for_value or bool(asked_figures(query) or query.source_texts))


def is_embedded(setup: Setup) -> bool:
    return isinstance(setup.models[0], EmbeddedModel)


def conditions(
    setup: Setup,
    ladder: Sequence[Rung],
    prompt_set: str,
    effort: float,
    checks: Sequence[Check],
    *,
    judging: bool = False,
) -> dict[str, JsonValue]:
    """The settings that a calibration depends on. `judging` is true for answers passed to `check`."""
    settings = setup.settings
    found: dict[str, JsonValue] = {
        **({"command": "check"} if judging else {}),
        "models": [model.name for model in setup.models],
        "prompt_set": prompt_set,
        "prompts": setup.prompts.digest(prompt_set, "formats", "regulator"),
        # A profile keeps its own ladder, with or without programs.
        "ladder": [f"{r.name}: {r.prompt}, thinking {r.thinking}" for r in ladder if not r.is_program],
        "effort": effort,
        "checks": [check_name(check) + ("" if is_proof(check) else " (veto)") for check in checks],
        "monitors": [monitor.name for monitor in setup.monitors] or None,
        **settings.model_dump(include={"temperature", "max_tokens", "max_total_tokens", "max_calls", "max_seconds"}),
    }
    # With no call, nothing about the model matters.
    return {name: found.get(name) for name in _WITHOUT_MODEL} if settings.max_calls == 0 else found


def traits(query: Query) -> dict[str, str]:
    """The properties of a question that must also occur among those that a profile was fitted on."""
    system = "\n".join(message_text(m) for m in query.messages if m["role"] in ("system", "developer"))
    return {"kinds": query.kind, "system_prompts": question_digest(system) if system else "none"}


def fitted_kinds(profile: Profile) -> Sequence[JsonValue]:
    kinds = profile.conditions.get("kinds")
    return kinds if isinstance(kinds, list) else ()


def _bears_on(profile: Profile, query: Query, is_answered: bool) -> bool:
    """Whether the profile is relevant. One fitted on numbers must not turn off thinking for a poem, or withhold it."""
    if query.form == "short" or query.checks or query.schema or query.source_texts or query.tools:
        return True
    if is_answered or not _is_for_exercises(profile):
        return not is_answered
    return bool(asked_figures(query) or inline_options(query.question[-_ASKED_CHARS:]))


def _is_for_exercises(profile: Profile) -> bool:
    kinds = fitted_kinds(profile)
    return bool(kinds) and all(kind in ("number", "math", "choice") for kind in kinds)


def _builtin_for(query: Query, setup: Setup, effort: float) -> Policy:
    has_program = may_be_computed(query)
    if (key := (setup.models[0].name, query.asks_for_value, has_program)) not in setup.policies:
        ladder = _builtin_ladder(query, setup, effort)
        setup.policies[key] = _builtin(tuple(rung for rung in ladder if has_program or not rung.is_program))
    return setup.policies[key]


def _builtin_ladder(query: Query, setup: Setup, effort: float) -> tuple[Rung, ...]:
    is_thinking_open = setup.settings.thinking is None
    never_thinks = is_thinking_open and setup.effort <= EFFORTS["low"]
    defers_thinking = never_thinks or is_embedded(setup)
    ladder = value_ladder(setup) if query.asks_for_value else reply_ladder(setup, defers_thinking=defers_thinking)
    if never_thinks:
        return tuple(rung.model_copy(update={"thinking": False}) for rung in ladder if rung.name != DELIBERATE)
    if is_thinking_open and effort < EFFORTS["high"]:
        # One attempt with thinking costs several without it.
        return tuple(r.model_copy(update={"max_attempts": 1}) if r.name == DELIBERATE else r for r in ladder)
    return ladder


def _on_ladder(policy: Policy, ladder: Sequence[Rung]) -> Policy:
    """Move a profile's policy to a different ladder. Its median lengths and logprobs no longer apply, so drop them."""
    limits = {rung.name: rung.max_attempts for rung in policy.ladder}
    rungs = [
        rung.model_copy(update={"max_attempts": limits.get(rung.name, 1)})
        for rung in ladder
        if rung.name in limits or rung is ladder[0]
    ]
    unknown = {"median_tokens": None, "median_logprob": None}
    habits = {rung.name: policy.habits.get(rung.name, RungStats()).model_copy(update=unknown) for rung in rungs}
    return policy.model_copy(update={"ladder": tuple(rungs), "habits": habits})


_builtin = functools.lru_cache(maxsize=64)(builtin_policy)
