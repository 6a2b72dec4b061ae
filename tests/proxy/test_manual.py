from tests.test_docs import ROOT, blocks


def test_the_manuals_example_prints_what_it_says(proxy, capsys):
    [code] = [code for language, _, code in blocks(ROOT / "docs/proxy.md") if language == "python"]
    exec(code.replace(":8020", f":{proxy.port}"), {})
    assert capsys.readouterr().out == "The final answer is 42. checked\n" * 2
