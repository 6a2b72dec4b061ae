"""Run short programs in Monty, a Python interpreter that has no way to reach files, the network or the environment.

It installs with pip, so it works where bubblewrap and Docker do not. It supports only a subset of Python, so a
program that it cannot run, or may run differently from CPython, gives no evidence either way.
"""

import os
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Number
from typing import TYPE_CHECKING, Any

from think2.errors import SandboxError
from think2.models.threads import stop_if_abandoned

from .base import CodeResult
from .divergence import may_diverge, stops_early
from .guest.faults import shorten

if TYPE_CHECKING:
    from pydantic_monty import MontySession

MAX_SECONDS = 2
MAX_MEMORY_BYTES = 128 * 2**20
MAX_OUTPUT_BYTES = 2**20
MAX_PROGRAM_CHARACTERS = 100_000
MAX_RESULT_CHARACTERS = 2_000

# Runs after the program, whose `answer` may also be a function that it calls and prints.
_READ_ANSWER = "None if type(locals().get('answer')).__name__ in ('NoneType', 'function') else str(answer)"

# Code under test is a module, but Monty's `__name__` is fixed.
_MAIN_GUARD = re.compile(r"""^if __name__ *== *["']__main__["']""", re.MULTILINE)
# Any other error, such as a NameError or a TypeError, may only mean that Monty lacks something that CPython has.
_REAL_FAILURES = (AssertionError, LookupError, ZeroDivisionError)

_free_workers = threading.BoundedSemaphore(os.cpu_count() or 1)


def run_program(source: str) -> str | None:
    """The variable `answer`, else the last line printed, else the last expression. None if the program fails.

    Blocks, without holding the GIL. Any thread may call it.
    """
    from pydantic_monty import CollectStreams, MontyError

    if len(source) > MAX_PROGRAM_CHARACTERS or may_diverge(source):
        return None
    output = CollectStreams(MAX_OUTPUT_BYTES)
    try:
        with _session() as session:
            last = session.feed_run(source, print_callback=output)
            printed = "".join(text for stream, text in output.output if stream == "stdout")
            answer = session.feed_run(_READ_ANSWER, print_callback=output)
        result = answer or printed.strip().rpartition("\n")[2] or (str(last) if isinstance(last, Number | str) else "")
    except (MontyError, ValueError):  # ValueError: text that is not Unicode, or an integer too long to print
        return None
    return result.strip() if result.strip() and len(result) <= MAX_RESULT_CHARACTERS else None


def run_asserts(code: str, asserts: Sequence[str]) -> list[CodeResult | None]:
    """Run `code`, then each assert in turn. None for one that Monty cannot judge, or does not reach in time."""
    from pydantic_monty import CollectStreams, MontyError, MontyRuntimeError

    results: list[CodeResult | None] = []
    if len(code) + sum(map(len, asserts)) <= MAX_PROGRAM_CHARACTERS and not may_diverge(code):
        real_failures = (AssertionError,) if stops_early(code) else _REAL_FAILURES
        output, deadline = CollectStreams(MAX_OUTPUT_BYTES), time.monotonic() + 2 * MAX_SECONDS
        with suppress(MontyError, ValueError), _session() as session:
            session.feed_run(_MAIN_GUARD.sub("if False", code), print_callback=output)
            for test in asserts:
                if time.monotonic() > deadline:
                    break
                if may_diverge(test):
                    results.append(None)
                    continue
                try:
                    session.feed_run(test, print_callback=output)
                    results.append(CodeResult(True))
                except MontyError as error:
                    if isinstance(cause := error.exception(), TimeoutError | MemoryError):
                        break  # the interpreter's state is now undefined
                    fault = f"`{shorten(test.strip())}` failed: {shorten(str(error))}"
                    is_real = isinstance(error, MontyRuntimeError) and isinstance(cause, real_failures)
                    results.append(CodeResult(False, fault=fault) if is_real else None)
    return results + [None] * (len(asserts) - len(results))


def evaluate_conditions(conditions: Sequence[tuple[str, dict[str, Any]]]) -> list[bool | BaseException]:
    """The result of each expression, or its error. After a fatal error, the rest get that error too."""
    from pydantic_monty import MontyError, MontyRuntimeError

    results: list[bool | BaseException] = []
    try:
        with _session() as session:
            for expression, variables in conditions:
                try:
                    results.append(session.feed_run(f"bool(({expression}))", inputs=variables))
                except MontyRuntimeError as error:
                    if isinstance(error.exception(), TimeoutError | MemoryError):
                        raise
                    results.append(error.exception())
    except (MontyError, ValueError, SandboxError) as fatal:
        results += [fatal.exception() if isinstance(fatal, MontyError) else fatal] * (len(conditions) - len(results))
    return results


@contextmanager
def _session() -> Iterator["MontySession"]:
    """A new process for each program. It starts in milliseconds, and leaves nothing to clean up at a fork or exit."""
    from pydantic_monty import Monty

    try:
        with (
            _free_workers,
            Monty(max_processes=1, request_timeout=MAX_SECONDS + 3) as pool,
            pool.checkout(
                limits={"max_feed_duration_secs": MAX_SECONDS, "max_memory": MAX_MEMORY_BYTES},
                os_policy={"sleep": "zero", "random_start": {"seed": 0}},
            ) as session,
        ):
            stop_if_abandoned()  # while it waited for a worker
            yield session
    except OSError as error:
        raise SandboxError(f"The Monty interpreter could not start: {error}") from error
