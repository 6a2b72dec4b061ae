"""Monitors gather evidence on an attempt, one kind per file. docs/architecture.md says how to add one."""

from think2.reasoning.monitors.arithmetic import Arithmetic
from think2.reasoning.monitors.base import examine, examine_until_failure
from think2.reasoning.monitors.calculation import ExactCalculation
from think2.reasoning.monitors.checks import CheckAdapter
from think2.reasoning.monitors.claims import Claims
from think2.reasoning.monitors.completeness import Completeness
from think2.reasoning.monitors.examples import Examples
from think2.reasoning.monitors.fields import Fields
from think2.reasoning.monitors.judge import Judge
from think2.reasoning.monitors.rules import FirstCallRules, TextRules
from think2.reasoning.monitors.schema import SchemaFit
from think2.reasoning.monitors.sources import Sources
from think2.reasoning.monitors.syntax import Syntax
from think2.reasoning.monitors.tests import Tests
from think2.reasoning.monitors.tool_calls import ArgumentOrigins, CallFit
from think2.reasoning.records.monitor import Monitor
from think2.reasoning.records.query import Query
from think2.reasoning.setup import Setup

__all__ = [
    "Monitor",
    "all_monitors",
    "built_in_names",
    "callers_monitors",
    "exact_monitors",
    "examine",
    "examine_until_failure",
]

_PROOFS: tuple[Monitor, ...] = (Completeness(), Syntax(), ExactCalculation(), Arithmetic())
_FORMATS: tuple[Monitor, ...] = (SchemaFit(), CallFit())
# These only match values, so they run after the judge, which overrides them.
_SCREENS: tuple[Monitor, ...] = (Fields(), ArgumentOrigins())
# These run last. `Examples`, `Judge` and `Claims` skip an attempt that already has a confirmed fault.
_ASSESSORS: tuple[Monitor, ...] = (Examples(), Judge(), Sources(), *_SCREENS, Claims())


def exact_monitors() -> tuple[Monitor, ...]:
    """The built-in monitors for prose, except the judge. They call the model only to ask what a reply meant."""
    return (*_PROOFS, Sources())


def callers_monitors(query: Query, setup: Setup, *, checks_confirm: bool = False) -> tuple[Monitor, ...]:
    """The monitors for the caller's schema, tools, tests, checks and plugins. They run under every strategy."""
    return (*_FORMATS, *_SCREENS, *_own(query, setup, checks_confirm))


def all_monitors(query: Query, setup: Setup) -> tuple[Monitor, ...]:
    """The monitors of `auto`, in order."""
    callers = (*_FORMATS, *_own(query, setup, False), *([TextRules()] if setup.rules.on_text else []))
    return (*([FirstCallRules()] if setup.rules.on_calls else []), *_PROOFS, *callers, *_ASSESSORS)


def built_in_names() -> list[str]:
    return [monitor.name for monitor in (*_PROOFS, *_FORMATS, Tests(), TextRules(), *_ASSESSORS)]


def _own(query: Query, setup: Setup, checks_confirm: bool) -> tuple[Monitor, ...]:
    checks = (CheckAdapter(check, checks_confirm) for check in query.checks)
    return (*([Tests()] if query.tests else []), *checks, *setup.monitors)
