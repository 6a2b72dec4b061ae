import itertools
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from think2.errors import UsageError
from think2.reasoning.policy import EFFORTS, Evidence, Rung, Stop, Try, builtin_policy, conclude, decide, parse_effort

LOW, MEDIUM, HIGH = EFFORTS.values()
ONE_MODEL = (
    Rung(name="draft", model="small", prompt="cot", thinking=False),
    Rung(name="deliberate", model="small", prompt="brown", thinking=True),
)
POLICY = builtin_policy(ONE_MODEL)
SLIP = {"arithmetic": {"verdict": "doubts", "score": -1.5, "faults": 1}}
PASSED = {"tests": {"verdict": "proves"}}
FAILED = {"tests": {"verdict": "refutes", "faults": 1}}
SUPPORTED = {"claim": {"verdict": "supports", "score": 1}}
SUSPECTED = {"sources": {"verdict": "doubts", "score": -1.5}}


def with_large(cost):
    return builtin_policy((*ONE_MODEL, Rung(name="large", model="large", prompt="cot", cost=cost)))


def attempt(answer, rung="draft", **evidence):
    return Evidence(rung=rung, answer=answer, **{"tokens": 100, "spent": 150} | evidence)


def run(replies, effort=MEDIUM, policy=POLICY):
    """Drive the policy with replies: each an answer, or the evidence on one."""
    attempts, replies = [], iter(replies)
    while isinstance(decision := decide(policy, attempts, effort), Try):
        reply = next(replies)
        evidence = reply if isinstance(reply, dict) else {"answer": reply}
        attempts.append(attempt(rung=decision.rung, repairs=decision.repairs, **evidence))
    return decision, attempts


def test_beside_a_sound_rival_a_faulty_attempt_is_not_repaired():
    stop, attempts = run(["18", {"answer": "20", "monitors": SLIP}, "18"])
    assert (stop.best, stop.status, [each.repairs for each in attempts]) == (0, "checked", [None] * 3)


def test_a_repair_does_not_take_the_place_of_a_program():
    policy = builtin_policy((ONE_MODEL[0], Rung(name="program", model="small", prompt="program"), ONE_MODEL[1]))
    stop, attempts = run([{"answer": "20", "monitors": SLIP}, "21", "18", "22", "18"], LOW, policy)
    assert [each.rung for each in attempts] == ["draft", "draft", "program", "draft", "program"]
    assert stop.best == 2


@pytest.mark.parametrize("effort", [LOW, MEDIUM])
def test_one_witness_settles_an_answer(effort):
    stop, attempts = run(["18", "18"], effort)
    assert [each.rung for each in attempts] == ["draft", "draft"]
    assert (stop.best, stop.status, stop.stop_reason) == (0, "checked", "agreement")
    assert stop.reason == "2 of 2 attempts agree on 18."


def test_a_majority_replaces_the_draft():
    stop, attempts = run(itertools.chain(["17"], itertools.repeat("18")))
    assert (stop.best, stop.status) == (1, "checked")
    assert stop.reason == f"{len(attempts) - 1} of {len(attempts)} attempts agree on 18."


def test_no_effort_is_one_draft_with_no_confidence():
    stop, attempts = run(["18"], effort=0)
    assert (len(attempts), stop.status, stop.confidence) == (1, "unchecked", None)


def test_no_effort_still_repairs_once():
    stop, attempts = run(itertools.repeat({"answer": "17", "monitors": SLIP}), effort=0)
    assert [each.repairs for each in attempts] == [None, 0]
    assert (stop.best, stop.status) == (0, "doubtful")


@pytest.mark.parametrize("fault", [SLIP, FAILED])
def test_a_fault_gets_one_repair_before_further_samples(fault):
    _, attempts = run(itertools.repeat({"answer": "17", "monitors": fault}))
    assert [each.repairs for each in attempts[:4]] == [None, 0, None, 2]


def test_a_clean_repair_replaces_its_attempt_but_is_no_witness():
    for repair in (attempt("18", repairs=0), attempt("17", repairs=0, monitors={"arithmetic": {"verdict": "passes"}})):
        attempts = [attempt("17", monitors=SLIP), repair]
        stop = conclude(POLICY, attempts)
        assert (stop.best, stop.status) == (1, "unchecked")
        assert decide(POLICY, attempts, MEDIUM).repairs is None


@pytest.mark.parametrize(
    "repair", [{"answer": None}, {"answer": "3", "monitors": SLIP}, {"answer": "3", "cut_off": True}]
)
def test_a_repair_that_is_no_sounder_changes_nothing(repair):
    assert conclude(POLICY, [attempt("17", monitors=SLIP), attempt(repairs=0, **repair)]).best == 0


@pytest.mark.parametrize("effort", [0, LOW, MEDIUM, HIGH, 1])
def test_passing_the_tests_stops_at_once(effort):
    stop, attempts = run([{"answer": "#a", "monitors": FAILED}, {"answer": "#b", "monitors": PASSED}], effort)
    assert (len(attempts), stop.best, stop.status, stop.stop_reason) == (2, 1, "checked", "checks_passed")


def test_no_number_of_failing_votes_beats_a_pass():
    attempts = [attempt("#a", monitors=FAILED)] * 30 + [attempt("#b", monitors=PASSED | SLIP, cut_off=True)]
    assert conclude(POLICY, attempts).best == 30


def test_supported_claims_are_a_witness():
    stop, attempts = run([{"answer": "#prose", "monitors": SUPPORTED}])
    assert (len(attempts), stop.status, stop.stop_reason) == (1, "checked", "supported")


def test_ties_go_to_the_earlier_attempt_whatever_the_lengths():
    stop = conclude(POLICY, [attempt("1", tokens=900), attempt("2", tokens=9)])
    assert (stop.best, stop.status, stop.stop_reason) == (0, "doubtful", "interrupted")


def test_thinking_outweighs_one_draft_without_it_but_not_two():
    assert conclude(POLICY, [attempt("1"), attempt("2", "deliberate")]).best == 1
    assert conclude(POLICY, [attempt("1"), attempt("1"), attempt("2", "deliberate")]).best == 0


def test_a_whole_reply_beats_one_that_was_cut_off():
    assert conclude(POLICY, [attempt("1", cut_off=True), attempt("2")]).best == 1


@pytest.mark.parametrize(("effort", "limit"), [(LOW, 4), (MEDIUM, 8), (HIGH, 40)])
@pytest.mark.parametrize("hopeless", [str, lambda _: None, lambda n: {"answer": f"#{n}", "monitors": FAILED}])
def test_it_gives_up_on_a_hopeless_model(effort, limit, hopeless):
    stop, attempts = run(map(hopeless, itertools.count()), effort)
    assert (len(attempts), stop.status, stop.stop_reason) == (limit, "doubtful", "effort_limit")
    with_thinking = (index for index, each in enumerate(attempts) if each.answer and each.rung == "deliberate")
    assert stop.best == next(with_thinking, 0)


def test_a_rung_is_not_used_past_its_limit():
    policy = builtin_policy([rung.model_copy(update={"max_attempts": 2}) for rung in ONE_MODEL])
    stop, attempts = run(map(str, itertools.count()), HIGH, policy)
    assert (len(attempts), stop.stop_reason) == (4, "ladder_exhausted")


@pytest.mark.parametrize("cost", [1, 10, 1000])
@pytest.mark.parametrize("effort", [LOW, MEDIUM, HIGH, 1])
def test_it_climbs_to_another_model_only_on_disagreement(cost, effort):
    _, attempts = run(itertools.repeat("18"), effort, with_large(cost))
    assert "large" not in {each.rung for each in attempts}
    stop, attempts = run(itertools.chain(["16", "17"], itertools.repeat("18")), effort, with_large(cost))
    assert (attempts[3].rung, attempts[stop.best].answer, stop.status) == ("large", "18", "checked")


def test_the_stronger_model_wins_a_three_way_split():
    assert conclude(with_large(10), [attempt("1"), attempt("2", "deliberate"), attempt("3", "large")]).best == 2


@pytest.mark.parametrize("key", ["#3", "x" * 500, "a\x1b[2Jb"])
def test_keys_that_are_not_short_answers_are_not_quoted(key):
    assert conclude(POLICY, [attempt(key)] * 2).reason == "2 of 2 attempts agree."


def test_it_abstains_below_the_threshold_even_when_interrupted():
    policy = POLICY.model_copy(update={"abstain_below": 0.7})
    assert not conclude(policy, [attempt("1")] * 3).abstain
    for attempts in ([], [attempt(None)], [attempt("1"), attempt("2")]):
        stop = conclude(policy, attempts)
        assert (stop.abstain, stop.status) == (True, "abstained")


@pytest.mark.parametrize(
    ("summary", "monitors"),
    [
        ({"slips": 1}, SLIP),
        ({"verified": True}, PASSED),
        ({"verified": False}, FAILED),
        ({"claims": 1.0}, SUPPORTED),
        ({"slips": 0, "verified": None, "claims": None}, {}),
    ],
)
def test_the_summary_fields_of_stored_runs_are_read_as_monitors(summary, monitors):
    assert attempt("1", **summary) == attempt("1", monitors=monitors)


def test_attempts_that_do_not_fit_the_policy_are_refused():
    with pytest.raises(UsageError, match="not on this policy's ladder"):
        decide(POLICY, [attempt("1", "other")], MEDIUM)
    with pytest.raises(UsageError, match="does not come before"):
        decide(POLICY, [attempt("1", repairs=0)], MEDIUM)
    for ladder in ([], ONE_MODEL * 2):
        with pytest.raises(UsageError, match="name of its own"):
            builtin_policy(ladder)


REPLIES = st.fixed_dictionaries(
    {"answer": st.sampled_from(["1", "2", "#3", None])},
    optional={
        "tokens": st.integers(0, 10**6),
        "cut_off": st.booleans(),
        "monitors": st.lists(st.sampled_from([SLIP, PASSED, FAILED, SUPPORTED, SUSPECTED])).map(
            lambda found: {name: result for each in found for name, result in each.items()}
        ),
        "logprob": st.floats(),
    },
)


@given(st.lists(REPLIES, min_size=1, max_size=12), st.floats(0, 1), st.floats(0, 1))
def test_any_evidence_ends_in_a_sound_stop_and_more_effort_never_means_fewer_attempts(replies, one, other):
    policy = with_large(5)
    stop, attempts = run(itertools.cycle(replies), min(one, other), policy)
    assert isinstance(stop, Stop)
    assert stop.confidence is None or 0 <= stop.confidence <= 1
    assert all(attempts[each.repairs].repairs is None for each in attempts if each.repairs is not None)
    best = attempts[stop.best]
    assert (best.answer is None) == all(each.answer is None for each in attempts)
    proved = [each for each in attempts if each.answer and any(r.verdict == "proves" for r in each.monitors.values())]
    assert best in proved or not proved
    if stop.status == "checked":
        assert not best.faulty
    assert run(itertools.cycle(replies), max(one, other), policy)[1][: len(attempts)] == attempts


@pytest.mark.parametrize(("given_as", "effort"), [(" High ", HIGH), ("low", LOW), ("0.3", 0.3), (0, 0), (1.0, 1)])
def test_efforts_are_read(given_as, effort):
    assert parse_effort(given_as) == effort


@pytest.mark.parametrize("value", ["max", "", "nan", -0.1, 2, True, None, 10**400])
def test_other_efforts_are_refused(value):
    with pytest.raises(UsageError, match="low, medium, high"):
        parse_effort(value)


def test_the_policy_needs_no_numpy():
    code = "import sys, think2.reasoning.policy; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
