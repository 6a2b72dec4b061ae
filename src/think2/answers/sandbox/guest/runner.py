"""Run the code, then the tests, and report one verdict.

The code is a module named `solution`, and `input()` fails at once. Hashes and `random` are seeded, so a fault repeats.
Exiting early, printing a verdict and returning an object that equals everything are failures.
"""

import ast
import os
import random
import site
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from types import CoroutineType, FunctionType, ModuleType, WrapperDescriptorType
from typing import Any

from .faults import (
    CODE_FILE,
    TESTS_FILE,
    Source,
    describe_assert,
    describe_exception,
    describe_syntax_error,
    describe_variables,
    frames,
    show,
)
from .rewrite import FUNCTIONS, PROBE, Instrumenter, ResultScreen

Report = Callable[..., None]
MAX_PROGRESS_REPORTS = 2000
SCALARS = {bool, int, float, complex, str, bytes, type(None)}
# Only an object that equals everything can equal both values of a pair.
UNEQUAL_PAIRS = ((object(), object()), (-7919, 7907), (-0.79, 0.97), ("\0a", "\0b"), (["\0"], ["\0", 1]), (True, False))
COMPILE_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


class BadTests(Exception):
    """The tests themselves are broken, whatever the code does."""


class Probe:
    """What the rewritten tests call as they run."""

    def __init__(self, instrumenter: Instrumenter, tests: Source, report: Report) -> None:
        self.checks, self.watched, self.tests, self.report = instrumenter.checks, instrumenter.watched, tests, report
        self.current: int | None = None
        self.values: dict[int, object] = {}
        self.entered: set[int] = set()
        self.reports = 0
        self.uses_any = "ANY" in tests.text

    def check(self, index: int) -> None:
        # If the process is killed, the last report names the test that was running.
        if index != self.current and self.reports <= MAX_PROGRESS_REPORTS:
            self.reports += 1
            self.report(test=self.tests.quote(self.checks[index]) if self.reports <= MAX_PROGRESS_REPORTS else None)
        self.current = index

    def keep(self, index: int, value: object) -> object:
        self.values[index] = value
        # Tests that use mock.ANY may keep it in a variable. What a call returns is screened all the same.
        return value if self.uses_any else self.screen(index, value)

    def screen(self, index: int, value: object) -> object:
        if _holds_wildcard(value):
            raise AssertionError(f"{self.tests.quote(self.watched[index])} gave an object that equals anything")
        return value

    def enter(self, line: int) -> None:
        self.entered.add(line)


def run(code: str, tests: str, report: Report) -> None:
    worker, current_process = os.getpid(), os.getpid
    site.setquit()  # `exit` and `quit`, which -S leaves out
    random.seed(0)
    try:
        fault, bad_tests = _find_fault(Source(code), Source(tests), report), False
    except BadTests as error:
        fault, bad_tests = str(error), True
    if current_process() == worker:  # and not a copy that the code forked
        report(passed=fault is None, fault=fault, bad_tests=bad_tests)


def _find_fault(code: Source, tests: Source, report: Report) -> str | None:
    try:
        tree = ast.parse(tests.text, TESTS_FILE)
        compile(tree, TESTS_FILE, "exec", dont_inherit=True)
    except COMPILE_ERRORS as error:
        raise BadTests(describe_syntax_error(error, tests, "tests")) from None
    try:
        program = compile(code.text, CODE_FILE, "exec", dont_inherit=True)
    except COMPILE_ERRORS as error:
        return describe_syntax_error(error, code, "code")

    module = sys.modules["solution"] = ModuleType("solution")
    namespace = vars(module)
    try:
        exec(program, namespace)
    except BaseException as error:
        if not _is_from_main_block(error, code):
            return f"Before any test ran: {describe_exception(error, code)}"

    instrumenter = Instrumenter(tree, set(namespace))
    ast.fix_missing_locations(ResultScreen(instrumenter.watched).visit(instrumenter.visit(tree)))
    probe = namespace[PROBE] = Probe(instrumenter, tests, report)
    report(test=None)
    try:
        with suppress(_TestsEnded):
            _run_module(tree, namespace)
        _run_uncalled(tree, namespace, probe)
    except BadTests:
        raise
    except BaseException as error:
        fault = _describe_failure(error, tree, probe, code)
        if isinstance(error, ModuleNotFoundError) and not frames(error, CODE_FILE):
            raise BadTests(fault) from None
        return fault
    if probe.current is None:
        raise BadTests("The tests check nothing: no assert in them ran.")
    return None


def _is_from_main_block(error: BaseException, code: Source) -> bool:
    """True if it came from a call such as `unittest.main()` or `sys.exit(main())` below the last definition."""
    line = next((line for _, line in frames(error, CODE_FILE)), 0)
    rest = [node for node in ast.parse(code.text).body if (node.end_lineno or 0) >= line]
    if not rest or any(isinstance(node, (*FUNCTIONS, ast.ClassDef)) for node in rest):
        return False
    calls = (node.func for node in ast.walk(rest[0]) if isinstance(node, ast.Call))
    return any(ast.unparse(function).rpartition(".")[2] == "main" for function in calls)


class _TestsEnded(Exception):
    """The last statement of the tests was a successful exit."""


def _run_module(tree: ast.Module, namespace: dict[str, Any]) -> None:
    try:
        exec(compile(tree, TESTS_FILE, "exec", dont_inherit=True), namespace)
    except SystemExit as error:
        last = tree.body[-1]
        by_last_statement = isinstance(last, ast.Expr) and "exit" in ast.unparse(last).partition("(")[0]
        in_tests = frames(error, TESTS_FILE)
        if by_last_statement and not error.code and not frames(error, CODE_FILE) and in_tests[-1][1] >= last.lineno:
            raise _TestsEnded from None
        raise


def _run_uncalled(tree: ast.Module, namespace: dict[str, Any], probe: Probe) -> None:
    """Run the test functions and classes that the tests define and leave for a test runner to find."""
    for node in tree.body:
        if isinstance(node, FUNCTIONS) and node.name.startswith("test") and node.lineno not in probe.entered:
            _call(namespace[node.name])
        elif isinstance(node, ast.ClassDef):
            found = namespace.get(node.name)
            if not isinstance(found, type):
                continue
            if "unittest" in sys.modules and issubclass(found, sys.modules["unittest"].TestCase):
                _run_unittest(found)
            elif node.name.startswith("Test"):
                for name in dir(found):
                    if name.startswith("test") and callable(getattr(found, name)):
                        instance = found()
                        if setup := getattr(instance, "setup_method", None):
                            setup(*[getattr(instance, name)][: setup.__code__.co_argcount - 1])
                        _call(getattr(instance, name))


def _call(test: Callable[[], object]) -> None:
    if isinstance(test, FunctionType) and test.__code__.co_argcount > len(test.__defaults__ or ()):
        raise BadTests(f"The test function {show(test.__name__, as_text=True)} takes arguments, and nothing calls it.")
    if isinstance(outcome := test(), CoroutineType):
        import asyncio

        asyncio.run(outcome)


def _run_unittest(case: Any) -> None:
    import unittest

    errors: list[BaseException] = []

    class FirstError(unittest.TestResult):
        def addError(self, test: object, err: Any) -> None:
            errors.append(err[1].with_traceback(err[2]))
            self.stop()

        addFailure = addError

        def addSkip(self, test: object, reason: str) -> None:
            skip = sys.exception()
            if skip and frames(skip, CODE_FILE):  # the tests may skip themselves, but the code may not
                errors.append(skip)

        def addSubTest(self, test: object, subtest: object, err: Any) -> None:
            if err:
                self.addError(test, err)

    unittest.defaultTestLoader.loadTestsFromTestCase(case).run(FirstError())
    if errors:
        raise errors[0]


def _describe_failure(error: BaseException, tree: ast.Module, probe: Probe, code: Source) -> str:
    in_tests, tests = frames(error, TESTS_FILE), probe.tests
    if not in_tests:
        return f"The tests failed: {describe_exception(error, code)}"
    frame, line = in_tests[-1]
    node = _statement_at(line, tree, probe)
    raised_by_assert = isinstance(node, ast.Assert) and type(error) is AssertionError and _raised_in(error) is frame
    if isinstance(node, ast.Assert) and raised_by_assert:
        parts = set(map(id, ast.walk(node)))
        seen = [(probe.watched[i], value) for i, value in sorted(probe.values.items()) if id(probe.watched[i]) in parts]
        cause = describe_assert(node, seen, tests)
    else:
        cause = describe_exception(error, code)
    assigned = {part.arg for part in ast.walk(tree) if isinstance(part, ast.arg)}
    assigned |= {part.id for part in ast.walk(tree) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    return f"`{tests.quote(node)}` failed{describe_variables(node, frame, assigned)}: {cause}"


def _statement_at(line: int, tree: ast.Module, probe: Probe) -> ast.stmt:
    def covers(node: ast.stmt) -> bool:
        return node.lineno <= line <= (node.end_lineno or node.lineno)

    if probe.current is not None and covers(check := probe.checks[probe.current]) and not hasattr(check, "body"):
        return check
    # The walk goes by depth, so the last statement on the line is the innermost.
    return [tree.body[0], *(node for node in ast.walk(tree) if isinstance(node, ast.stmt) and covers(node))][-1]


def _raised_in(error: BaseException) -> object:
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    return traceback and traceback.tb_frame


def _holds_wildcard(value: object) -> bool:
    """Whether the value, or anything in it, would pass every comparison, as `unittest.mock.ANY` does."""
    pending, seen = [value], set()
    while pending:
        if type(part := pending.pop()) in SCALARS or id(part) in seen:
            continue
        seen.add(id(part))
        if _equals_anything(part):
            return True
        # The built-in classes' own methods, since a subclass's might have side effects.
        for container in (list, tuple, set, frozenset, deque, dict):
            if isinstance(part, container) and not SCALARS.issuperset(map(type, container.__iter__(part))):  # type: ignore[arg-type]
                pending.extend(container.__iter__(part))  # type: ignore[arg-type]
        if isinstance(part, dict):
            pending.extend(dict.values(part))
        elif hasattr(type(part), "__dataclass_fields__"):
            pending.extend(getattr(part, "__dict__", {}).values())
    return False


def _equals_anything(value: object) -> bool:
    compare = type(value).__eq__
    if isinstance(compare, WrapperDescriptorType) and compare.__name__ == "__eq__":  # a built-in's
        return False
    if getattr(getattr(compare, "__code__", None), "co_filename", "") == TESTS_FILE:
        return False
    for pair in UNEQUAL_PAIRS:
        with suppress(Exception):
            if all(type(equal := value == other) in SCALARS and equal for other in pair):
                return True
    return False
