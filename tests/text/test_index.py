import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from think2.text.index import SourceIndex


@pytest.mark.parametrize(
    ("source", "value", "words"),
    [
        ("Total: $1,250.50 due", 1250.5, "1,250.50"),
        ("Summe: 1.250,50 €", 1250.5, "1.250,50"),
        ("Total : 1 250,50 €", "1250.50", "1 250,50"),
        ("Widget 2 150.00", 150, "2 150.00"),
        ("₹12,34,567", 1234567, "12,34,567"),
        ("raised $2.5 million", 2_500_000, "2.5 million"),
        ("a 40k salary", 40000, "40k"),
        ("within Thirty-five days", 35, "Thirty-five"),
        ("two hundred and six bones", 206, "two hundred and six"),
        ("VAT at 19%", 0.19, "19%"),
        ("add 1 1/2 cups", 1.5, "1 1/2"),
        ("it was -5 outside", -5, "5"),
        ("Discount -10.00", 10, "10.00"),
        ("退货期限为三十天", 30, "三十"),
        ("价格是3.5万元", 35000, "3.5万"),
        ("１２０円です", 120, "１２０"),
        ("المبلغ ٤٥٠", 450, "٤٥٠"),
        ("due on March 5th, 2024.", "2024-03-05", "March 5th, 2024"),
        ("fällig am 5. März 2024", "2024-03-05", "5. März 2024"),
        ("el 5 de marzo de 2024", "March 5, 2024", "5 de marzo de 2024"),
        ("on 05/03/2024", "2024-03-05", "05/03/2024"),
        ("2024年3月5日に", "2024-03-05", "2024年3月5日"),
        ("fly on May 20", "2024-05-20", "May 20"),
        ("from May 20-24, 2024", "2024-05-24", "May 20-24, 2024"),
        ("at 3:30 pm on 1 June 2025", "2025-06-01T15:30:00Z", "1 June 2025"),
        ("at 3pm", "15:00", "3pm"),
        ("Billed to ACME  Corp.", "Acme Corp", "ACME  Corp"),
        ("José Müller", "jose muller", "José Müller"),
        ("我想去北京市玩", "北京", "北京"),
        ("서울에서 출발", "서울", "서울"),
        ("मैं दिल्ली में हूँ", "दिल्ली", "दिल्ली"),
        ('{"user_id": "mia_li_3668"}', "mia_li_3668", "mia_li_3668"),
        ("call (555) 123-4567", "5551234567", "555) 123-4567"),
        ("order AB 1234", "AB1234", "AB 1234"),
        ("in €", "€", "€"),
    ],
)
def test_a_value_is_found_in_any_spelling(source, value, words):
    assert SourceIndex(["Other text.", source]).find(value) == words


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("Total: 1,250.50", 250),
        ("Total: 1,250.50", "1250"),
        ("Total: 123.45", "12345"),
        ("Total: 12345", "123.45"),
        ("raised 2.5 million", 2.5),
        ("5-7 days", -7),
        ("it was 5 outside", "-5"),
        ("room 7", "007"),
        ("March 5, 2023", "2024-03-05"),
        ("March 2024", "2024-03-05"),
        ("1 June 2025 at 4pm", "2025-06-01T15:30:00"),
        ("3 am", "15:00"),
        ("a party", "art"),
        ("ticket AB1234X", "AB1234"),
        ("ticket AB12345", "AB1234"),
        ("one", True),
        ("text", ""),
        ("nan", float("nan")),
        ("text", "Other text text"),
    ],
)
def test_a_value_that_only_looks_alike_is_not(source, value):
    assert SourceIndex(["Other text.", source]).find(value) is None


PIECES = st.sampled_from([*"0123456789.,/:- \n%½万三十月٤ſİ²", "May", "pm", "two", "million", "k"])
TEXT = st.lists(PIECES | st.characters(), max_size=30).map("".join)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(TEXT, TEXT | st.integers() | st.floats())
def test_what_is_found_stands_in_the_source(source, value):
    index = SourceIndex([source])
    for found in (index.find(value), index.find(source)):
        assert found is None or (found and found in source)
