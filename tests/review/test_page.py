"""The review page and the saved page, in a browser."""

import json

import pytest

from tests.recordings import make_recording
from think2.evaluation.report.log_page import write_log_html
from think2.evaluation.report.log_report import LogReport
from think2.evaluation.runs.feedback import Feedback, give_feedback
from think2.evaluation.runs.store import reading
from think2.reasoning.records.steps import Finding

pytestmark = pytest.mark.needs("browser")

MARKUP = "<img src=x onerror=alert(1)></script><b>"
PHONE = {"width": 360, "height": 700}
FAULT = Finding(check="judge", passed=False, message="The sources contradict it.", span=(6, 8), quote="take 14 days")


@pytest.fixture
def page(chromium):
    page, errors = chromium.new_page(viewport={"width": 1280, "height": 720}), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))
    yield page
    page.close()
    assert not errors


def shows(page, question):
    page.locator("#open[aria-busy=false] .question").get_by_text(question, exact=True).wait_for()


def press(page, key, question):
    page.keyboard.press(key)
    shows(page, question)


def marks(run):
    with reading(run) as store:
        return {each.item.id: each.feedback for each in store.results() if each.feedback}


def ranked(count):
    return [{"id": f"r{n}", "confidence": n / 100} for n in range(count)]


def test_keys_mark_move_on_and_undo_and_new_rows_move_nothing(page, review, tmp_path):
    run = make_recording(tmp_path / "run", ranked(52))
    page.clock.install()
    page.goto(review(run))
    shows(page, "Question 0?")
    press(page, "r", "Question 1?")
    page.keyboard.press("n")
    page.keyboard.type("wr")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    page.keyboard.type("41")
    press(page, "Enter", "Question 2?")
    assert marks(run) == {"r0": Feedback(True), "r1": Feedback(False, "41", "wr")}
    press(page, "u", "Question 1?")
    assert (marks(run), page.input_value("#answer")) == ({"r0": Feedback(True)}, "41")

    page.locator(".row").nth(49).click()
    shows(page, "Question 49?")
    view = (
        "() => [...document.querySelectorAll('.row, #entry')].map((n) => [n.textContent, n.getBoundingClientRect().y])"
    )
    before = page.evaluate(view)
    make_recording(run, [{"status": "doubtful", "question": "Just in?"}])
    page.clock.fast_forward(3000)
    page.get_by_text("Show 1 new").wait_for()
    assert page.evaluate(view) == before
    press(page, "w", "Question 50?")
    page.click("#fresh")
    shows(page, "Just in?")

    page.route("**/feedback", lambda route: route.abort())
    page.keyboard.press("r")
    page.get_by_text("Not saved.").wait_for()
    shows(page, "Just in?")


def test_a_mark_never_erases_feedback_that_the_page_has_not_shown(page, review, tmp_path):
    run, theirs = make_recording(tmp_path / "run", ranked(2)), Feedback(False, "41", "From the app.")
    page.goto(review(run))
    shows(page, "Question 0?")
    give_feedback(run, "r0", theirs)
    page.keyboard.press("w")
    page.get_by_text("Someone else has just marked").wait_for()
    assert (marks(run), page.input_value("#answer")) == ({"r0": theirs}, "41")
    press(page, "r", "Question 1?")
    assert marks(run) == {"r0": Feedback(True, None, "From the app.")}
    press(page, "u", "Question 0?")
    assert marks(run) == {"r0": theirs}


def test_filters_and_search_narrow_the_list_but_never_the_random_sample(page, review, tmp_path):
    doubted = {"question": "Refund?", "status": "doubtful", "findings": [FAULT]}
    doubted["tool_calls"] = [{"function": {"name": "refund", "arguments": '{"amount":50}'}}]
    run = make_recording(tmp_path / "run", [*ranked(6), doubted])
    page.goto(review(run))
    shows(page, "Refund?")
    assert page.get_attribute("#answer", "placeholder") == 'Such as refund({"amount": 50})'
    page.fill("[name=search]", "r4")
    shows(page, "Question 4?")
    assert page.get_attribute("#answer", "placeholder") == "The right answer"
    press(page, "Escape", "Refund?")
    assert page.input_value("[name=search]") == ""
    page.select_option("[name=check]", "judge")
    shows(page, "Refund?")
    assert page.locator(".row").count() == 1
    page.click("#sample")
    page.get_by_text("7 answers, and no more.").wait_for()
    page.click("#wrong")
    page.get_by_text("1 marked").wait_for()
    assert list(marks(run).values()) == [Feedback(False, sampled=True)]
    second = page.locator(".row .prose").nth(1).inner_text()
    page.select_option("[name=order]", "trust")
    shows(page, "Refund?")
    page.click("#sample")
    shows(page, second)


def test_on_a_phone_a_quote_is_shown_in_a_late_long_source_and_text_stays_text(page, review, tmp_path):
    sources = [f"Page {n}. {MARKUP}" for n in range(14)] + ["🙂 Filler.\n" * 3000 + "Refunds take 14\ndays. The end."]
    row = {"id": MARKUP + "x" * 200, "question": MARKUP, "text": f"It is 90. {MARKUP}", "sources": sources}
    page.set_viewport_size(PHONE)
    page.goto(review(make_recording(tmp_path / "run", [row | {"status": "doubtful", "findings": [FAULT]}])))
    page.click(".row")
    assert page.inner_text(".reply mark") == "90"
    page.get_by_text("Show in Source 15").click()
    assert page.inner_text(".whole-text mark") == "take 14\ndays"
    is_on_top = (
        "(n) => { const [box] = n.getClientRects(); return document.elementFromPoint(box.x + 2, box.y + 2) === n }"
    )
    assert page.locator(".whole-text mark").evaluate(is_on_top)
    assert page.locator("main img, .prose b, .reply b").count() == 0
    assert page.evaluate("[document.documentElement, entry].every((n) => n.scrollWidth <= 360)")
    page.go_back()
    page.locator("#open").wait_for(state="hidden")


def test_the_saved_page_ranks_filters_and_searches_and_asks_nothing_of_the_network(page, cli, tmp_path):
    policy = "Returns are accepted within 30 days of delivery. Refunds go to the original payment method."
    rows = [
        {"question": "Boots?", "answer": f"{policy} {MARKUP}", "context": policy},
        {"question": "JSON?", "answer": {"days": 45}, "schema": {"properties": {"days": {"maximum": 30}}}},
        {"question": f"Context: {policy * 9}\nQuestion: How long?", "answer": policy.replace("30", "90")},
    ]
    (log := tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert cli("check", log, "--out", tmp_path / "run", "--max-calls", 0, "--html", tmp_path / "log.html").code == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "log.html").as_uri())
    assert page.locator(".row .prose").all_inner_texts()[-1] == "Boots?"
    for search, question, marked in (("days 45", "JSON?", "45"), ("LONG", "How long?", "90")):
        page.fill("[name=search]", search)
        page.get_by_text("1 answer, and no more.").wait_for()
        shows(page, question)
        assert (page.inner_text(".row .prose"), page.inner_text(".reply mark")) == (question, marked)
    page.fill("[name=search]", "")
    page.select_option("[name=status]", "unchecked")
    shows(page, "Boots?")
    assert MARKUP in page.inner_text(".reply")
    assert (page.locator("main img, #right").count(), len(requests)) == (0, 1)


def test_a_saved_page_of_300_answers_is_short_and_marks_only_real_quotes_in_a_late_source(page, tmp_path):
    headline, nearest = "The sources do not give 42.", "Page 1."
    old = Finding(
        passed=False, message=f'{headline} Their closest words are "{nearest}"', headline=headline, quote=nearest
    )
    sources = [f"Page {n}." for n in range(14)] + ["Filler.\n" * 1000 + "Refunds take 14 days."]
    doubted = {"question": "Refund?", "status": "doubtful", "findings": [FAULT, old], "sources": sources}
    write_log_html(LogReport(make_recording(tmp_path / "run", [{}] * 299 + [doubted])), tmp_path / "log.html")
    page.goto((tmp_path / "log.html").as_uri())
    shows(page, "Refund?")
    assert page.evaluate("document.documentElement.scrollHeight") < 2000
    page.get_by_text("Show in Source 15").click()
    assert page.locator(".whole-text mark, blockquote mark").all_inner_texts() == ["take 14 days"] * 2
    assert "closest words" not in page.inner_text("#entry")


def test_an_answer_that_only_a_profile_doubts_says_so(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    said = "Returns are accepted within 30 days of delivery."
    rows = (
        {"question": "How long?", "answer": said, "context": f"{said} Shop {n}.", "label": n % 2} for n in range(40)
    )
    (tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    check = ("check", "log.jsonl", "--out", "run", "--max-calls", 0)
    assert (cli(*check).code, cli("calibrate", "run", "--out", "profile.json").code) == (0, 0)
    cli(*check, "--profile", "profile.json", "--html", "log.html")
    page.goto((tmp_path / "log.html").as_uri())
    why = page.inner_text(".why.doubtful")
    assert ("No check found a fault." in why, "In calibration, such answers were right" in why) == (True, True)
