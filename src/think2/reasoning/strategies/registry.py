"""The strategies by name: the built-in ones, and those that plugins add."""

from collections.abc import Mapping

from think2.errors import UsageError
from think2.reasoning.prompts import STYLES
from think2.reasoning.strategies.auto import Auto
from think2.reasoning.strategies.context import Strategy
from think2.reasoning.strategies.dual import Dual
from think2.reasoning.strategies.single import Single
from think2.reasoning.strategies.vote import Vote
from think2.reasoning.strategies.watch import Watch
from think2.settings import suggest

_ALL: list[Strategy] = [Auto(), *map(Single, ("plain", *STYLES)), *map(Dual, STYLES[1:]), Vote(), Watch()]
BUILT_IN = {strategy.name: strategy for strategy in _ALL} | {"dual": Dual("brown")}


def find_strategy(strategy: str | Strategy, added: Mapping[str, Strategy]) -> Strategy:
    if isinstance(strategy, str):
        known = {**BUILT_IN, **added}
        found = known.get(strategy) or known.get(strategy.strip().lower())
        if found is None:
            raise UsageError(f"Unknown strategy {strategy!r}. {suggest(strategy, known)}")
        return found
    if isinstance(strategy, type) or not isinstance(strategy, Strategy):
        raise UsageError("A strategy is a name, or an object with a `name` and an `async def run(query, context)`.")
    return strategy
