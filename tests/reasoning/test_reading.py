from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from think2.reasoning.infer import infer_kind, inline_options

from think2.answers.phases import PhaseStream, split_phases
from think2.answers.statements import chosen_word, confidence_in_words, final_section, stated_confidence

HEADINGS = [
    "{name}: ",
    "{name}:\n",
    "{name}\n",
    "## {name}\n",
    "**{name} Phase:** ",
    "**{name}**: ",
    "**{name}** ",
    "### {n}. **{name} Phase**\n\n",
    "{n}) {upper} - ",
    "Phase {n}: {name}\n",
    "- *{name} (as asked)*: ",
    "[{upper}] ",
    "<{lower}>\n",
    "### {name} of the work\n",
    "**Step {n}: {name} progress**\n",
    "{name}/Strategy: ",
    "\\textbf{{{name}:}} ",
    "### 🧠 Step {n} – {name}\r\n",
]
PHASES = {"planning": "Add them.", "monitoring": "2 + 2 = 4.", "evaluation": "It fits."}


def reply_with(heading):
    return "Sure.\n" + "".join(
        heading.format(name=name.title(), upper=name.upper(), lower=name, n=n) + f"{body}\n"
        for n, (name, body) in enumerate(PHASES.items(), start=1)
    )


@pytest.mark.parametrize("heading", HEADINGS)
def test_phases_are_found_however_they_are_headed(heading):
    assert split_phases(reply_with(heading)) == PHASES


@given(st.sampled_from(HEADINGS), st.lists(st.integers(0, 150), max_size=60))
def test_streaming_loses_nothing_and_finds_the_same_phases(heading, points):
    text, stream = reply_with(heading), PhaseStream()
    parts = [text[start:end] for start, end in pairwise([0, *sorted(points), 999])]
    pieces = [piece for part in parts for piece in stream.feed(part)] + stream.flush()
    assert "".join(piece for piece, _, _ in pieces) == text
    for name, body in PHASES.items():
        assert "".join(p for p, phase, is_heading in pieces if phase == name and not is_heading).strip() == body


def test_ordinary_words_are_not_held_back():
    assert PhaseStream().feed("We") == [("We", None, False)]


def test_the_papers_other_headings_and_run_in_ones():
    text = "Knowledge of Cognition: a\nPlanning: b. Monitoring: c\n4. Reflected Abstraction: d\nVerification: e"
    assert split_phases(text) == {"planning": "a\nb.", "monitoring": "c", "evaluation": "d\ne"}


@pytest.mark.parametrize(
    "text", ["Planning a party takes 3 hours.", "Evaluate 3 + 4 first.", "```python\n# Plan: sort\nplan: int\n```"]
)
def test_prose_and_code_are_not_headings(text):
    assert split_phases(text) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Confidence:** 90%", 0.9),
        ("5. Confidence (0-100%): 85%", 0.85),
        ("I am 95% confident.", 0.95),
        ("Confidence level: 8/10", 0.8),
        ("confidence = 0.7", 0.7),
        ("My confidence in this answer is 100%.", 1.0),
        ("The 95% confidence interval is wide.", None),
        ("5. **Rate your confidence from 0 to 100%.**\n\n90%", 0.9),
        ("I put my confidence in the answer of 42 at 95%.", 0.95),
        ("I'm confident the answer is 40%.", None),
        ("I am not 100% sure.", None),
        ("The price fell by 20%.", None),
    ],
)
def test_stated_confidence(text, expected):
    assert stated_confidence(text) == expected


def test_confidence_in_words_and_final_sections():
    assert confidence_in_words("**Confidence:** High") == "high"
    assert final_section("Plan.\n**Final answer:**\nRoses\nare red") == "Roses\nare red"
    assert final_section("So. ✅ **Final answer:** Rain") == "Rain"
    assert final_section("He guesses, but the final answer is Paris and he wins.") is None


def test_a_step_within_a_phase_is_no_heading():
    assert split_phases("Monitoring:\n- Verification: 3*4=12") == {"monitoring": "- Verification: 3*4=12"}


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("FAST", "FAST"),
        ("**Slow**. It is not FAST.", "SLOW"),
        ("Fast (System 1)", "FAST"),
        ("Decision: fast", "FAST"),
        ("This is not FAST but SLOW", "SLOW"),
        ("FAST or SLOW?", None),
        ("How fast is the train? 60 km/h.", None),
        ("FAST covers greetings. SLOW covers deduction.", None),
        ("", None),
    ],
)
def test_a_router_decision(text, word):
    assert chosen_word(text, "FAST", "SLOW") == word


@pytest.mark.parametrize(
    ("question", "kind", "form"),
    [
        ("What is 17 * 23?", "number", "short"),
        ("Ann has 3 pears and buys 4. How many has she now?", "number", "short"),
        ("A pen costs $2 and a pad twice as much. What is the total?", "number", "short"),
        ("Simplify \\frac{x^2-1}{x-1}", "math", "short"),
        ("Which is a fruit?\nA. oak\nB. plum\nC. slate", "choice", "short"),
        ("What does this Python print? print('ab'[::-1])", "literal", "short"),
        ("Write a function that reverses a list.", "code", "short"),
        ("Write a SQL query that counts users.", "text", "open"),
        ("What is the capital of Peru?", "text", "short"),
        ("Who won the 2018 and 2022 World Cups?", "text", "short"),
        ("Write a poem about my class", "text", "open"),
        ("Create a workout program for a beginner", "text", "open"),
        ("Write a script that prints the date.", "code", "short"),
        ("What is the 80/20 rule?", "text", "short"),
        ("How do I calculate compound interest?", "text", "explanation"),
        ("What was the impact of the 1914-1918 war?", "text", "explanation"),
        ("What should I cook for 4 people in 30 minutes?", "text", "open"),
        ("What are the prime factors of 84 and 90?", "text", "short"),
        ("What is a derivative?", "text", "explanation"),
        ("Differentiate sin(x) + 3x", "math", "short"),
        ("Write an email covering: a) the budget b) the timeline", "text", "open"),
        ("Solve: (a) 2+3 (b) 4*5", "text", "short"),
        ("What is 17 * 23? Give a one sentence answer.", "number", "short"),
        ("A walk is 3 km at 6 km/h. How long, in minutes, does it take?", "number", "short"),
        ("17*23", "number", "short"),
        ("Any tips for a job interview?", "text", "open"),
        ("Thanks, that helped!", "text", "open"),
        ("Another one, about dogs", "text", "open"),
        ("Name the largest planet.", "text", "short"),
        ("Why is the sky blue?", "text", "explanation"),
        ("Hello there, how are you?", "text", "open"),
        ("Please write a 4-line poem about 2 cats.", "text", "open"),
        ("Translate into French: how many eggs are there?", "text", "open"),
    ],
)
def test_the_kind_is_inferred(question, kind, form):
    assert infer_kind(question) == (kind, form)


def test_inline_options():
    assert inline_options("Pick one: (a) red, (b) blue or (c) green") == ("Pick one:", ("red", "blue", "green"))
    assert inline_options("Plan A. costs 3. Plan B. costs 4. Which is cheaper?") is None


@given(st.text(max_size=200))
def test_any_text_can_be_read(text):
    assert infer_kind(text)[1] in ("short", "explanation", "open")
    assert 0 <= (stated_confidence(text) or 0) <= 1
    assert split_phases(text).keys() <= PHASES.keys()
