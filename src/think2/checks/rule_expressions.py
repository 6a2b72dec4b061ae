"""Reading a rule's `deny` expression, and refusing one that could never work."""

import ast
from collections.abc import Iterator

from think2.errors import UsageError

ARGUMENTS = "args"
_FUNCTIONS = "abs all any bool dict float int isinstance len list max min round set sorted str sum"
"""The functions that an expression may call. Any other name in it refers to an argument of the tool call."""
_JSON_WORDS = {"true": True, "false": False, "null": None}
_VALUES = (str, list, dict, set, int, float)


def over_arguments(expression: str) -> str:
    """Rewrite `amount` as `args['amount']`. Raises `SyntaxError`, or `UsageError` if it could never work.

    This makes a missing argument an error even if it is named `id`, and stops an argument from shadowing a function.
    """
    tree = ast.parse(expression.strip(), mode="eval")
    nodes = list(ast.walk(tree))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    functions: list[ast.AST] = [call.func for call in calls]
    for fault in (*_result_faults(tree.body), *(_fault(node, node in functions) for node in nodes)):
        if fault:
            raise UsageError(f"deny {fault}")
    for call in calls:
        functions += ast.walk(call.args[-1]) if ast.unparse(call.func) == "isinstance" and call.args else ()
    local = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}

    class Rewriter(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            if node in functions or node.id in (*local, ARGUMENTS):
                return node
            return ast.Subscript(ast.Name(ARGUMENTS), ast.Constant(node.id))

    return ast.unparse(Rewriter().visit(tree))


def arguments_read(rewritten: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(rewritten)):
        match node:
            case (
                ast.Subscript(ast.Name("args"), ast.Constant(str(name)))
                | ast.Call(ast.Attribute(ast.Name("args"), "get"), [ast.Constant(str(name)), *_])
                | ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn()], [ast.Name("args")])
            ):
                yield name


def _result_faults(node: ast.expr) -> Iterator[str]:
    """Parts that stand for a condition, but are true whatever the arguments."""
    match node:
        case ast.BoolOp(_, parts):
            yield from (fault for part in parts for fault in _result_faults(part))
        case ast.UnaryOp(ast.Not(), part):
            yield from _result_faults(part)
        case ast.Tuple():
            yield "has a comma that makes it a tuple. Write 1000 for 1,000, and join conditions with `or`."
        case ast.List() | ast.Set() | ast.GeneratorExp() | ast.Constant(str()):
            yield f"has {ast.unparse(node):.80} in place of a condition. Compare it with an argument, or use any()."


def _fault(node: ast.AST, is_called: bool) -> str | None:
    match node:
        case ast.Name(name) if is_called and name not in _FUNCTIONS.split():
            return f"cannot call {name}. It may call {', '.join(_FUNCTIONS.split())}."
        case ast.Name(name) if name in _JSON_WORDS:
            return f"is Python, so write {_JSON_WORDS[name]} for {name}."
        case ast.Attribute(owner, name):
            types = (dict,) if ast.unparse(owner) == ARGUMENTS else _VALUES
            if not (is_called and any(hasattr(each, name) for each in types)):
                return f"cannot read {ast.unparse(node):.80}. Write a member as x['name'], and a method as x.lower()."
        case ast.Compare(_, [ast.Is() | ast.IsNot()], [ast.Constant(value)]) if type(value) in _VALUES:
            return f"compares {value!r:.80} with `is`. Use == or !=."
    return None
