"""The tests of a coding question."""

import ast
import re
from typing import Any

from think2.answers.python_source import MAX_SOURCE_CHARS, parse_python
from think2.evaluation.files.records import RowError, show
from think2.evaluation.files.values import joined_text, structured

_ASSERT = re.compile(r"^[ \t]*assert\b", re.MULTILINE)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def read_code(cell: Any, role: str) -> str:
    return joined_text(structured(cell), role, "\n")


def has_asserts(text: str) -> bool:
    return "assert" in text and _ASSERT.search(text) is not None


def check_source(source: str) -> None:
    if len(source) <= MAX_SOURCE_CHARS and parse_python(source) is None:
        raise RowError(f"the tests {show(source)} are not valid Python. Write one assert on each line.")


def check_runs(source: str) -> None:
    """The sandbox calls test functions and classes. Any other definition alone would pass every reply."""

    def is_inert(node: ast.stmt) -> bool:
        if isinstance(node, ast.FunctionDef):
            return not node.name.startswith("test")
        return isinstance(node, ast.Import | ast.ImportFrom | ast.Assign)

    if (tree := parse_python(source)) and all(map(is_inert, tree.body)):
        raise RowError(f"the tests {show(source)} never run. Call them on the last line, or write bare asserts.")


def hidden_tests(answer: str, shown: str) -> str:
    """What the answer column adds to the shown tests. A reference solution adds nothing."""
    if not has_asserts(answer):
        return ""
    check_source(answer)
    tree, shown_tree = parse_python(answer), parse_python(shown)
    if tree is None or shown_tree is None:
        return answer
    # A definition of what the tests call would replace the model's own, and then everything would pass.
    under_test = {node.id for node in ast.walk(shown_tree) if isinstance(node, ast.Name)}
    under_test -= {node.name for node in shown_tree.body if isinstance(node, _DEFINITIONS)}
    source = _without_definitions(answer, tree, under_test)
    return source if has_asserts(source) else ""


def humaneval_tests(prompt: str, test: Any, entry_point: Any) -> str:
    """`test` defines `check(candidate)`, and may use what the prompt defines beside the function to write."""
    source, name = read_code(test, "test"), read_code(entry_point, "entry_point")
    call = f"check({name})" if "def check(" in source and "\ncheck(" not in source else ""
    helpers = _without_definitions(prompt, tree, {name}) if (tree := parse_python(prompt)) else ""
    return "\n".join(filter(None, [helpers, source, call]))


def _without_definitions(source: str, tree: ast.Module, names: set[str]) -> str:
    kept = [node for node in tree.body if not (isinstance(node, _DEFINITIONS) and node.name in names)]
    return source if len(kept) == len(tree.body) else "\n".join(map(ast.unparse, kept))
