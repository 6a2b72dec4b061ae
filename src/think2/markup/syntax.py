"""Markdown as models write it: GitHub's, with TeX, less the rules that would change what a text says."""

import re
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_inline import StateInline

from think2.markup.code import unfenced_code
from think2.markup.maths import to_mathml

_DISPLAY = {"$$": "$$", "\\[": "\\]", "\\begin{": "\\end{"}
_DISPLAY_LINES = 60
_LINE_END = re.compile(r"[ \t]*\n")
_GROUP = r"\{(?>[^{}\n]|\{(?>[^{}\n]|\{[^{}\n]{0,80}+\}){0,80}+\}){1,200}+\}"
# Every form has a longest length, so that a marker which never closes costs little.
_FORMULA = re.compile(
    r"\$\$(?P<dollars>(?>\\.|[^$\\]){1,3000}+)\$\$"
    r"|\\\[(?P<brackets>(?>\\[^][]|[^\\]){1,3000}+)\\\]"
    r"|(?P<environment>\\begin\{(?P<name>[a-z]{1,12}\*?)\}(?:(?!\\begin\{(?P=name)\}).){1,3000}?\\end\{(?P=name)\})"
    r"|\\\((?P<round>(?>\\[^()]|[^\\]){1,1000}+)\\\)"
    r"|\$(?P<dollar>(?>\\.|[^$\\\n]){1,1000}+)\$(?!\d)"
    r"|(?P<bare>\\(?:boxed|sqrt|[dt]?frac" + _GROUP + ")" + _GROUP + ")",
    re.DOTALL,
)
_PROSE = re.compile(
    r"\s(?!(?:sin|cos|tan|log|exp|mod|gcd|lcm|min|max)\b)[^\W\d_][a-zß-ÿа-я]{2}"  # a word
    r"|\s(?:to|or|of|in|is|at|on|by|vs)\s|^[\d,.]+[.?]\s|[-+=(/:,;*]$|[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]"
)
_PYTHON_NAMES = {*dir(type), *dir(int), *dir(dict), "__main__", "__file__", "__all__", "__next__", "__slots__"}
_LITERAL = re.compile(
    r"(?<=[A-Za-z0-9)\]}%])[*_]++(?=[A-Za-z0-9({$])|_{4,}"  # a product, a power, a subscript or a blank to fill
    rf"|__[a-z_]{{1,30}}__(?=\(|\.\w)|{'|'.join(name for name in _PYTHON_NAMES if name.startswith('__'))}"
    r"|\\(?P<escaped>[$*_|#`~])"  # other backslashes belong to TeX or to paths
)


@cache
def parser(*, links: bool) -> MarkdownIt:
    # Models indent prose and underline sums, so neither means code or a heading here. `newline` drops indentation.
    off = ["code", "lheading", "newline", "reference", "image", "entity", "escape", "text_join"]
    made = MarkdownIt("gfm-like", {"html": False}).disable(off if links else [*off, "link"])
    assert made.linkify
    made.linkify.set({"fuzzy_link": False})  # or main.py would be a site
    made.validateLink = lambda url: url.lower().startswith(("https://", "http://", "mailto:"))  # type: ignore[method-assign]
    made.normalizeLinkText = lambda link: link  # type: ignore[method-assign]
    made.block.ruler.before("table", "display_maths", _display_maths, {"alt": ["paragraph"]})
    made.block.ruler.before("table", "unfenced_code", unfenced_code, {"alt": ["paragraph"]})
    made.block.ruler.at("paragraph", _indented_paragraph)
    made.inline.ruler.before("backticks", "formula", _formula)
    made.inline.ruler.before("backticks", "literal", _literal)
    return made


def _indented_paragraph(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The library's rule, with the first line's indentation put back."""
    paragraph(state, start, end, silent)
    state.tokens[-2].content = " " * (state.sCount[start] - state.blkIndent) + state.tokens[-2].content
    return True


def _display_maths(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Keeps a formula in one paragraph, though a line of it may look like a list item."""

    def line(at: int) -> str:
        return state.src[state.bMarks[at] + state.tShift[at] : state.eMarks[at]]

    first = line(start)
    opener = next((mark for mark in _DISPLAY if first.startswith(mark)), None)
    if opener is None or _DISPLAY[opener] in first[len(opener) :]:
        return False
    ahead = range(start + 1, min(end, start + _DISPLAY_LINES))
    last = next((at for at in ahead if _DISPLAY[opener] in line(at)), None)
    if last is not None and not silent:
        state.push("paragraph_open", "p", 1)
        inline = state.push("inline", "", 0)
        inline.content, inline.children = "\n".join(map(line, range(start, last + 1))), []
        state.push("paragraph_close", "p", -1)
        state.line = last + 1
    return last is not None


def _formula(state: StateInline, silent: bool) -> bool:
    found = _FORMULA.match(state.src, state.pos, state.posMax)
    if not found or not (form := found.lastgroup) or (form == "dollar" and _is_prose(found[form])):
        return False
    if form == "dollars" and _PROSE.search(found[form]) and not re.search(r"[\\=^_+<>]", found[form]):
        return False  # the prices of restaurants: "Luigi ($$) and Sakura ($$$)"
    state.pos, display = found.end(), form in ("dollars", "brackets", "environment")
    if not silent:
        mathml = to_mathml(found[form], display=display)
        if mathml and display:  # it is a block, so a line break beside it would add an empty line
            state.pending = state.pending.rstrip()
            state.pos = after.end() if (after := _LINE_END.match(state.src, state.pos, state.posMax)) else state.pos
        token = state.push("formula", "", 0)
        token.content, token.meta["mathml"] = found[0], mathml
    return True


def _is_prose(between: str) -> bool:
    """Whether the text between two dollar signs is words around amounts of money."""
    if between[0].isspace() != between[-1].isspace():
        return True
    return not re.search(r"\\[a-zA-Z]|[\^_]", between) and bool(_PROSE.search(between))


def _literal(state: StateInline, silent: bool) -> bool:
    if found := _LITERAL.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("text_special", "", 0).content = found["escaped"] or found[0]
        state.pos = found.end()
    return bool(found)
