import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from think2.text.sentences import MAX_SENTENCE_CHARS, sentence_spans

WRAPPED = "The warranty that comes with every new bicycle does not\ncover water damage."


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Roe paid $3.50 for it.", " ", "Was it enough?"],
        ["1. Open the lid.", "\n", "2. Press start."],
        ["**1.** Open the lid.", " ", "Then wait."],
        ["Prices", "\r\n\r\n", "- tea", "\n", "- milk"],
        ["退货期限为三十天。", "", "运费免费。"],
        ["It is 😀 fine.", " ", "Zoë said so."],
        ["1.\nOpen the lid.", "\n", "2.\nPress start."],
        [WRAPPED],
    ],
)
def test_sentences_and_lines(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences[::2]


PIECES = st.sampled_from([*' .?!\n\r"()。…\ud800😀İ', "1. ", "Dr. ", "It ends. ", "[1]", "word " * 70, "x" * 400])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(PIECES | st.characters(), max_size=40).map("".join))
def test_spans_are_short_in_order_and_lose_only_white_space(text):
    last = 0
    for start, end in sentence_spans(text):
        assert last <= start < end <= start + MAX_SENTENCE_CHARS
        assert not text[last:start].strip()
        assert text[start:end] == text[start:end].strip()
        last = end
    assert not text[last:].strip()


@pytest.mark.parametrize("piece", ["a. ", "1. ", '("', ".", " ", "\n", "It ends. "])
def test_a_long_text_is_read_quickly(piece):
    start = time.process_time()
    sentence_spans(piece * (100_000 // len(piece)))
    assert time.process_time() - start < 2
