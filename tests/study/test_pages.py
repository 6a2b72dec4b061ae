from functools import cache
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from tests.study import browsing, made
from tests.study.browsing import DESKTOP, PHONE, by_keys, by_taps, consent, fits, heading
from think2.study import assignments, briefing, ratings, store
from think2.study.records import Section, Texts

pytestmark = pytest.mark.needs("browser")

MARKUP = """<script>window.ran = 1</script><img src="/seen.png" onerror="window.ran = 1">

![x](/seen.png) [y](javascript:window.ran=1) costs $5 and $6, *really*, and 2*3*4.

1. **Halve** it: $\\frac{a_1}{2}$

| n | f |
|---|---|
| 1 | `x` |

```python
print("<b>", "very " * 200)  # and a line far too long for the screen of any phone
```
"""


@pytest.fixture(scope="module")
def tabs(chromium):
    """One tab for each kind of device, since a new one costs more than most of these tests."""
    return cache(lambda is_phone: browsing.visit(chromium, "about:blank", PHONE if is_phone else DESKTOP))


@pytest.fixture
def visit(tabs):
    used = []

    def go(link, viewport=DESKTOP):
        used.append(page := tabs(viewport is PHONE))
        page.faults[:] = page.asked[:] = []
        page.set_viewport_size(viewport)
        page.goto(link)
        return page

    yield go
    for page in used:
        page.unroute_all()
        for tab in page.context.pages[1:]:
            tab.close()
        page.evaluate("localStorage.clear()")  # a later server may get the same port


def stored(folder):
    with store.opened(folder) as study:
        return ratings.by_people(study), assignments.progress(study)


def test_by_keyboard_through_a_reload_and_a_restart(visit, tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(1), made.pair(2)])
    with made.served(folder) as (link, _):
        page = visit(link)
        page.wait_for_selector("form")
        for key in ("Tab", "Space", "Enter"):
            page.keyboard.press(key)
        heading(page, "Pair 1 of 2")
        assert ("beta 1" in page.inner_text("main"), "alpha" in page.inner_text("main")) == (True, False)
        by_keys(page, "1")  # four questions are open, so this does not go on
        heading(page, "Judge response A")
        by_keys(page, "1111")
        page.keyboard.type("23")
        page.reload()
        heading(page, "Judge response B")
        by_keys(page, "32")
        assert page.faults == []
    by_keys(page, "213")
    page.get_by_role("alert").get_by_text("cannot be reached").wait_for()
    with made.served(folder, urlsplit(link).port) as (_, researcher):
        page.keyboard.press("Enter")
        heading(page, "Pair 2 of 2")
        for keys in ("2332", "2332", "333"):
            by_keys(page, keys)
        heading(page, "Thank you")
        code = page.inner_text(".code")
        page.goto(researcher)
        assert code in page.inner_text("table")
    [first, _], _ = stored(folder)
    assert first.winners == {"trust": "strategy", "self_awareness": "baseline", "preference": "tie"}
    assert (first.alone["strategy"], first.alone["baseline"]["diagnosis"]) == (made.SOUND, "specific")


def test_on_a_phone_text_stays_text_and_withdrawal_deletes(visit, tmp_path):
    texts = Texts(*([Section("Reply", MARKUP + "x" * 300)] for _ in range(3)))
    folder = made.study(tmp_path / "study", [made.pair(1), made.pair(2)], texts=texts)
    with made.served(folder) as (link, _):
        page = visit(link, PHONE)
        consent(page)
        shown = page.locator(".response")
        assert "<script>window.ran = 1</script>" in shown.inner_text()
        assert "costs $5 and $6, really, and 2*3*4." in shown.inner_text()
        counts = [
            shown.locator(tag).count() for tag in ("li strong", "mfrac msub", "td code", "pre", "em", "img, a, script")
        ]
        assert counts == [1, 1, 1, 1, 1, 0]
        for _ in "ab":
            by_taps(page, error="no", awareness="none", diagnosis="absent", fix="no")
        assert fits(page)
        by_taps(page, trust="a", self_awareness="b", preference="tie")
        heading(page, "Pair 2 of 2")
        assert stored(folder)[1].ratings == 1
        page.get_by_role("button", name="Withdraw from").tap()
        page.get_by_role("button", name="Withdraw and delete").tap()
        heading(page, "You have withdrawn")
        assert (page.evaluate("[window.ran, localStorage.length]"), page.faults) == ([None, 0], [])
        assert all(url.startswith(link) for url in page.asked)
    assert stored(folder) == ([], (2, 0, 2, 2, 0, 0, []))


def test_a_withdrawal_during_a_save_is_carried_out(visit, tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(1), made.pair(2)])
    with made.served(folder) as (link, _):
        page, held = visit(link), []
        consent(page)
        page.route("**/ratings", lambda route: held.append(route))
        for keys in ("2332", "2332", "123"):
            by_keys(page, keys)
        page.get_by_role("button", name="Withdraw from").click()
        page.get_by_role("button", name="Withdraw and delete").click()
        held[0].continue_()
        heading(page, "You have withdrawn")
    assert stored(folder)[0] == []


def another_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def rate_one(page):
    for keys in ("2332", "2332", "333"):
        by_keys(page, keys)


def test_an_old_tab_cannot_delete_the_next_raters_ratings_nor_they_its_own(visit, tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(1), made.pair(2)], per_rater=1)
    with made.served(folder) as (link, _):
        old = visit(link)
        consent(old)
        rate_one(old)
        code, new = old.inner_text(".code"), another_tab(old)
        new.get_by_role("button", name="Sign out for the next").click()
        consent(new)
        rate_one(new)
        theirs = new.inner_text(".code")
        heading(old, "You are signed out")
        for given in ("", code):
            assert stored(folder)[1].ratings == 2
            old.get_by_role("button", name="Withdraw from").click()
            old.get_by_label("Your completion or withdrawal code").fill(given)
            old.get_by_role("button", name="Withdraw and delete").click()
            old.get_by_text("You have withdrawn" if given else "nothing was deleted").wait_for()
        new.reload()
        assert new.inner_text(".code") == theirs
    assert stored(folder)[1].raters == [(theirs, 1, True)]


def test_keys_work_after_back_and_one_who_signs_out_can_withdraw(visit, tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(1), made.pair(2)])
    (folder / briefing.FILE).write_text("[Write to us](mailto:study@example.org).")
    with made.served(folder) as (link, _):
        page = visit(link)
        assert page.get_by_role("link", name="Write to us").get_attribute("href") == "mailto:study@example.org"
        consent(page)
        by_keys(page, "2332")
        for keys in ("", "1"):
            page.get_by_role("button", name="Back").click()
            by_keys(page, keys)
            assert page.inner_text("form h2") == "Judge response B by itself"
        for keys in ("2332", "333"):
            by_keys(page, keys)
        heading(page, "Pair 2 of 2")
        [rating], progress = stored(folder)
        assert rating.alone["baseline"] == made.SOUND | {"error": "yes"}
        page.get_by_role("button", name="Not you?").click()
        code = page.inner_text(".code")
        assert code != progress.raters[0][0]
        page.get_by_role("button", name="Sign out", exact=True).click()
        page.get_by_label("I agree").wait_for()
        page.get_by_role("button", name="Withdraw from").click()
        page.get_by_label("withdrawal code").fill(code.lower())
        page.get_by_role("button", name="Withdraw and delete").click()
        heading(page, "You have withdrawn")
    assert stored(folder)[1].raters == []


def test_a_finished_rater_keeps_the_code_when_a_pair_comes_free(visit, tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(1), made.pair(2)])
    with made.served(folder) as (link, _):
        other = made.fetch(f"{link}/join", {"consent": True})[1]["token"]
        made.fetch(f"{link}/next", {}, other)
        consent(page := visit(link))
        rate_one(page)
        code = page.inner_text(".code")
        made.fetch(f"{link}/withdraw", {}, other)
        page.reload()
        assert page.inner_text(".code") == code
        page.get_by_role("button", name="Look for another").click()
        heading(page, "Pair 2 of 2")
        assert code in page.inner_text("header")


def test_answers_are_never_dropped_without_a_word(visit, tmp_path):
    folder = made.study(tmp_path / "study", [made.pair(n) for n in (1, 2, 3)])
    with made.served(folder) as (link, _):
        page = visit(link)
        consent(page)
        page.route("**/next", lambda route: route.abort(), times=1)
        rate_one(page)
        page.get_by_text("cannot be reached").wait_for()
        assert (page.inner_text("h1"), page.locator("form").count()) == ("Saved", 0)
        page.get_by_role("button", name="Continue").click()
        heading(page, "Pair 2 of 3")
        # The rating arrives, but the reply to it does not.
        page.route("**/ratings", lambda route: (route.fetch(), route.abort()), times=1)
        rate_one(page)
        page.get_by_text("cannot be reached").wait_for()
        page.click("input[name=trust][value=a]")
        page.click("button.primary")
        page.get_by_text("the changes were not saved").wait_for()


def test_a_click_in_an_older_tab_keeps_the_current_pairs_answers(visit, tmp_path):
    with made.served(made.study(tmp_path / "study", [made.pair(1), made.pair(2)])) as (link, _):
        page = visit(link)
        consent(page)
        older = page.context.new_page()
        # As a tab that the browser has frozen, it hears nothing of the others.
        older.add_init_script("addEventListener('storage', (event) => event.stopImmediatePropagation())")
        older.goto(link)
        heading(older, "Pair 1 of 2")
        rate_one(page)
        heading(page, "Pair 2 of 2")
        page.keyboard.type("11")
        older.click("input[name=error][value=no]")
        page.reload()
        heading(page, "Pair 2 of 2")
        assert page.locator("input:checked").count() == 2


@pytest.fixture
def long_traces(tmp_path):
    texts = Texts([Section("Question", "Why?")], *[[Section("Reply", "A line of working.\n\n" * 300)]] * 2)
    with made.served(made.study(tmp_path / "study", [made.pair(1)], texts=texts)) as (link, _):
        yield link


def test_on_a_laptop_the_questions_stay_in_sight_and_reading_keys_answer_nothing(visit, long_traces):
    page = visit(long_traces, {"width": 1366, "height": 650})
    consent(page)
    for first, rest in (("2", "332"), ("2", "332"), ("3", "33")):
        page.keyboard.type(first)
        for key in ("ArrowDown", "Space", "Space", "ArrowUp"):
            page.keyboard.press(key)
        assert (page.locator("input:checked").count(), page.evaluate("scrollY") > 1000) == (1, True)
        box = page.locator("form.rubric").bounding_box()
        assert 0 <= box["y"] < page.locator("button.primary").bounding_box()["y"] < 610
        by_keys(page, rest)
    heading(page, "Thank you")


def test_on_a_phone_the_questions_are_one_tap_away_and_so_is_the_text(visit, long_traces):
    page = visit(long_traces, PHONE)
    consent(page)
    page.evaluate("scrollTo(0, 3000)")
    page.get_by_role("button", name="Questions").tap()
    assert 0 <= page.locator("form.rubric").bounding_box()["y"] < 200
    page.get_by_role("button", name="↑ Text").tap()
    assert page.evaluate("scrollY") == 3000


def test_the_results_page_has_its_plots_and_fits_a_phone(visit, tmp_path, cli):
    folder = made.study(tmp_path / "study", [made.pair(n, baseline=("cot", "<i>$x$")[n % 2]) for n in range(1, 9)])
    made.rate_all(folder, lambda *_: {"baseline": made.SOUND | {"error": "yes", "fix": "yes"}})
    cli("study", "report", folder, "--html", tmp_path / "page.html")
    page = visit((tmp_path / "page.html").as_uri(), PHONE)
    assert page.locator("svg").first.locator("title").all_text_contents()[-1] == "cot: 100.0%, 4 of 4"
    assert (page.locator("svg").count(), page.locator("i").count()) == (2, 0)
    # Each value stands under its bar, clear of the intervals and of the other labels.
    plot = page.locator("svg").first
    boxes = "(all) => all.map((each) => each.getBoundingClientRect().toJSON())"
    floor = max(box["bottom"] for box in plot.locator("g:has(> title)").evaluate_all(boxes))
    values = [box for box in plot.locator("text", has_text="100").evaluate_all(boxes) if box["top"] >= floor]
    assert len(values) == 9
    assert all(a["right"] <= b["left"] for a, b in pairwise(sorted(values, key=lambda box: box["left"])))
    assert (fits(page), page.faults, len(page.asked)) == (True, [], 1)
