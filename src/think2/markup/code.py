"""A Markdown rule for programs that a model wrote without a fence."""

import re

from markdown_it.rules_block import StateBlock

# A line that only a program has: a definition, an import, or the head of a block with an indented line under it.
_SURE = re.compile(
    r"(async )?def \w+ ?\(|class \w+(\(.*\))?:$|(from [\w.]+ )?import [\w.*]+(, ?[\w.]+)*( as \w+)?;?$|#include\b"
)
_HEAD = re.compile(r"(for .{1,80} in |while |if |with [\w.]+\(|try)[^#]*:( +#.*)?$|[^\\$]*\{$")
# A line that a program may have around those: a comment, a decorator, an assignment, a call, the rest of a block.
_LIKELY = re.compile(
    r"(?P<comment># |#!|//)|@\w|((const|let|var) )?[\w.\[\]]+(, \w+)* ?[-+*/]?=|[a-z_][\w.]*\(|[)\]}]|\"\"\"|.*;$"
    r"|(elif|else|except|finally)\b.*:|(assert|return) "
)


def unfenced_code(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Takes a run of such lines, with all that is indented under them, if one of them is sure."""
    if start in state.env.get("not_code", ()):
        return False
    indent, stop, is_sure, at = state.sCount[start], start, False, start
    for at in range(start, end):
        line = state.src[state.bMarks[at] + state.tShift[at] : state.eMarks[at]].rstrip()
        if not line:
            continue
        if state.sCount[at] < indent or line.startswith("```"):
            break
        is_head = state.sCount[at + 1] > state.sCount[at] and _HEAD.match(line)
        if (is_sure and state.sCount[at] > indent) or is_head or _SURE.match(line):
            is_sure, stop = True, at + 1
        elif likely := _LIKELY.match(line):
            stop = stop if likely["comment"] else at + 1  # a last comment is the heading of what follows
        elif stop == start or state.sCount[at] == indent:
            break
    if not is_sure:
        state.env["not_code"] = range(start, at)  # so that no line is read twice
    elif not silent:
        state.push("fence", "code", 0).content = state.getLines(start, stop, state.blkIndent, False)
        state.line = stop
    return is_sure
