import io
import re
from dataclasses import replace

import pytest
from rich.console import Console

from tests.evaluation.fitting.worlds import DRAFT, gather
from tests.evaluation.report.made import make_run
from think2.evaluation.fitting import fit_profile
from think2.evaluation.report import print_calibration, write_calibration_html


def printed(calibration):
    console = Console(file=io.StringIO(), width=80, color_system=None)
    print_calibration(calibration, console)
    return console.file.getvalue()


def test_the_terminal_has_the_held_out_figures(calibration):
    text, held = printed(calibration), calibration.profile.held_out
    expected = [
        "On 75 of the 150 questions, which were kept out of the fit",
        "the chance that a right answer has more confidence than a wrong one",
        "the kinds of attempt that auto may make",
        f"{held.accuracy:.1%}",
        f"{held.ece:.3f}",
        "the target is 30%",
        "0.5 *",
    ]
    for part in [*expected, "Reliability", "Error against coverage", "did not pay"]:
        assert part in " ".join(text.split())
    assert text.replace("\n", "").isprintable()


def test_cross_validation_is_not_said_to_use_other_questions():
    text = printed(fit_profile(gather(24, {DRAFT: (0.7, 200)}, samples=2), [DRAFT], effort=0.5))
    assert "On all 24 questions, each scored by a fit that left it out" in text


def test_a_missed_target_ends_the_terminal_s_report_and_promises_nothing(missed):
    ending = " ".join(printed(missed).split()).partition("The error target was missed")[2]
    assert re.search(r"More questions may not help\. If new ones go as these did, about [\d,]+ in all", ending)


def test_an_unscored_profile_says_so(calibration, tmp_path):
    unscored = replace(calibration, figures=None, profile=calibration.profile.model_copy(update={"held_out": None}))
    write_calibration_html(unscored, tmp_path / "page.html")
    assert "not scored" in printed(unscored)
    assert "not scored" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("strategy", ["cot", "gather"])
def test_a_run_s_folder_is_refused_with_what_to_give_instead(cli, server, tmp_path, strategy):
    run = make_run(tmp_path / "run", {"sums": {strategy: "+-"}})
    result = cli("calibrate", run, "--out", tmp_path / "profile.json", *server.flags)
    said = " ".join(result.err.split())
    assert (result.code, server.requests, (tmp_path / "profile.json").exists()) == (2, [], False)
    assert "is a run of `eval` or `calibrate`" in said
    assert "Name the task or the file of its questions" in said
