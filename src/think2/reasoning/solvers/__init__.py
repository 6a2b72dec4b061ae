"""Ways to make an attempt, one a file."""

from typing import Protocol

from think2.reasoning.policy import Rung
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.solvers.program import Program
from think2.reasoning.solvers.prompted import Prompted
from think2.reasoning.strategies.context import Context


class Solver(Protocol):
    async def solve(self, query: Query, context: Context, repair: Attempt | None) -> Attempt:
        """Make an independent attempt, or mend the faults that were found in `repair`."""


def solver_for(rung: Rung, *, logprobs: bool) -> Solver:
    return Program(rung) if rung.is_program else Prompted(rung, logprobs=logprobs)
