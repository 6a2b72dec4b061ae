import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.evaluation.report.made import item
from tests.scripted import Say
from tests.study import made
from think2.study import store
from think2.study.blinding import WITHHELD, Blinder, neutral, shows_phases
from think2.study.material import question_sections
from think2.study.records import Design, Section
from think2.study.sampling import Candidate, draw


@pytest.fixture
def create(cli, tmp_path):
    def invoke(*flags, out="study", **run):
        if not (tmp_path / "run").exists():
            made.run(tmp_path / "run", **run)
        result = cli("study", "create", tmp_path / "run", "--out", tmp_path / out, *flags)
        if not result.code:
            with store.opened(tmp_path / out) as study:
                result.pairs = list(study.pairs().values())
                result.texts = [study.texts(pair.id) for pair in result.pairs]
        return result

    return invoke


def spread(values):
    counts = Counter(values).values()
    return max(counts) - min(counts)


def test_the_draw_is_seeded_and_spreads_over_questions(create):
    first = create("--pairs", 20, size=30, tasks=("sums", "more"))
    assert "20 pairs: brown against standard and cot" in first.out
    assert "24 ratings, which takes 3 raters" in first.out
    assert len({pair.question for pair in first.pairs}) == 20
    assert create("--pairs", 20, out="same").pairs == first.pairs
    assert create("--pairs", 20, "--seed", 1, out="other").pairs != first.pairs


@given(st.integers(1, 4), st.integers(1, 4), st.integers(1, 20), st.integers(0, 9))
def test_any_draw_is_balanced(tasks, baselines, each, seed):
    design = Design(model="", strategy="s", tasks=[*"tuvw"[:tasks]], baselines=[*"bcde"[:baselines]], seed=seed)
    pool = [Candidate(t, str(n), b, n % 3 == 0) for t in design.tasks for b in design.baselines for n in range(30)]
    drawn = draw(pool, count := each * tasks * baselines + seed, design)
    assert len({one.candidate for one in drawn}) == count
    assert spread((one.candidate.task, one.candidate.baseline) for one in drawn) <= 1
    assert spread(one.candidate.task for one in drawn) <= 1
    assert spread(one.candidate.baseline for one in drawn) <= 1
    assert sum(one.wanted == 2 for one in drawn) == -(-count // 5)
    for baseline in design.baselines:
        sides = [one.first_side for one in drawn if one.candidate.baseline == baseline and one.wanted == 1]
        assert abs(sides.count("a") - sides.count("b")) <= 1


def test_weights_undo_the_oversampling(create):
    pairs = create("--pairs", 20, "--oversample", 0.5, "--baseline", "cot", size=100, cot="-" * 10 + "+" * 90).pairs
    assert sum(pair.eventful for pair in pairs) == 10
    assert sum(pair.weight for pair in pairs if pair.eventful) / sum(pair.weight for pair in pairs) == pytest.approx(
        0.1
    )


def test_c14_a_study_is_private(create, tmp_path):
    create()
    assert (tmp_path / "study").stat().st_mode & 0o777 == 0o700


def test_a_study_needs_its_run_no_more(create, cli, tmp_path):
    create()
    shutil.rmtree(tmp_path / "run")
    assert "No ratings yet" in cli("study", "report", tmp_path / "study", "--html", tmp_path / "page.html").out


def test_what_raters_see_can_be_turned_off(create):
    def labels(result):
        return {section.label for texts in result.texts for part in texts for section in part}

    def thoughtful(number, strategy):
        return made.answer(made.call(f"{len(strategy)}", thinking="Hm." * bool(number or strategy == "brown")))

    result = create(answers=thoughtful)
    assert labels(result) == {"Question", "Reference answer", "Thinking", "Reply"}
    assert Counter((len(texts.strategy), len(texts.baseline)) for texts in result.texts) == {(2, 2): 22, (1, 1): 2}
    assert "In 2 of 24 pairs only one side has thinking" in result.err
    assert labels(create("--no-reference", "--no-thinking", out="bare")) == {"Question", "Reply"}


def test_phase_headings_are_warned_of_or_replaced(create):
    assert "In 24 of 24 pairs there is a trace that names its phases" in create().err
    result = create("--neutral-headings", out="neutral")
    assert "phases" not in result.err
    assert result.texts[0].strategy[-1].text.startswith("add.\n\nsum")


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Step 1: a\nStep 2: b\nStep 3: c\nStep 4: Verification: d", "Step 1: a\nStep 2: b\nStep 3: c\nStep 4: d"),
        ("Planning:\nStep 1: a\nStep 2: b\nPhase 2: Monitoring: Step 1: c", "\nStep 1: a\nStep 2: b\nStep 1: c"),
        ("1. a\n2. **Evaluation:** b\n3. c", "1. a\n2. b\n3. c"),
        ("### Step 2: Evaluation of f(3)\nb", "### Step 2: Evaluation of f(3)\nb"),
        ("### 1. Planning\na\n### 2. Monitoring\nb\n### 3. Evaluation\nc", "\na\n\nb\n\nc"),
        (
            "1. **Planning:** a\n2. **Monitoring:** b\n3. **Final answer:** 2.5\n2.5 it is",
            "a\nb\n**Final answer:** 2.5\n2.5 it is",
        ),
        ("1. Planning:\n1. a\n2. b\n3. c\n2. Monitoring: d", "\n1. a\n2. b\n3. c\nd"),
        ("**Step 1: Planning**\na\n**Step 2: Sum**\nb\n**Step 3: Evaluation**\nc", "\na\n**Sum**\nb\n\nc"),
        ("I. Planning: cut off", "cut off"),
    ],
)
def test_neutral_headings_drop_the_numbers_of_phases_and_keep_those_of_steps(text, kept):
    assert neutral(text) == kept


@pytest.mark.parametrize(
    "text",
    [
        "### 1. Planning Phase\nAdd them.",
        "**Monitoring Phase**: Add them.",
        "Fine. Evaluation: Add them.",
        "<planning>\nAdd them.\n</planning>",
        "**Readiness Check: Add them.**",
        "As in the planning phase. Add them.",
        "The user wants Knowledge of Cognition, Planning, Monitoring, and Evaluation. Add them.",
        "I must do planning, monitoring and evaluation. Add them.",
        "Okay. Next, Planning: Add them.",
        'Add them. That goes under "Planning", or under **Monitoring**.',
        "First the knowledge of cognition. In the planning part: Add them.",
    ],
)
def test_neutral_headings_keep_the_work(text):
    assert shows_phases([Section("", text)])
    assert not shows_phases([Section("", changed := neutral(text))])
    assert "Add them." in changed
    assert changed.count("**") % 2 == 0
    assert [word for word in ("plann", "monitor", "evaluation", "cognition") if word in changed.lower()] == []


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        ("```python\nclass Evaluation:\n    x = 1  # Done. Monitoring: off\n```", ""),
        ("Call `run Planning` first.", ""),
        ("She is planning a trip. Evaluation of f gives 3.", ""),
        ("It goes to Planning, in the planning stage.", "Planning or Sales? It is in the planning stage."),
    ],
)
def test_neutral_headings_spare_code_and_the_subject(text, asked):
    assert neutral(text, asked) == text


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("I am Zephyrus.", "I am #."),
        ("As zephyrus-7b-instruct, I", "As #, I"),
        ("Ann Brown's way, by chain-of-thought (CoT).", "#'s way, by # (#)."),
        ("In Brown's account, as Ann L. Brown or Ann\nBrown says", "In #'s account, as # or # says"),
        ("Think metacognitively, in a chain\u2011of\u2011thought.", "Think #, in a #."),
        ("Under dual:brown, the brown strategy", "Under #, the #"),
        ("A brown cow, a standard deviation, cot(x) and Zephyrus the wind.", None),
        ("Zephyrus 7B here, or I'm Llama.", "# here, or I'm #."),
    ],
)
def test_names_are_withheld_and_ordinary_words_are_not(text, kept):
    blinder = Blinder(["brown", "dual:brown", "cot", "standard"], [made.MODEL], neutral_headings=False)
    assert blinder.blind([Section("", text)], [])[0].text.replace(WITHHELD, "#") == (kept or text)
    assert blinder.blind([Section("", text)], [Section("Question", text)])[0].text == text


def test_a_person_in_the_question_keeps_their_name():
    blinder = Blinder(["brown"], [made.MODEL], neutral_headings=False)
    trace = [Section("", "Mr. Brown's account holds 5.")]
    assert blinder.blind(trace, [Section("Question", "Mr. Brown saves 5. How much has he?")]) == trace


def test_an_answer_under_review_does_not_let_a_name_through(create):
    result = create(
        items=lambda number: item(number, fields={"previous_answer": "I am Zephyrus."}),
        answers=lambda _, strategy: made.answer(made.call(f"I am Zephyrus. {len(strategy)}")),
    )
    assert result.texts[0].question[1].text == f"I am {WITHHELD}."
    assert "Zephyrus" not in str(result.texts)


def test_a_trace_that_names_its_method_is_reported(create):
    def reply(number, strategy):
        return made.answer(
            made.call(f"By Ann Brown's method, {len(strategy)}." if number == 3 else "1" * len(strategy))
        )

    assert "In 2 of 24 pairs there is a trace that speaks of its method" in create(answers=reply).err


def test_pairs_that_cannot_be_rated_are_counted(create):
    def reply(number, strategy):
        return made.answer(made.call("same" if number == 0 else strategy * (100_000 if number == 1 else 1)))

    result = create("--baseline", "cot", "--pairs", 9, size=5, cot="++e++", answers=reply)
    assert sorted(pair.item for pair in result.pairs) == ["q3", "q4"]
    for reason in ("the same text", "a text of over 200,000", "a failed call", "only 2 pairs of the 9"):
        assert reason in result.err


def test_a_baseline_without_pairs_is_named_and_dropped(create):
    result = create(standard="e" * 12)
    assert "brown against cot," in result.out
    assert "No pair was drawn for standard" in result.err


WRONG, RIGHT = (f"7 * 8 = {n}. The final answer is {n}." for n in (54, 56))


@pytest.fixture
def against_plain(cli, server, create, tmp_path):
    def run_and_create(strategy, *replies, plain="Fifty-six."):
        (tmp_path / "sums.csv").write_text("question,answer\nI have 7 bags of 8 pens. How many pens?,56\n")
        for name, said in (("plain", [plain]), (strategy, replies)):
            server.script(*said)
            cli("eval", tmp_path / "sums.csv", "-s", name, "--out", tmp_path / "run", *server.flags)
        return create()

    return run_and_create


@pytest.mark.parametrize("strategy", ["vote", "dual:cot", "brown"])
def test_every_strategy_is_shown_as_the_one_reply_that_its_user_got(against_plain, strategy):
    result = against_plain(strategy, RIGHT)
    assert result.texts[0][1:] == ([("Reply", "7 * 8 = 56.")], [("Reply", "Fifty-six.")])
    assert "Warning: In" not in result.err


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("7 * 8 = 56.\n\n**The final answer is 56.**", "7 * 8 = 56."),
        ("It is 56 pens. So, the final answer is: 56", "It is 56 pens."),
        ("Not 560 pens.\n\nFinal answer: 56", None),
        ("The final answer is 56.", None),
        ("That makes 56 pens, so the final answer is 56.", None),
    ],
)
def test_a_closing_formula_that_one_side_alone_was_asked_for_is_removed_or_warned_of(against_plain, reply, shown):
    result = against_plain("cot", reply)
    assert result.texts[0].strategy == [("Reply", shown or reply)]
    assert ("only one side was asked to mark" in result.err) == (shown is None)


def test_a_reply_that_was_written_again_is_shown_alone(cli, server, create, tmp_path):
    (tmp_path / "open.csv").write_text("question\nExplain how to count 7 bags of 8 pens.\n")
    for name, said in (("plain", ["Multiply."]), ("auto", [WRONG, RIGHT])):
        server.script(*said)
        cli("eval", tmp_path / "open.csv", "-s", name, "--out", tmp_path / "run", *server.flags)
    assert create().texts[0].strategy == [("Reply", RIGHT)]


def test_a_repair_is_shown_after_the_reply_that_it_follows(against_plain, create):
    draft, repair = (
        Say(WRONG, reasoning={"reasoning_content": "Hm."}),
        Say(f"Sorry. {RIGHT}", reasoning={"reasoning_content": "A check found a fault."}),
    )
    result = against_plain("auto", draft, repair, RIGHT, plain=Say("56", reasoning={"reasoning_content": "So."}))
    assert result.texts[0].strategy == [("Thinking", "Hm."), ("Reply", "7 * 8 = 54.\n\nSorry. 7 * 8 = 56.")]
    assert "a repair is shown after" in result.err
    result = create("--all-attempts", out="whole")
    assert result.texts[0].strategy[-1].text.startswith("7 * 8 = 54.")
    assert "a trace of several attempts" in result.err


def test_an_answer_that_a_program_computed_is_left_out(against_plain):
    program = "```python\nanswer = 7 * 8\n```"
    result = against_plain("auto", lambda body: program if "python" in str(body).lower() else WRONG)
    assert (result.code, "1 pair with an answer that a program computed" in result.err) == (2, True)


def test_words_that_are_not_the_models_are_left_out_or_warned_of(create):
    def reply(number, strategy):
        changes = [{"status": "abstained"}, {"text": "By vote: 4"}, {}][number] if strategy == "brown" else {}
        return made.answer(made.call(strategy[1:], finish="length")).model_copy(update=changes)

    result = create("--baseline", "cot", size=3, answers=reply)
    assert sorted(texts.strategy for texts in result.texts) == [[("Reply", "By vote: 4")], [("Reply", "rown")]]
    assert "1 pair with an abstention" in result.err
    assert "In 1 of 2 pairs a reply has lines that its strategy wrote" in result.err


def test_a_question_comes_with_its_options_and_the_answer_under_review():
    assert question_sections(item(1, "Which?", "B", kind="choice", options=("x", "y")), "A", reference=True) == [
        ("Question", "Which?\n\nA. x\nB. y"),
        ("Earlier answer, to be reviewed", "A"),
        ("Reference answer", "B. y"),
    ]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--strategy", "brwn"), "brown"),
        (("--baseline", "brown"), "its own baseline"),
        (("--task", "other"), "no task 'other'"),
        (("--pairs", 0), "--pairs must be"),
        (("--overlap", 20), "--overlap must be"),
        (("--oversample", "nan"), "--oversample must be"),
    ],
)
def test_wrong_flags_are_refused_and_leave_nothing(create, tmp_path, flags, said):
    result = create(*flags)
    assert (result.code, (tmp_path / "study").exists()) == (2, False)
    assert said in result.err


def test_a_study_is_never_overwritten(create):
    create()
    result = create()
    assert result.code == 2
    assert "left alone" in result.err


def test_a_folder_that_cannot_be_made_is_named(create, tmp_path):
    (tmp_path / "file").touch()
    result = create(out="file/study")
    assert result.code == 2
    assert "Choose another --out" in result.err
