"""Ways to gather evidence on an attempt, one a file. A new one is listed here, or in a plugin's `MONITORS`."""

from think2.reasoning.monitors.arithmetic import Arithmetic
from think2.reasoning.monitors.base import examine, examine_until_failure
from think2.reasoning.monitors.calculation import ExactCalculation
from think2.reasoning.monitors.checks import CheckAdapter
from think2.reasoning.monitors.claims import Claims
from think2.reasoning.monitors.completeness import Completeness
from think2.reasoning.monitors.examples import Examples
from think2.reasoning.monitors.fields import Fields
from think2.reasoning.monitors.judge import SourceJudge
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

_EXACT: tuple[Monitor, ...] = (Completeness(), Syntax(), ExactCalculation(), Arithmetic(), Sources())
_STRUCTURED: tuple[Monitor, ...] = (SchemaFit(), Fields(), CallFit(), ArgumentOrigins())
# These run code or call a model, so they come last, and stand aside for an attempt that is already proved or faulty.
_PAID: tuple[Monitor, ...] = (Examples(), SourceJudge(), Claims())


def exact_monitors() -> tuple[Monitor, ...]:
    """The built-in monitors that call no model."""
    return _EXACT


def callers_monitors(query: Query, setup: Setup, *, checks_confirm: bool = False) -> tuple[Monitor, ...]:
    """Those that the caller asked for, which apply under every strategy."""
    checks = (CheckAdapter(check, checks_confirm) for check in query.checks)
    return (*_STRUCTURED, *([Tests()] if query.tests else []), *checks, *setup.monitors)


def built_in_names() -> list[str]:
    return [monitor.name for monitor in (*_EXACT, *_STRUCTURED, Tests(), *_PAID)]


def all_monitors(query: Query, setup: Setup) -> tuple[Monitor, ...]:
    return (*_EXACT, *callers_monitors(query, setup), *_PAID)
