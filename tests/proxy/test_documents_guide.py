from tests.test_docs import ROOT, blocks

INVENTED = "Refunds typically take 5-7 business days after the return is received by the company."
REPLIES = [
    "Express shipping costs $15.",
    '1. Document: "Standard shipping costs $5 and express shipping costs $15" supported',
    "Sale items cannot be returned.",
    '1. Document: "Sale items cannot be returned" supported',
    INVENTED,
    "1. absent",
    INVENTED,
    "1. absent",
]


def test_the_policy_bot_prints_what_the_guide_shows(server, proxy, capsys):
    server.script(*REPLIES)
    (_, _, code), (_, _, shown) = blocks(ROOT / "docs/guides/documents.md")
    exec(code.replace("8020", str(proxy.port)), names := {})
    names["client"].close()
    assert capsys.readouterr().out == shown
