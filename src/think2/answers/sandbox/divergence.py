"""Detect programs whose result in Monty could silently differ from their result in CPython.

In Monty, generators and some iterators are finished lists, sets keep the order of insertion, most special methods are
never called, and `re` treats empty matches and the end of a text differently. A broad `except` would hide a missing
feature. The check does not follow a set or a list into a function.
"""

import ast

from think2.answers.python_source import parse_python

MAX_ITERATORS = 50
"""Each one costs a search of the loop that reads it."""

_LISTS_IN_MONTY = {"zip", "enumerate", "reversed", "finditer", "elements"}
"""Like a generator expression, each gives an iterator in CPython and a finished list in Monty."""
_LAZY = {*_LISTS_IN_MONTY, "map", "filter"}
_STOP_EARLY = {"any", "all"}
_IGNORE_ORDER = {"sorted", "set", "frozenset", "Counter", "len", "sum", "min", "max", "prod", "fsum", *_STOP_EARLY}
_READ_ONCE = {"list", "tuple", "dict", "join", "deque", *_IGNORE_ORDER} - {"len"}
_SET_MAKERS = {"set", "frozenset", "union", "intersection", "difference", "symmetric_difference"}
_TAKE_SETS = {"isinstance", "bool", "update", "issubset", "issuperset", "isdisjoint", *_SET_MAKERS, *_IGNORE_ORDER}
_MUTATORS = {
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse"),
    *("add", "discard", "update", "setdefault", "popitem", "appendleft", "popleft"),
}
_DISPATCHED = {"__init__", "__repr__", "__str__", "__eq__"}
# Monty raises these where it lacks a module, a method or an argument.
_HIDE_GAPS = {
    *("Exception", "BaseException", "ImportError", "ModuleNotFoundError"),
    *("AttributeError", "NameError", "TypeError", "NotImplementedError"),
}


def may_diverge(source: str) -> bool:
    """True if Monty and CPython could give different results, or the source is not valid Python."""
    tree = parse_python(source)
    try:
        return tree is None or _Program(tree).may_diverge()
    except RecursionError:
        return True


def stops_early(source: str) -> bool:
    """True if `any` or `all` reads a generator. Monty computes every item, so it can hit errors that CPython skips."""
    tree = parse_python(source)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call)) if tree else ()
    return any(_callee(call) in _STOP_EARLY and any(map(_is_lazy, call.args)) for call in calls)


class _Program:
    def __init__(self, tree: ast.Module) -> None:
        self.nodes = nodes = list(ast.walk(tree))
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self.functions = {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}
        self.uses_re = any(
            "re" in (getattr(node, "module", None), *(alias.name for alias in node.names))
            for node in nodes
            if isinstance(node, ast.Import | ast.ImportFrom)
        )
        self.has_effects = any(map(_changed, self.functions.values()))
        self.sets: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and self._is_set(node.value):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                self.sets |= {target.id for target in targets if isinstance(target, ast.Name)}

    def may_diverge(self) -> bool:
        return sum(map(_is_lazy, self.nodes)) > MAX_ITERATORS or any(map(self._diverges, self.nodes))

    def _diverges(self, node: ast.AST) -> bool:
        match node:
            case ast.FunctionDef(name=name):
                return name.startswith("__") and name.endswith("__") and name not in _DISPATCHED
            case ast.ExceptHandler(type=caught):
                return caught is None or bool(_names(caught) & _HIDE_GAPS)
            case ast.Constant(value=str(pattern)):
                # Monty's regexes skip some empty matches, and `$` does not match before a final newline.
                is_docstring = isinstance(self.parents[node], ast.Expr)
                return self.uses_re and not is_docstring and any(sign in pattern for sign in "*?$")
        if _is_lazy(node):
            return not self._is_read_at_once(node)
        return _callee(node) == "hash" or (self._is_set(node) and self._shows_order(node))

    def _is_read_at_once(self, node: ast.AST) -> bool:
        """True if the iterator is read once, where it is made, and what it reads cannot change meanwhile."""
        match parent := self.parents[node]:
            case ast.Call() if _callee(parent) in _LAZY:
                return self._is_read_at_once(parent)
            case ast.Call() if _callee(parent) in _STOP_EARLY:
                return not (_changed(node) or self._calls_with_effects(node))
            case ast.Call() if _callee(parent) in ("extend", "update"):
                return not _names(parent.func) & _names(node)
            case ast.Call():
                return _callee(parent) in _READ_ONCE
            case ast.For() | ast.comprehension() if node is parent.iter:
                loop = parent if isinstance(parent, ast.For) else self.parents[parent]
                rebound = _stored(loop) - _stored(node) if isinstance(node, ast.GeneratorExp) else set()
                return not ((_changed(loop) | rebound) & _names(node) or self._calls_with_effects(loop))
            case ast.Assign(targets=[ast.Tuple() | ast.List()]) | ast.Starred():
                return True
        return False

    def _calls_with_effects(self, node: ast.AST) -> bool:
        return self.has_effects and any(_callee(each) in self.functions for each in ast.walk(node))

    def _is_set(self, node: ast.AST | None) -> bool:
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                return name in self.sets
            case ast.BinOp(left=left, op=ast.BitAnd() | ast.BitOr() | ast.BitXor() | ast.Sub(), right=right):
                return self._is_set(right) or self._is_set(left)
        return isinstance(node, ast.Set | ast.SetComp) or _callee(node) in _SET_MAKERS

    def _shows_order(self, node: ast.AST) -> bool:
        """Whether the set's order can affect the result. Monty uses insertion order, and CPython hash order."""
        match parent := self.parents[node]:
            case ast.Call() if _callee(parent) in _TAKE_SETS:
                return any(keyword.arg == "key" for keyword in parent.keywords)  # ties are broken by order
            case ast.Call() if _callee(parent) in ("list", "tuple"):
                return not self._ignores_order(parent)
            case ast.comprehension() if node is parent.iter:
                return not self._ignores_order(self.parents[parent])
            case ast.Attribute(attr=method):
                return method == "pop"
        return isinstance(parent, ast.Call | ast.For | ast.Starred | ast.FormattedValue)

    def _ignores_order(self, node: ast.AST) -> bool:
        parent = self.parents[node]
        return isinstance(node, ast.SetComp) or (_callee(parent) in _IGNORE_ORDER and not self._shows_order(node))


def _is_lazy(node: ast.AST) -> bool:
    return isinstance(node, ast.GeneratorExp) or _callee(node) in _LISTS_IN_MONTY


def _callee(node: ast.AST | None) -> str:
    function = node.func if isinstance(node, ast.Call) else None
    return function.id if isinstance(function, ast.Name) else getattr(function, "attr", "")


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _stored(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _changed(tree: ast.AST) -> set[str]:
    """The variables that the code changes in place, or rebinds outside its own scope."""
    names: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(value=owner, ctx=ast.Store() | ast.Del()) | ast.Attribute(value=owner, ctx=ast.Store()):
                names |= _names(owner)
            case ast.Call(func=ast.Attribute(value=owner, attr=method)) if method in _MUTATORS:
                names |= _names(owner)
            case ast.Global(names=declared) | ast.Nonlocal(names=declared):
                names.update(declared)
            case ast.NamedExpr(target=target):
                names.add(target.id)
    return names
