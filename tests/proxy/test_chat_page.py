"""The chat page, in Chromium. The tests share one tab and one proxy."""

import asyncio
import json
import re
import threading
from types import SimpleNamespace

import pytest

from tests.documents import SCAN, pdf
from tests.judges import by_words, judge, with_judge
from tests.proxy.conftest import Running
from tests.proxy.test_rules import NO_DATES, PROMISE, VAGUE, reading
from tests.scripted import Fail, Say, Scripted, arithmetic, wait_until
from think2.proxy.options import ProxyOptions
from think2.proxy.service import Service

pytestmark = pytest.mark.needs("browser")

POLICY = """# Returns

Keep the receipt. Items can be returned within **30 days** of delivery. Sale items are final.

| Service | Price |
|---|---|
| Wrapping | $2.00 |
| Shipping | $6.95 |
"""
WORKING = "Solve $x^2 = 4$ with **care**:\n\n```python\ndef root(n):\n    return n ** 0.5\n```\n\nAnd then "
FALSE_SUM = "There are 17 * 23 = 381 pens.\nThe final answer is 381."
PENS = "Ann has 17 boxes of 23 pens. How many pens is that?"
HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script> [go](javascript:alert(1))'


class Held:
    """A reply that waits after its last word until it is let go."""

    def __init__(self, text, **fields):
        vars(self).update(vars(Say(text, **fields)), go=threading.Event())

    @property
    def then(self):
        self.go.wait(60)
        return b""


@pytest.fixture(scope="module")
def shared(chromium):
    shared = SimpleNamespace(server=Scripted(), proxy=None, faults=[])
    context = chromium.new_context(permissions=["clipboard-read"], reduced_motion="reduce")
    context.on("weberror", lambda error: shared.faults.append(str(error.error)))
    context.on("console", lambda said: "Content Security" in said.text and shared.faults.append(said.text))
    context.on("dialog", lambda dialog: dialog.accept())
    shared.page = context.new_page()
    yield shared
    context.close()
    if shared.proxy:
        shared.proxy.stop()
        shared.proxy.join()
    shared.server.stop()


@pytest.fixture
def server(shared, monkeypatch):
    monkeypatch.setattr("think2.models.server.FIRST_BACKOFF", 0.001)
    shared.server.requests.clear()
    shared.server.script(arithmetic)
    return shared.server


@pytest.fixture
def tab(shared):
    yield shared.page
    assert not shared.faults


@pytest.fixture
def page(shared, server, tab):
    """An empty chat. The proxy starts here, where the developer's own settings are out of reach."""
    shared.proxy = shared.proxy or Running(ProxyOptions(client=server.settings | {"output_price": 2}, port=0))
    shared.proxy.app.service.client.setup.thinks_unless_told.clear()
    if tab.url != address(shared.proxy):
        tab.goto(address(shared.proxy))
    tab.locator("#new").dispatch_event("click")
    return tab


def address(proxy):
    return f"http://127.0.0.1:{proxy.port}/chat"


def send(page, question):
    page.locator("#question").fill(question)
    page.evaluate("composer.requestSubmit()")


def answer(page, number=0):
    card = page.locator("section.answer").nth(number)
    card.wait_for()
    return card


def attach(page, name, content):
    page.locator("#files").set_input_files({"name": name, "mimeType": "text/plain", "buffer": content})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def history(server):
    return [message["content"] for message in server.requests[-1]["messages"]]


def copied(page):
    press(page, "Copy")
    return page.evaluate("navigator.clipboard.readText()")


def sent_to_browser(proxy, question):
    return proxy.raw("/chat/ask", {"messages": [{"role": "user", "content": question}], "documents": []}).text


def test_a_conversation_survives_a_reload_and_a_second_tab(page, server):
    page.keyboard.type("What is 3 + 4?\n")
    assert "Checked" in answer(page).inner_text()
    assert "likely to be right, by a rough estimate" in answer(page).inner_text()
    assert f"{15 * len(server.requests)} tokens" in page.locator(".under").inner_text()
    assert "in the currency of your prices" in page.locator(".under").inner_text()
    first = copied(page)

    server.script(
        held := Held("You are welcome. "), Say("Hello there.", reasoning={"reasoning_content": "A greeting."})
    )
    page.get_by_label("Effort").select_option("low")
    with page.expect_request("**/chat/ask") as asked:
        send(page, "Thanks!")
    assert asked.value.post_data_json["effort"] == "low"
    page.locator(".working .draft", has_text="You are").wait_for()
    assert history(server) == ["What is 3 + 4?", first, "Thanks!"]
    with page.context.new_page() as second:
        second.goto(page.url)
        send(second, "Hello")
        page.locator(".answer", has_text="Hello there.").wait_for()
        held.go.set()
        second.locator(".answer", has_text="You are welcome.").wait_for()
    page.reload()
    assert page.locator(".question p").all_inner_texts() == ["What is 3 + 4?", "Thanks!", "Hello"]
    assert page.locator(".answer .badge").all_inner_texts() == ["Checked", "Unchecked", "Unchecked"]
    assert page.locator(".thinking").last.text_content() == "A greeting."
    assert page.evaluate("performance.getEntriesByType('resource').every(({name}) => name.startsWith(origin))")
    press(page, "New chat")
    assert page.locator("#welcome").is_visible()
    assert "Thanks" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_new_chat_in_another_tab_ends_the_answer_in_this_one(page, server):
    server.script(held := Held("You are "))
    send(page, "Thanks!")
    page.locator(".working .draft", has_text="You are").wait_for()
    with page.context.new_page() as second:
        second.goto(page.url)
        press(second, "New chat")
        page.locator("#stop").wait_for(state="hidden")
    held.go.set()
    assert "Thanks" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_file_that_is_attached_again_replaces_its_earlier_version(page):
    for text in ("Thirty days.", "Sixty days."):
        attach(page, "policy.txt", text.encode())
        page.wait_for_function("text => JSON.stringify(localStorage).includes(text)", arg=text)
    assert page.locator("#attached li").count() == 1
    assert "Thirty" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_conversation_stored_in_the_first_format_opens(page):
    finding = {"passed": False, "strength": "evidence", "message": "It is 7.", "span": [0, 1]}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "calls": 1, "seconds": 1, "cost": None}
    reply = {"text": "8", "html": '<div class="markup"><p><mark title="0">8</mark></p></div>', "findings": [finding]}
    reply |= {"status": "doubtful", "confidence": None, "usage": usage}
    turn = {"question": "3 + 4?", "documents": [{"name": "a.md", "text": "A"}], "steps": [], "answer": reply}
    page.evaluate(
        "([key, text]) => { localStorage[key] = text; dispatchEvent(new StorageEvent('storage', { key })) }",
        ["think2.chat", json.dumps({"version": 1, "turns": [turn]})],
    )
    assert "It is 7." in answer(page).inner_text()
    assert "a.md" in page.locator("#attached").inner_text()


def test_a_draft_is_drawn_as_markdown_and_a_stopped_one_stays_in_the_conversation(page, server):
    server.script(Say(WORKING + " ".join(map(str, range(5000))), pause=0.01), silent := Held(""), "Done.")
    page.locator("#question").fill("Show me.")
    page.locator("#send").dblclick()
    page.locator(".draft", has_text="And then").wait_for()
    assert page.locator(".working .draft :is(.formula, strong, pre)").count() == 3
    page.locator("#stop").click()
    assert "Stopped before" in answer(page).inner_text()
    assert answer(page).locator("pre").inner_text() == "def root(n):\n    return n ** 0.5"
    assert answer(page).locator(".formula").count() == 1
    assert (partial := copied(page)).startswith(WORKING.strip())
    wait_until(server.hung_up.is_set)

    send(page, "Write a poem.")
    wait_until(lambda: len(server.requests) == 2)
    page.keyboard.press("Escape")
    page.locator(".notice", has_text="Stopped before").wait_for()
    silent.go.set()
    send(page, "Make it shorter.")
    answer(page, 1)
    assert history(server) == ["Show me.", partial, "Write a poem.\n\nMake it shorter."]


def test_a_failure_loses_no_text_and_a_refused_question_is_not_sent_again(page, server):
    server.script(Fail(400, "too long"))
    send(page, "A huge paste.")
    page.locator(".turn .notice", has_text="too long").wait_for()
    server.script(Say("Once upon a **time** there ", finish=None), Fail(503, "out of memory"))
    send(page, "Tell a story.")
    assert "Once upon a time" in answer(page).inner_text()
    assert "out of memory" in answer(page).inner_text()

    server.script("The first story.", Fail(503, "out of memory"))
    press(page, "Retry")
    page.locator(".answer", has_text="The first story.").wait_for()
    press(page, "Retry")
    page.locator("#problem", has_text="The earlier reply is kept.").wait_for()
    server.script(held := Held("Another story. "))
    press(page, "Retry")
    page.locator(".working .draft", has_text="Another").wait_for()
    assert "The first story." in answer(page).inner_text()
    held.go.set()
    page.locator(".answer", has_text="Another story.").wait_for()
    assert (page.locator(".answer").count(), history(server)) == (1, ["Tell a story."])


def test_a_draft_stays_open_during_its_check_and_the_reader_keeps_their_place(page, server):
    server.script("A line.\n\n" * 60 + FALSE_SUM, held := Held("It is ", finish=None), Fail(503, f"See {server.url}"))
    send(page, PENS)
    page.locator(".working > ol > li").nth(1).wait_for()
    assert page.locator(".draft").first.is_visible()
    assert page.evaluate("scroller.scrollTop") > 1000
    place = page.evaluate("scroller.scrollTop = 900")
    held.go.set()
    assert "the model's server" in answer(page).inner_text().lower()
    assert page.evaluate("scroller.scrollTop") == place
    assert "127.0.0.1" not in page.evaluate("JSON.stringify(localStorage)")


def test_a_checked_sentence_shows_its_quote_or_calculation_until_its_document_is_removed(page, server):
    verdicts = {
        "30 days": "<q>returned within 30</q> <q>days of delivery</q> supported",
        "13.90": "<q>Shipping | $6.95</q> <calc>2 * 6.95</calc> derived",
    }
    reply = "Happy 😀 to help. You have **30 days** to return it. Shipping two parcels costs $13.90."
    server.script(with_judge(judge(by_words(verdicts)), reply))
    attach(page, "policy.md", POLICY.encode("utf-16"))
    page.locator("#attached [aria-busy=false]").wait_for()
    send(page, "How do I return two parcels?")
    assert "passed the fact check" in answer(page).inner_text()
    marks, note = answer(page).locator("mark[role=button]"), page.get_by_role("note")
    assert "".join(marks.all_inner_texts()) == "You have 30 days to return it.Shipping two parcels costs $13.90."
    marks.first.click()
    assert " ".join(note.inner_text().split()) == "policy.md Items can be returned within 30 days of delivery."
    marks.last.press("Enter")
    assert note.locator("th, td").all_inner_texts() == ["Service", "Price", "Shipping", "$6.95"]
    assert note.locator("code").inner_text() == "2 * 6.95 = 13.9"

    server.script("Goodbye.")
    send(page, "And sale items?")
    answer(page, 1)
    assert "Sale items are final" in json.dumps(server.requests[-1])
    assert "policy.md" in page.locator(".question").last.inner_text()
    press(page, "Remove policy.md")
    send(page, "Bye")
    answer(page, 2)
    assert "Sale items are final" not in json.dumps(server.requests[-1])


def test_a_doubted_statement_is_marked_and_shows_the_sources_words_on_a_phone(page, server):
    judging = judge(by_words({"60 days": "<q>within 30 days</q> contradicted"}))
    server.script(with_judge(judging, "Items can be returned within **60 days** of delivery."))
    laptop = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 700})
    attach(page, "policy.md", POLICY.encode())
    page.locator("#attached [aria-busy=false]").wait_for()
    send(page, "How long do I have to return an item?")
    assert "Doubtful" in answer(page).inner_text()
    assert "caught" not in page.locator(".steps > summary").inner_text()
    mark = answer(page).locator("mark[role=button]").first
    mark.press("Enter")
    assert answer(page).inner_text().count("within 30 days") == 1
    assert "**" not in answer(page).inner_text()
    assert answer(page).locator(".verdict").inner_text().count("60 days") == 1
    assert page.evaluate("[document.body, scroller].every(box => box.scrollWidth <= 360)")
    mark.click()
    assert not page.get_by_role("note").count()
    page.set_viewport_size(laptop)


def test_a_failed_step_stays_in_view_above_the_repaired_answer(page, server):
    server.script(FALSE_SUM, "17 * 23 = 391.\nThe final answer is 391.")
    send(page, PENS)
    assert "17 * 23 = 391" in answer(page).inner_text()
    assert "381" not in answer(page).inner_text()
    assert "1 faulty attempt caught" in page.locator(".steps > summary").inner_text()
    page.locator(".steps mark").first.click()
    assert "391" in page.get_by_role("note").inner_text()


def test_text_stays_text(page, server):
    judging = judge(lambda _: "<q>img src=x onerror</q> contradicted")
    server.script(with_judge(judging, Say(HOSTILE, reasoning={"reasoning_content": HOSTILE})))
    attach(page, "<img src=x>.txt", HOSTILE.encode())
    page.locator("#attached [aria-busy=false]").wait_for()
    send(page, f"Hello {HOSTILE}")
    answer(page).locator("mark").first.press("Enter")
    assert "<img src=x>.txt" in page.get_by_role("note").inner_text()
    assert "<script>" in answer(page).inner_text()
    assert not page.locator("main :is(img, script, a)").count()


@pytest.mark.parametrize(("replies", "shown"), [([PROMISE], NO_DATES["message"]), ([PROMISE, VAGUE], VAGUE)])
def test_a_draft_that_breaks_a_rule_never_reaches_the_browser(start, server, replies, shown):
    server.script(reading(*(Say(reply, reasoning={"reasoning_content": PROMISE}) for reply in replies)))
    sent = sent_to_browser(start({"rules": [NO_DATES]}), "When will it come?")
    assert shown in sent
    assert "Friday" not in sent


def test_the_key_is_asked_for_and_a_blocked_draft_is_withheld(start, server, tab):
    tab.goto(address(start(serve_key="secret", on_doubt="block", block_reply="Ask a person.")))
    tab.get_by_role("dialog").press("Escape")
    tab.get_by_label("Key", exact=True).fill("wrong")
    tab.keyboard.press("Enter")
    tab.get_by_text("That key was refused").wait_for()
    tab.get_by_label("Key", exact=True).fill("secret")
    tab.keyboard.press("Enter")
    tab.reload()
    tab.locator("#model.ready").wait_for()
    send(tab, "What is 3 + 4?")
    assert "Checked" in answer(tab).inner_text()
    assert "secret" not in tab.evaluate("JSON.stringify(localStorage)")
    server.script(Say(FALSE_SUM, reasoning={"reasoning_content": FALSE_SUM}))
    send(tab, PENS)
    assert answer(tab, 1).inner_text().split()[:4] == ["Ask", "a", "person.", "Withheld"]


def test_a_blocked_draft_never_reaches_the_browser(start, server):
    server.script(Say(FALSE_SUM, reasoning={"reasoning_content": FALSE_SUM}))
    sent = sent_to_browser(start(on_doubt="block"), PENS)
    assert "Sorry, I cannot" in sent
    assert not re.search(r"(?<![\w.])3[89]1\b|pens", sent)


def test_a_loading_model_a_refused_file_and_dead_servers_say_so(start, server, tab, monkeypatch):
    loaded, load = threading.Event(), Service.load

    async def load_slowly(service):
        await asyncio.to_thread(loaded.wait, 60)
        await load(service)

    monkeypatch.setattr(Service, "load", load_slowly)
    page, proxy = tab, start(max_body_mib=0.01)
    page.goto(address(proxy))
    page.get_by_text("The model is still loading").wait_for()
    attach(page, "big.txt", b"word " * 10_000)
    page.get_by_text("big.txt was not attached. It is over the limit").wait_for()
    attach(page, "photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0")
    page.get_by_text("photo.png was not attached. It is an image.").wait_for()
    assert not page.locator("#attached li").count()
    attach(page, "terms.pdf", pdf("Returns", SCAN))
    page.get_by_text("Not read from the source terms.pdf: page 2").wait_for()
    press(page, "Remove terms.pdf")

    server.script(Fail(503, "out of memory"))
    send(page, "Hello")
    loaded.set()
    page.locator(".turn .notice", has_text="out of memory").wait_for()
    proxy.stop()
    proxy.join()
    press(page, "Retry")
    page.locator(".turn .notice", has_text="connection to the server was lost").wait_for()
    page.locator("#health", has_text="The think2 server does not answer").wait_for()
