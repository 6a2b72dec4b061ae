import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from think2.answers import asame_answer, extract, grade, grade_value, math_process, same_answer
from think2.errors import Think2Error

TOWER = "9^{9^{9^{9^9}}}"


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("\\boxed{\\frac{1}{\\sqrt{2}}}", "\\frac{1}{\\sqrt{2}}"),
        ("\\boxed{\\{1, 2\\}}", "\\{1, 2\\}"),
        ("The final answer is $x^2 + 1$. I hope it is correct.", "x^2 + 1"),
        ("The final answer is 2\\pi.", "2\\pi"),
        ("The final answer is 5!", "5!"),
        ("The final answer is x**2 + 1.", "x**2 + 1"),
        ("The final answer is **3/4**.", "3/4"),
        ("The final answer is {2\\sqrt{3}}.", "2\\sqrt{3}"),
        ("The final answer is 12 apples.", "12"),
        ("The final answer is 2\\sqrt{3} units.", "2\\sqrt{3}"),
        ("The final answer is $1$ and $2$.", "1, 2"),
        ("The final answer is x = 1 or x = 2.", "x = 1 or x = 2"),
        ("The roots are \\boxed{1}, \\boxed{2}.", "1, 2"),
        ("**Final Answer**\n\\[\n\\pi r^2\n\\]", "\\pi r^2"),
        ("With $r = 2$, the area is $4\\pi$.", "4\\pi"),
        ("Adding up:\n$$a + b = 7$$", "a + b = 7"),
        ("\\frac{1}{2}", "\\frac{1}{2}"),
        ("The final answer is $1$ or $2$.", None),
        ("\\boxed{1} or \\boxed{2}", None),
        ("The final answer is \\boxed{...}", None),
        ("The final answer is <expression>.", None),
        ("Let $x$ be the width.", None),
        ("I cannot solve for $x$.", None),
    ],
)
def test_extract(reply, value):
    assert extract(reply, "math") == value


@pytest.mark.parametrize(
    ("value", "gold", "outcome"),
    [
        ("(x+1)^2", "x^2 + 2x + 1", "correct"),
        ("sqrt(8)", "$2\\sqrt{2}$", "correct"),
        ("x**10 * pi", "\\pi x^{10}", "correct"),
        ("x = 3", "3", "correct"),
        ("2, 1", "\\{1, 2\\}", "correct"),
        ("x = 1 or x = 2", "1, 2", "correct"),
        ("90^\\circ", "90", "correct"),
        ("\\text{Evelyn}", "Evelyn", "correct"),
        ("Ellipse", "ellipse", "correct"),
        ("2\\bigl(1 + x\\bigr)", "2 + 2x", "correct"),
        ("[1, 2)", "[1, 2]", "wrong"),
        ("(1, 2)", "(2, 1)", "wrong"),
        ("3.14", "\\pi", "wrong"),
        ("\\frac{", "1", "wrong"),
    ],
)
def test_equivalence(value, gold, outcome):
    assert grade_value(value, gold, "math") == outcome


def test_python_in_a_formula_is_not_run(tmp_path):
    target = tmp_path / "written"
    call = f"open({str(target)!r}, 'w')"
    assert {grade_value(value, "x", "math") for value in (call, f"\\text{{{call}}}")} == {"wrong"}
    assert not target.exists()


def test_tolerance():
    assert grade_value("3.14", "\\pi", "math", tolerance=0.01) == "correct"


def test_plain_numbers_need_no_worker(monkeypatch):
    monkeypatch.delattr("think2.answers.math.equivalent")
    assert same_answer("\\dfrac{1}{2}", "0.5", "math")
    assert same_answer("\\left( x+1 \\right)", "(x + 1)", "math")
    assert not same_answer("12", "13", "math")


def test_threads_get_their_own_verdicts():
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda n: grade(f"\\boxed{{\\sqrt{{{n * n}}}}}", n - n % 2, "math"), range(12)))
    assert outcomes == ["correct", "wrong"] * 6


def test_a_comparison_that_runs_too_long_is_a_timeout_and_the_next_is_decided(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(math_process, "WALL_SECONDS", 0.3)
        assert grade_value(TOWER, "2", "math") == "timeout"
    assert grade_value("y + y", "2y", "math") == "correct"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_no_comparison_waits_for_a_hard_one_and_cancelling_ends_the_work():
    import psutil

    hard = [asyncio.create_task(asame_answer(TOWER, str(n), "math")) for n in range(3, 10)]
    await asyncio.sleep(0)
    assert await asame_answer("w + w", "2w", "math")
    assert not any(task.done() for task in hard)
    for task in hard:
        task.cancel()
    worker = psutil.Process(math_process._worker._process.pid)
    async with asyncio.timeout(30):
        while any(child.status() == psutil.STATUS_RUNNING for child in worker.children()):
            await asyncio.sleep(0.05)
    # Had they run out of time instead, that verdict would be remembered.
    assert not [key for key in math_process._cache if TOWER in key and "2" not in key]


def test_a_worker_that_cannot_start_is_an_error_not_a_grade(monkeypatch, tmp_path):
    (tmp_path / "math_verify.py").write_text("raise ImportError('broken install')")
    monkeypatch.syspath_prepend(tmp_path)
    math_process.stop_worker()
    with pytest.raises(Think2Error, match="broken install"):
        grade_value("z + z", "2z", "math")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_worker_is_silent_and_ends_with_a_killed_parent():
    script = (
        "import os; from think2.answers import grade_value, math_process\n"
        "grade_value('\\\\frac{', 'x', 'math'); print(math_process._worker._process.pid, flush=True); os._exit(1)"
    )
    parent = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert parent.stderr == ""
    deadline = time.monotonic() + 30
    # A process that has ended has no executable, even before it is reaped.
    while os.path.exists(f"/proc/{int(parent.stdout)}/exe"):  # noqa: PTH110
        assert time.monotonic() < deadline
        time.sleep(0.05)
