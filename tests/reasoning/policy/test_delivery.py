"""Under `delivery="reply"` the caller gets a reply, and it is the first one unless the evidence is against that."""

import itertools
import random

import pytest

from tests.reasoning.policy.test_rule import FAILED, HIGH, LOW, MEDIUM, PASSED, SLIP, SUPPORTED, SUSPECTED, attempt
from think2.reasoning.policy import Rung, Stop, Try, builtin_policy, conclude, decide
from think2.reasoning.policy.rule import attempt_limit

DRAFT = Rung(name="draft", model="small", prompt="plain")
PROGRAM = Rung(name="program", model="small", prompt="program", thinking=False)
DELIBERATE = Rung(name="deliberate", model="small", prompt="brown", thinking=True)
LARGE = Rung(name="large", model="large", prompt="plain", cost=4)
LADDERS = [
    (DRAFT,),
    (DRAFT, DELIBERATE),
    (DRAFT, PROGRAM, DELIBERATE),
    (DRAFT, PROGRAM, DELIBERATE, LARGE),
    (DRAFT.model_copy(update={"thinking": False}), PROGRAM, DELIBERATE.model_copy(update={"prompt": "plain"})),
    tuple(rung.model_copy(update={"max_attempts": 1}) for rung in (DRAFT, PROGRAM, DELIBERATE)),
]
POLICY = builtin_policy((DRAFT, PROGRAM, DELIBERATE))
SKIPPED = {"rules": {"verdict": "skipped"}}

each_effort = pytest.mark.parametrize("effort", [0, LOW, MEDIUM, HIGH, 1])


def program(answer, **evidence):
    return attempt(answer, "program", witness=True, **evidence)


def working(answer, **evidence):
    return attempt(answer, "deliberate", witness=True, **evidence)


def rewrite(answer, **evidence):
    return attempt(answer, repairs=0, saw_witness=True, **evidence)


def verdict(attempts, policy=POLICY):
    stop = conclude(policy, attempts, "reply")
    return stop.best, stop.status


def is_rewrite(decision):
    return isinstance(decision, Try) and decision.outvoted_by is not None


OUTVOTED = [attempt("17"), program("18"), working("18")]


@each_effort
def test_the_first_attempt_is_a_reply_even_after_a_witness(effort):
    for attempts in ([], [program("18")], [attempt("18", witness=True), program("18")]):
        step = decide(POLICY, attempts, effort, "reply")
        assert (step.rung, step.repairs) == ("draft", None)


@pytest.mark.parametrize("other", [program("18"), working("18"), attempt("18", monitors=SUPPORTED)])
def test_a_reply_that_is_confirmed_is_the_one_delivered(other):
    assert verdict([attempt("18"), other]) == (0, "checked")


@each_effort
@pytest.mark.parametrize(
    "others",
    [
        [attempt("18")],
        [working("18")],
        [attempt("18"), attempt("19"), working("20")],
        [attempt("17"), attempt("18"), attempt("18")],
        [attempt("18", monitors=SLIP), working("18", monitors=SLIP), working("18", monitors=SLIP)],
    ],
)
def test_the_first_reply_stays_unless_it_is_clearly_outvoted(others, effort):
    attempts = [attempt("17"), *others]
    assert conclude(POLICY, attempts, "reply").best == 0
    assert not is_rewrite(decide(POLICY, attempts, effort, "reply"))


@each_effort
@pytest.mark.parametrize("fault", [SLIP, FAILED])
def test_a_confirmed_fault_is_repaired_and_the_repair_is_delivered(fault, effort):
    attempts = [attempt("17", monitors=fault)]
    step = decide(POLICY, attempts, effort, "reply")
    assert (step.rung, step.repairs, step.outvoted_by) == ("draft", 0, None)
    assert verdict([*attempts, attempt("18", repairs=0)]) == (1, "unchecked")


@pytest.mark.parametrize(
    "repair", [{"answer": None}, {"answer": "18", "monitors": SLIP}, {"answer": "18", "cut_off": True}]
)
def test_a_repair_that_is_no_sounder_leaves_the_first_reply(repair):
    assert verdict([attempt("17", monitors=SLIP), attempt(repairs=0, **repair)]) == (0, "doubtful")


def test_a_faulty_witness_is_not_repaired():
    assert decide(POLICY, [attempt("18"), working("17", monitors=SLIP)], HIGH, "reply").repairs is None


@each_effort
@pytest.mark.parametrize("form", ["value", "choice", "structured", "unique"])
def test_a_suspicion_is_a_doubt_and_causes_no_repair(form, effort):
    stop, attempts = run(lambda _: {"answer": "#0", "form": form, "monitors": SUSPECTED}, effort)
    assert (stop.best, stop.status) == (0, "doubtful")
    assert all(each.repairs is None for each in attempts)
    assert len(attempts) == 1 or form in ("value", "choice")


@each_effort
@pytest.mark.parametrize("other", [attempt("18"), working("18"), program("18")])
def test_one_other_attempt_does_not_replace_a_reply_that_is_only_suspected(other, effort):
    attempts = [attempt("17", monitors=SUSPECTED), other]
    assert verdict(attempts) == (0, "doubtful")
    assert not is_rewrite(decide(POLICY, attempts, effort, "reply"))


@each_effort
@pytest.mark.parametrize("vote", [1.4, 100])
def test_a_lone_program_never_replaces_the_reply_whatever_its_weight(vote, effort):
    habits = POLICY.habits | {"program": POLICY.habits["program"].model_copy(update={"vote": vote})}
    policy, attempts = POLICY.model_copy(update={"habits": habits}), [attempt("17"), program("18")]
    assert conclude(policy, attempts, "any").best == 1
    assert verdict(attempts, policy) == (0, "doubtful")
    assert not is_rewrite(decide(policy, attempts, effort, "reply"))


def test_a_reply_that_two_programs_contradict_is_doubted_however_often_it_is_repeated():
    assert verdict([*[attempt("17")] * 6, program("18"), program("18")]) == (0, "doubtful")


@pytest.mark.parametrize(
    ("others", "best"),
    [
        ([program("18"), attempt("18")], 2),
        ([attempt("18"), attempt("18")], 1),
        ([attempt("18", monitors=PASSED)], 1),
    ],
)
def test_another_reply_that_wins_is_delivered_with_no_rewrite(others, best):
    attempts = [attempt("17"), *others]
    stop = decide(POLICY, attempts, 0, "reply")
    assert (stop.best, stop.status) == (best, "checked")


def test_a_stronger_model_outvotes_one_reply_but_not_two():
    policy = builtin_policy((DRAFT, LARGE))
    assert verdict([attempt("17"), attempt("18", "large")], policy) == (1, "doubtful")
    assert verdict([attempt("17"), attempt("17"), attempt("18", "large")], policy)[0] == 0


@each_effort
def test_when_only_witnesses_win_one_repair_writes_the_reply(effort):
    def model(step):
        return {"answer": "17" if step.rung == "draft" and step.repairs is None else "18"}

    policy = builtin_policy(LADDERS[-1])
    step = decide(policy, OUTVOTED, effort, "reply")
    assert (step.rung, step.repairs, step.outvoted_by) == ("draft", 0, 2)
    stop, attempts = run(model, effort, policy, OUTVOTED)
    assert (len(attempts), stop.best, stop.status) == (4, 3, "checked")


def test_an_outvoted_reply_that_could_not_be_rewritten_is_delivered_in_doubt():
    stop = conclude(POLICY, OUTVOTED, "reply", cause="call_cap")
    assert (stop.best, stop.status, stop.stop_reason) == (0, "doubtful", "call_cap")


def test_a_rewrite_has_no_vote():
    without, rewritten = conclude(POLICY, OUTVOTED, "any"), conclude(POLICY, [*OUTVOTED, rewrite("18")], "reply")
    assert rewritten.agreement == without.agreement == (2, 3)
    assert rewritten.confidence == pytest.approx(without.confidence)
    assert conclude(POLICY, [*OUTVOTED, rewrite("17")], "reply").agreement == (1, 3)


@each_effort
@pytest.mark.parametrize(
    "failed", [rewrite("17"), rewrite("19"), rewrite(None), rewrite("18", monitors=SLIP), rewrite("18", cut_off=True)]
)
def test_a_rewrite_that_fails_is_not_tried_again_and_leaves_the_first_reply_in_doubt(failed, effort):
    stop = decide(POLICY, [*OUTVOTED, failed], effort, "reply")
    assert isinstance(stop, Stop)
    assert (stop.best, stop.status) == (0, "doubtful")


def run(model, effort, policy=POLICY, start=(), *, is_sent=False):
    """Give each attempt its role as the regulator does. Once a reply `is_sent`, further samples are only witnesses."""
    attempts, rungs = list(start), {rung.name: rung for rung in policy.ladder}
    while isinstance(step := decide(policy, attempts, effort, "reply"), Try):
        # Past the limit there is room for a program after a repair, and for the rewrite.
        assert len(attempts) < len(start) + attempt_limit(policy, effort, repairing=True) + 2
        is_further = is_sent and step.repairs is None and not all(each.witness for each in attempts)
        roles = {"witness": is_further or not rungs[step.rung].is_reply, "saw_witness": is_rewrite(step)}
        attempts.append(attempt(rung=step.rung, repairs=step.repairs, **roles, **model(step)))
    return step, attempts


def random_run(seed):
    rng = random.Random(seed)
    policy = builtin_policy(rng.choice(LADDERS))
    policy = policy.model_copy(update={"fitted": rng.random() < 0.3, "repair": rng.random() < 0.9})
    forms = rng.choice([["value"], ["value"], ["choice"], ["structured"], ["unique"], ["value", "unique"]])

    def model(_):
        found = (each for each in (SLIP, FAILED, PASSED, SUPPORTED, SUSPECTED, SKIPPED) if rng.random() < 0.1)
        answer = rng.choice(["1", "1", "2", "2", "3", None])
        return {
            "answer": answer,
            "form": rng.choice(forms),
            "cut_off": rng.random() < 0.1,
            "declined": answer is None and rng.random() < 0.5,
            "monitors": dict(itertools.chain.from_iterable(each.items() for each in found)),
        }

    start = [attempt(witness=True, **model(None))] if rng.random() < 0.2 else []
    effort = rng.choice([0, LOW, MEDIUM, MEDIUM, HIGH, rng.random()])
    return policy, *run(model, effort, policy, start, is_sent=rng.random() < 0.2)


def test_on_any_evidence_it_ends_and_never_delivers_a_witness():
    delivered = set()
    for seed in range(1500):
        policy, stop, attempts = random_run(seed)
        first = next(index for index, each in enumerate(attempts) if not each.witness)
        best = attempts[stop.best]
        delivered.add("rewrite" if best.saw_witness else "repair" if best.repairs is not None else stop.best == first)
        assert not best.witness, seed
        assert stop.status != "checked" or not best.faulty, seed
        assert stop.confidence is None or 0 <= stop.confidence <= 1, seed
        assert sum(each.saw_witness for each in attempts) <= 1, seed
        for repair in (each for each in attempts if each.repairs is not None):
            assert not attempts[repair.repairs].witness, seed
            assert repair.saw_witness or attempts[repair.repairs].faulty, seed
        for made in range(first + 1, len(attempts)):
            assert not attempts[conclude(policy, attempts[:made], "reply", cause="call_cap").best].witness, seed
    assert delivered == {True, False, "repair", "rewrite"}
