import re
from html import unescape
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from think2.markup import Mark, stylesheet, to_html


def shown(html):
    return unescape(re.sub(r"<[^>]*>", "", html.replace("<br>", "\n")))


def formulas(text):
    return [shown(each) for each in re.findall(r'<span class="formula.*?</span>', to_html(text))]


def marked(text, *words, **options):
    marks = [Mark(text.rindex(each), text.rindex(each) + len(each), 'Not in "the" source') for each in words]
    html = to_html(text, marks=marks, **options)
    assert shown(html) == shown(to_html(text, **options))
    return shown(re.sub(r"<mark [^>]*>", "[", html).replace("</mark>", "]")).replace("][", "")


@pytest.mark.parametrize(
    ("text", "drawn"),
    [
        (r"$\frac12$", "12"),
        (r"\(x_i^{10} - 1,000.5\)", "xi10−1,000.5"),
        (r"\[ \sqrt[3]{\pi} \le 2 \]", "π3≤2"),
        ("$$\na\n- b\n$$", "a−b"),
        (r"\[\begin{aligned} a &= 1 \\[2pt] b &= 2 \end{aligned}\]", "a=1\nb=2"),
        (r"\begin{align} a &= 1 \end{align}", "a=1"),
        (r"It is \boxed{\$5}.", "$5"),
        (r"$\text{a \$5} \mystery$", "a\xa0$5\\mystery\u2009"),
        (r"\(50% + 3\)", "50%+3"),
        ("Pay $5 for $x$ pens.", "x"),
        ("$AB = 2 sin x$", "AB=2sinx"),
        ("$a*b*c$", "a*b*c"),
        ("So $ x^2 = 4 $, for $5 and $15.", "x2=4"),
        (r"**Answer:** \(\boxed{x = \frac{3}{2}}\)", "x=32"),
        ("1. Solve:\n   \\[\n   2x\n   + 3 = 7\n   \\]\n2. Done", "2x+3=7"),
        (r"Half is \frac{1}{2}.", "12"),
    ],
)
def test_formulas(text, drawn):
    assert formulas(text) == [drawn]


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 and $10.",
        "$5 and $15",
        "Luigi ($$) is Italian, and Sakura ($$$) is Japanese.",
        "Fill in ____ or (____), in a_b_c, main.py, x.__wrapped__(), (a)_i + b_{j} and ~5 to ~6.",
        "One <br> outside a table",
        "Answer: def f(x):\n    if x:\n\treturn 1",
        "  x = 5\n  y = 6\nwith the constraints:\n   x > 0\nimport duties, and so on",
        "$10. Price 5$",
        "Cost $10, Preis 5$",
        "$10，价格5$",
        "$2*3=$<<2*3=6>>6",
        "From $5-$10, or $20,000/$4.",
        "He had 5$ and spent 3$ of it.",
        "In $ 5 or $ 6 notes.",
        "x = 2**3 + 4**5 = 2*3*4 = (1+2)*(3+4)*5",
        r"Call __init__ in C:\dir\.git &amp; \\host",
        r"$\frac{1}{$ and \(a}\) and $\phantom{7}1$",
        r"$\def\a{\a\a}\a$",
        "$" + "{" * 400 + "}" * 400 + "\\frac$",
        "<script>alert(1)</script> <img src=x onerror=y> ![a](/a.png) [b](javascript:c)",
    ],
)
def test_money_code_html_and_broken_formulas_stay_as_written(text):
    html = to_html(text)
    assert shown(html) == text
    assert re.findall(r"<(?!br>)(\w+)", html) == ["div", "p"]


def test_blocks():
    html = to_html("## A\n3. **b**\n3. `$x$`\n\n| c | d |\n|--|--|\n| $1$ | 2 |\n\n```python\nprint('$y$')\n```")
    assert html.count('<li value="3">') == 2
    for part in ("<h2>A</h2>", "<strong>b</strong>", "<code>$x$</code>", "<th>d</th>", "<code>print('$y$')</code>"):
        assert part in html


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("_a b_ and __bold__", "<em>a b</em> and <strong>bold</strong>"),
        ("~~old~~", "<s>old</s>"),
        ("| a |\n|--|\n| b<br>c<BR />`<br>` |", "<td>b<br>c<br><code>&lt;br&gt;</code></td>"),
        ("12\n3 $$x$$ 4\n5", "12<br>3<span"),
        ("a\n  $$x$$\nb", "</span>b"),
        ("    a\n\n        b", "<p>    a</p><p>        b</p>"),
    ],
)
def test_what_is_drawn(text, html):
    assert html in to_html(text)


PROGRAMS = [
    '# Add them up\nimport math\n\n@cache\ndef f(*a, **k):\n    """_Sums_.\n\n    - a: `$x$`\n    """\n\n'
    "    # each one\n    for x in a:\n        yield x\n\n# Try it\nprint(f(1))",
    "total = 0\nfor x in xs:\n\tif x:\n\t\ttotal += x\nelse:\n\tpass",
    "def broken(x\n    return [\n\n        *x*",
    "function f(a) {\n  // *twice*\n\n  return `${a}${a}`;\n}",
]


@pytest.mark.parametrize("program", PROGRAMS, ids=["python", "tabs", "broken", "javascript"])
@pytest.mark.parametrize("around", ["{}", "It is **this**:\n{}\nIt works.", "## Code\n\n{}\n\n# Notes\n\nIt works."])
def test_code_outside_a_fence_is_one_block_as_written(program, around):
    html = to_html(around.format(program))
    assert [shown(each) for each in re.findall("<pre>.*?</pre>", html, re.DOTALL)] == [program]
    assert re.sub("<pre>.*</pre>", "", html, flags=re.DOTALL) == to_html(around.format("***")).replace("<hr>", "")


def test_an_address_is_a_link_on_every_page_and_reads_as_written():
    text = "See https://example.org/a_b_%41?c=1, [d](http://example.org/e) or f@example.org."
    assert shown(html := to_html(text)) == text
    links = ["https://example.org/a_b_%41?c=1", "http://example.org/e", "mailto:f@example.org"]
    assert re.findall('href="(.*?)"', html) == links


@pytest.mark.parametrize("text", ["| a |\n|--|\n| b | lost |", "> " * 40 + "lost", "```py lost\nx\n```"])
def test_no_word_is_lost(text):
    assert "lost" in shown(to_html(text))


def test_labelled_links_are_made_on_request_and_only_to_the_web_or_mail():
    html = to_html("[a](https://example.org/?x=1&y) [b](javascript:c) [d](/e) ![f](https://example.org/f)", links=True)
    assert re.findall('href="(.*?)"', html) == ["https://example.org/?x=1&amp;y", "https://example.org/f"]
    assert "<img" not in html
    assert shown(to_html("[Write](mailto:a@example.org) to <b@example.org>", links=True)) == "Write to b@example.org"


def test_invisible_characters_are_spelled_out():
    assert shown(to_html("a\u202eb $\\text{\x1b}$ \ud800")) == "a\\u202eb \\u001b \\ud800"


def test_marks_follow_the_source_through_the_markup():
    assert marked("1. 1 day\r\n2. It is **45** days & <more>. Or 45.", "is **45** days &") == (
        "1 dayIt [is 45 days &] <more>. Or 45."
    )
    assert marked("1. 1\n2. 1", "1") == "1[1]"
    assert marked("So $6 \\cdot 7 = 48$ holds", "48") == "So [6·7=48] holds"
    assert marked("| a | b |\n|--|--|\n| b | a |", "b") == "ab[b]a"
    assert marked("```json\n{\n  json: 1\n}\n```", "json") == "{\n  [json]: 1\n}"
    assert marked("http://a.org is 5. http://a.org", "5") == "http://a.org is [5]. http://a.org"
    assert marked("def f():\n    return 1", "1") == "def f():\n    return [1]"
    assert marked("**a** b", "a** b", verbatim=True) == "**[a** b]"


@pytest.mark.parametrize(
    "unit", ["\\", "\\[", "\\[\n", "\\(", "$ ", "\\begin{a}", "\\boxed{{", "**a", "`", "[", "x = 1\n"]
)
def test_a_marker_that_never_closes_does_not_hang(unit):
    assert len(to_html("\\[" + unit * (10_000 // len(unit)))) > 5_000


class Audit(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert re.fullmatch(r"m\w+|div|span|p|w?br|hr|h\d|[uo]l|li|em|s|strong|code|pre|blockquote|t\w+", tag)
        assert not [name for name, _ in attributes if re.match("on|href|src|style|id", name)]


PIECES = (
    r"$ $$ \( \) \[ \] { } ^ _ & \\ \frac \left \begin{array} \end{array} \text{ \href{javascript:a} \style{a:b} "
    r"""\unicode{x3c} \color{" x 1 <script> &#x3c;img * ** _ ~~ <br> ` ``` | - # > onload="a" """
)


@given(
    st.lists(st.sampled_from([*PIECES.split(), " ", "\n", "def f():"]), max_size=30),
    st.integers(0, 60),
    st.integers(0, 60),
)
def test_any_text_gives_only_our_own_tags(pieces, start, end):
    for text in ("".join(pieces), f"\\({''.join(pieces)}\\)"):
        html = to_html(text, marks=[Mark(start, end, '"><script>')])
        Audit().feed(html)
        assert shown(html) == shown(to_html(text))


@pytest.mark.needs("browser")
def test_indentation_is_seen_in_code_and_in_prose(chromium):
    page = chromium.new_page()
    page.set_content(f"<style>{stylesheet()}</style>" + to_html(f"Answer: if a:\n    b\n\n{PROGRAMS[0]}"))
    seen = page.inner_text("p"), page.inner_text("pre"), page.locator("h1, strong, em").count()
    page.close()
    assert seen == ("Answer: if a:\n    b", PROGRAMS[0], 0)


@pytest.mark.needs("browser")
def test_a_wide_formula_wraps_on_a_phone(chromium):
    page = chromium.new_page(viewport={"width": 320, "height": 600})
    formula = " + ".join(f"{n}d" for n in range(1, 20)) + " = 990"
    page.set_content(f"<style>{stylesheet()}</style>" + to_html(f"$${formula}$$ and ${formula}$"))
    edges = page.evaluate("[...document.querySelectorAll('mn')].map((each) => each.getBoundingClientRect().right)")
    page.close()
    assert len(edges) == 40
    assert max(edges) <= 320
