"""From a real run to a finished study. The browser's ratings are a script's, so they say nothing about the traces."""

import json

import pytest

from tests.study.browsing import DESKTOP, PHONE, by_keys, by_taps, consent, fits, heading, visit
from tests.study.made import command_serving

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.live
@pytest.mark.needs("browser")
def test_a_real_run_is_rated_in_a_browser_and_by_the_model(cli, chromium, tmp_path):
    run, study, model = tmp_path / "run", tmp_path / "study", ("-m", MODEL)
    answering = ("-s", "cot", "-s", "brown", "--limit", 2, "--max-tokens", 32, "--temperature", 0)
    assert cli("eval", "demo", "--out", run, *model, *answering).code == 0
    assert "2 pairs: brown against cot" in cli("study", "create", run, "--out", study, "--overlap", 1).out

    with command_serving(study) as (_, link):
        for viewport in (DESKTOP, PHONE):
            page = visit(chromium, link, viewport)
            consent(page)
            for number in (1, 2):
                heading(page, f"Pair {number} of 2")
                for _ in "ab":
                    if viewport is PHONE:
                        by_taps(page, error="yes", awareness="none", diagnosis="absent", fix="no")
                    else:
                        by_keys(page, "1332")
                assert fits(page)
                assert "smollm" not in page.content().lower()
                page.screenshot(path=tmp_path / f"pair-{number}-{viewport['width']}.png", full_page=True)
                by_keys(page, "123")
            heading(page, "Thank you")
            assert page.faults == []

    rated = cli("study", "rate", study, *model, "--limit", 1, "--max-tokens", 12)
    assert rated.code == 0, rated.err
    results = json.loads(cli("study", "report", study, "--json", "--html", tmp_path / "study.html").out)
    people, labelled = results["panels"]
    assert (results["ratings_missing"], people["raters"], people["ratings"]) == (0, 2, 4)
    assert people["wins"][0]["rate"]["value"] == 0.5  # both chose A, and saw opposite sides
    assert (labelled["source"], labelled["ratings"]) == ("model-labelled", 2)
    assert any(each["units"] for each in labelled["with_people"])
