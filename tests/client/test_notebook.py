import think2


def test_an_answer_shows_its_verdict_and_findings_and_its_text_stays_text():
    answer = think2.check("How many pens?", "<script>x</script> She has 17 * 23 = 381 pens.", max_calls=0)
    html = answer._repr_html_()
    assert "Doubtful" in html
    assert "391" in html
    assert "381" in html.partition("<mark")[2].partition("</mark>")[0]
    assert "&lt;script&gt;" in html
    assert "<script" not in html


def test_the_whole_reply_is_shown_with_what_it_cost(server):
    server.script("Three and four\nmake seven.\nThe final answer is 7.")
    html = think2.ask("What is 3 + 4?", **server.settings)._repr_html_()
    for shown in ("Three and four", "The final answer is 7.", "Checked", "(uncalibrated)", "1 call"):
        assert shown in html
