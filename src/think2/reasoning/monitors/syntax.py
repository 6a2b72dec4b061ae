"""Python that does not parse."""

import ast
import re
import textwrap
import warnings

from think2.reasoning.monitors.side_calls import unless_meant
from think2.reasoning.records.attempt import Attempt
from think2.reasoning.records.query import Query
from think2.reasoning.records.steps import Finding
from think2.reasoning.workspace import Workspace

_PYTHON_BLOCK = re.compile(r"^[ \t]*```py(?:thon3?)?[ \t]*\n(.*?)^[ \t]*```", re.DOTALL | re.MULTILINE)
_PROGRAM_START = re.compile(r"(?>(?:[#@].*)?\n)*+(?:import|from|def|async def|class) ")


class Syntax:
    name = "syntax"

    def applies(self, query: Query, attempt: Attempt) -> bool:
        if query.kind == "code" and not query.kind_inferred:
            return bool(attempt.value and not query.tests)
        return not attempt.is_program and "```py" in attempt.text

    async def check(self, query: Query, attempt: Attempt, context: Workspace) -> list[Finding]:
        if query.kind == "code" and not query.kind_inferred:
            return _findings([attempt.value or ""])
        # Check only whole programs: prose may also show REPL sessions, fragments and the user's own broken code.
        blocks = map(textwrap.dedent, _PYTHON_BLOCK.findall(attempt.text))
        programs = [b for b in blocks if _PROGRAM_START.match(b) and b.strip() not in query.question]
        return await unless_meant(context, attempt.text, _findings(programs))


def _findings(programs: list[str]) -> list[Finding]:
    return [Finding(passed=False, message=fault, strength="proof") for fault in map(_fault, programs) if fault]


def _fault(code: str) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError as error:
        return f"Line {error.lineno} of the code is not valid Python: {error.msg}."
    except (ValueError, RecursionError, MemoryError):
        return "The code is not valid Python."
    return None
