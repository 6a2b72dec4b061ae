import math
from itertools import combinations

import pytest

from tests.evaluation.report.made import answer, hostile_run, item, make_run, scores
from think2.evaluation.report import build_report, item_data, write_calibration_html, write_html

pytestmark = pytest.mark.needs("browser")

REPLY = "Planning: it costs $5 and $10.\nMonitoring: $\\frac{{1}}{{2}}$ mark-{}-{}.\nEvaluation: fine."


def page_of(*folders):
    path = folders[0].with_suffix(".html")
    write_html(build_report(folders), folders, path)
    return path


def listed(page, **filters):
    for name, value in filters.items():
        field = page.locator(f"#filters [name={name}]")
        field.fill(value) if name == "text" else field.select_option(label=value)
    return page.inner_text("#items:has(#list[aria-busy=false]) #count")


def boxes_of(page, selector):
    return page.locator(selector).evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def open_item(page, number=0):
    page.locator(".item > summary").nth(number).click()
    page.locator(".whole").first.wait_for()


@pytest.fixture(scope="module")
def sixty(tmp_path_factory):
    tasks = {
        "sums": {
            "standard": scores("+" * 20) + scores("-" * 30, value="1"),
            "cot": scores("+" * 40) + scores("-" * 10, value="1"),
        },
        "words": {"standard": scores("-" * 10, value="1"), "cot": scores("-" * 7, value="2") + scores("cce")},
    }
    folder = make_run(
        tmp_path_factory.mktemp("page") / "run", tasks, answers=lambda n, s: answer(s, REPLY.format(s, n))
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(item_data, "_CHUNK_CHARS", 10_000)
        return page_of(folder)


def test_items_come_in_pages_and_are_filtered(visit, sixty):
    page = visit(sixty)
    assert listed(page) == "1–25 of 60"
    page.click("#next")
    page.click("#next")
    assert (listed(page), page.locator(".item").count(), page.is_disabled("#next")) == ("51–60 of 60", 10, True)
    for filters, expected in [
        ({"task": "words"}, "of 10"),
        ({"outcome": "cut off"}, "of 2"),
        ({"arm": "cot", "outcome": "wrong"}, "of 17"),
        ({"show": "some right, some not"}, "of 20"),
        ({"show": "answers differ"}, "of 29"),
        ({"task": "sums", "show": "none right"}, "of 10"),
        ({"text": "NUMBER 7?"}, "of 2"),
        ({"text": "mark-cot-45."}, "of 1"),
        ({"arm": "standard", "text": "mark-cot"}, "No item matches."),
    ]:
        page.evaluate("document.forms.filters.reset()")
        assert listed(page, **filters).endswith(expected), filters


def test_traces_stand_side_by_side_with_every_part(visit, sixty):
    page = visit(sixty)
    listed(page, text="q45")
    open_item(page)
    left, right = page.locator(".trace").all()
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    right.locator("summary").first.click()
    right.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    right.locator("pre").first.wait_for()
    for part in ("mark-cot-45", "route note", "finding note", "revision note", "conclusion note", "thought note"):
        assert part in right.inner_text()
    assert right.locator(".planning .markup").inner_text() == "it costs $5 and $10."
    assert right.locator(".monitoring mfrac").count() == 1


def test_a_count_leads_to_its_items_and_the_address_keeps_them(visit, tmp_path):
    tasks = {"sums": {"standard": "--+-+", "cot": "++-++", "brown": "-----"}}
    page = visit(page_of(make_run(tmp_path / "run", tasks, answers=lambda n, s: answer(s, "4"))))
    page.locator("td[title=Fixed] a").first.click()
    page.get_by_text("1–3 of 3").wait_for()
    assert page.locator("#filters").bounding_box()["y"] < 800
    open_item(page, 2)
    page.click("nav a[href='#accuracy']")
    page.reload()
    page.wait_for_selector(".whole")
    assert (listed(page), page.inner_text(".item[open] .preview b")) == ("1–3 of 3", "sums · q3")
    assert page.locator(".trace:visible h4").all_inner_texts() == ["cot", "standard"]
    page.click("text=Link to this item")
    page.get_by_text("1–5 of 5").wait_for()
    assert page.inner_text(".item[open] .preview b") == "sums · q3"


def test_a_question_is_found_as_the_list_shows_it_and_hits_are_marked(visit, tmp_path):
    questions = ["Janet’s ducks  lay **16** eggs & $x - 1$ more", "Other"]
    folder = make_run(
        tmp_path / "run",
        {"sums": {"cot": "++"}},
        items=lambda n: item(n, questions[n]),
        answers=lambda n, s: answer(s, ["", "| a |\n|-|\n| Sum **is** 4 |\n\n$10. Price 5$"][n]),
    )
    page = visit(page_of(folder))
    for text in ("janet's ducks lay 16 eggs &", page.locator(".preview .markup").first.inner_text()):
        assert listed(page, text=text) == "1–1 of 1"
        assert "".join(page.locator(".hit").all_inner_texts()).startswith("Janet’s ducks lay 16 eggs &")
    assert listed(page, text="sum is 4") == "1–1 of 1"
    assert page.inner_text("summary .hit") == "Sum is 4"
    open_item(page)
    assert "".join(page.locator(".trace td .hit").all_inner_texts()) == "Sum is 4"
    assert "$10. Price 5$" in page.inner_text(".trace")


@pytest.fixture(scope="module")
def two_priced(tmp_path_factory):
    root, alike = tmp_path_factory.mktemp("page"), scores("+++-" * 5, cost=0.001, estimated=True)
    small = {"cot": alike, "vote": alike, "brown": alike, "auto": scores("++a-" * 4 + "++e ", cost=0.002)}
    return page_of(
        make_run(root / "a", {"sums": {"plain": scores("+" * 20, cost=0.01)}}, model="large"),
        make_run(root / "b", {"sums": small}, model="small", items=lambda n: item(n, "A question " * 15 * (n == 19))),
    )


def test_guesses_are_a_range_in_the_plot_and_in_a_comparison(visit, tmp_path):
    tasks = {"sums": {"plain": scores("+") + scores("-" * 9, graded_by="guess"), "auto": "+" * 10}}
    page = visit(page_of(make_run(tmp_path / "run", tasks)))
    assert "plain: 10.0 to 100.0%" in page.text_content("#summary svg")
    assert "10.0 to 100.0" in page.inner_text("#compare tbody")
    assert "fixed none, broken none, guessed 9, a gap of 0.0 to +90.0 points" in page.inner_text("#compare p")
    assert "corrected p" not in page.inner_text("#compare p")
    assert (listed(page, outcome="guessed"), page.locator(".chip.wrong").count()) == ("1–9 of 9", 0)


def test_any_two_are_compared_in_accuracy_and_money(visit, two_priced):
    page = visit(two_priced)
    assert "plain · large" in page.inner_text("#summary .lead")
    page.select_option("#compare [name=arm]", "plain · large")
    page.select_option("#compare [name=against]", "auto · small")
    rows = [row.split("\t") for row in page.locator("#compare tbody tr").all_inner_texts()]
    assert rows == [["plain · large", "100.0", "0.0", "100", "10"], ["auto · small", "55.6", "22.2", "100", "2"]]
    assert "+44.4 points (95% interval +14.4 to +65.6" in page.inner_text("#compare p")
    page.click("text=fixed 8")
    page.get_by_text("1–8 of 8").wait_for()


def test_compare_opens_on_the_winner_of_two_runs_and_confirms_it(visit, tmp_path):
    # The last strategy and the first cannot be told apart.
    small = make_run(tmp_path / "small", {"sums": {"plain": "-" * 12, "auto": "+" * 12}})
    large = make_run(tmp_path / "large", {"sums": {"plain": "++" + "-" * 10, "auto": "-" * 12}})
    page = visit(page_of(small, large))
    advice = page.inner_text("#summary .lead")
    assert "Use auto · small. It beats every other strategy, and the closest, plain · large," in advice
    assert "sums · within small only" in advice
    assert page.locator("#compare tbody th").all_inner_texts() == ["auto · small", "plain · large"]
    assert "corrected p 0.008). The difference is significant." in page.inner_text("#compare p")
    assert "corrected p = 0.008" in advice


def test_compare_on_all_tasks_gives_the_test_that_the_advice_used(visit, tmp_path):
    # x and y share only `a`, where the correction over that task's own pairs gives another p.
    tasks = {"x": {"a": "+" * 8, "b": "+" * 8}, "y": {"a": "--" * 3 + "++"}, "z": {"a": "++" * 4, "b": "-" * 8}}
    runs = [make_run(tmp_path / run, {t: {"cot": s} for t, s in each.items()}) for run, each in tasks.items()]
    page = visit(page_of(*runs))
    [pooled] = [each for each in build_report(runs).joint.overall.comparisons if each.candidate == "cot · y"]
    page.select_option("#compare [name=arm]", "cot · x")
    page.select_option("#compare [name=against]", "cot · y")
    assert f"corrected p {pooled.p_holm:.3f})" in page.inner_text("#compare p")


@pytest.mark.parametrize(("width", "height"), [(1366, 650), (390, 750)])
def test_the_first_screen_has_every_warning_and_the_plot_with_no_point_hidden(visit, two_priced, width, height):
    page = visit(two_priced, width, height)
    boxes = boxes_of(page, ".warning summary, #summary svg")
    assert [box["height"] > 0 for box in boxes] == [True] * 4
    assert max(box["y"] + box["height"] for box in boxes) < height
    assert "accuracy against cost" in page.inner_text("#summary figure")
    points = boxes_of(page, "#summary svg g:has(> title)")
    assert len(points) == 5
    assert all(math.dist((a["x"], a["y"]), (b["x"], b["y"])) > a["width"] * 0.85 for a, b in combinations(points, 2))


def test_a_phone_hides_no_column_and_shows_lines_of_each_question(visit, two_priced):
    page = visit(two_priced, 360)
    listed(page)
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every((e) => e.scrollWidth <= e.clientWidth)")
    assert page.locator(".preview .markup").last.bounding_box()["height"] > 55


def test_the_page_suits_a_phone_and_the_dark(visit, sixty):
    page = visit(sixty, width=340)
    open_item(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    label = page.locator(".plot text").first
    light = label.evaluate("node => getComputedStyle(node).fill")
    page.emulate_media(color_scheme="dark")
    dark = label.evaluate("node => getComputedStyle(node).fill")
    page.emulate_media(color_scheme="light")
    assert dark != light
    assert page.locator(".plot title").first.text_content().startswith("standard: 33.3%")


def test_two_runs_share_their_items(visit, tmp_path):
    runs = [
        make_run(tmp_path / name, {"sums": {"cot": "+", "brown": letter}}, answers=lambda n, s: answer(s, "4"))
        for name, letter in (("old", "-"), ("new", "+"))
    ]
    page = visit(page_of(*runs))
    open_item(page)
    page.get_by_label("brown · old", exact=True).uncheck()
    assert page.locator(".trace:visible h4").all_inner_texts() == ["cot · old", "cot · new", "brown · new"]


def test_hostile_text_stays_text(visit, tmp_path):
    page = visit(page_of(hostile_run(tmp_path / "run")), width=390)
    for number in range(4):
        open_item(page, number)
    page.locator(".trace").nth(7).wait_for()
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.get_by_text("reply, as written").nth(5).wait_for()
    assert page.evaluate("window.hit") is None
    assert page.locator("img, [onerror], [href^=javascript]").count() == 0
    text = page.locator("main").text_content()
    assert text.count('<img src=x onerror="window.hit=1">') > 100
    assert not set(text) & set("\x1b\x07\x00\x9b\u202e")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_the_policy_stops_an_injected_script(visit, tab, sixty, tmp_path):
    forged = tmp_path / "forged.html"
    forged.write_text(sixty.read_text("utf-8").replace("<main>", "<main><script>window.hit=1</script>"), "utf-8")
    assert visit(forged).evaluate("window.hit") is None
    assert "Content Security Policy" in tab.faults.pop()


def test_past_its_limits_the_page_says_what_it_left_out(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(item_data, "MAX_PACKED_BYTES", 1)
    folder = make_run(
        tmp_path / "run", {"sums": {"cot": "++"}}, answers=lambda n, s: answer(s, "ab " * 100_000), items=item
    )
    page = visit(page_of(folder))
    open_item(page)
    open_item(page, 1)
    page.get_by_text("100,000 characters left out").wait_for()
    page.get_by_text("reached its limit of size").wait_for()
    assert page.locator(".trace").count() == 1


@pytest.mark.parametrize(
    ("tasks", "said"), [({"sums": {"gather": "+"}}, "calibrate"), ({"sums": {"cot": " "}}, "unfinished")]
)
def test_a_run_without_results_has_a_page(visit, tmp_path, tasks, said):
    assert said in visit(page_of(make_run(tmp_path / "run", tasks))).locator(".warning").inner_text()


def test_a_missed_target_opens_the_page(missed, visit, tmp_path):
    write_calibration_html(missed, tmp_path / "page.html")
    first = visit(tmp_path / "page.html", width=360).locator(".card").first
    assert first.inner_text().startswith("The error target was missed")
    assert "More questions may not help." in first.inner_text()
    assert first.bounding_box()["y"] + first.bounding_box()["height"] < 640


def test_a_calibration_has_three_plots(calibration, visit, tmp_path):
    write_calibration_html(calibration, tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=360)
    assert page.locator("figure h3").all_inner_texts() == [
        "Accuracy against tokens",
        "Reliability",
        "Error against coverage",
    ]
    assert page.locator("svg").count() == 3
    assert page.locator("img, script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
