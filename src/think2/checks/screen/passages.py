"""Find the sentences of the sources that bear on a statement."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from heapq import nlargest
from itertools import chain, pairwise

from think2.checks.screen.recognising import is_instruction
from think2.text.index import SourceIndex
from think2.text.sentences import sentence_spans
from think2.text.words import STOP_WORDS, content_stems, language_of, stem

_PART_HEADING = re.compile(r"^(?:\[|\W{0,4}(?:passage|source|doc(?:ument)?) ?)(\d{1,3})[\]:]", re.I | re.M)
_MAX_SENTENCES_A_WORD = 200
"""A word in more sentences than this tells them apart too little to be worth the time."""


class Passages:
    """The sentences of the sources, each with the stems of its content words."""

    def __init__(self, index: SourceIndex) -> None:
        self.index = index
        self.spans = sentence_spans(index.text)
        cuts = [bisect_left(index.word_spans, (start, 0)) for start, _ in self.spans] + [len(index.words)]
        stem_of = {word: stem(word) for word in self.vocabulary - STOP_WORDS if word}
        self.stems = [[stem_of[word] for word in index.words[a:b] if word in stem_of] for a, b in pairwise(cuts)]
        self.sentences_with: dict[str, list[int]] = {}
        for number, stems in enumerate(self.stems):
            for each in set(stems):
                self.sentences_with.setdefault(each, []).append(number)

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(chain.from_iterable(self.stems)))

    @cached_property
    def vocabulary(self) -> set[str]:
        return set(self.index.words)

    @cached_property
    def beginnings(self) -> set[str]:
        """The first four and five letters of each word, so that `Egyptian` is known from `Egypt`."""
        return {word[:size] for word in self.vocabulary for size in (4, 5)}

    @cached_property
    def languages(self) -> set[str]:
        """Of the start, the middle and the end: instructions are often in English, whatever the documents are in."""
        words = self.index.words
        samples = (words[start : start + 100] for start in (0, len(words) // 2, max(0, len(words) - 100)))
        return {language for sample in samples if (language := language_of(sample))}

    @cached_property
    def is_prose(self) -> bool:
        """False for JSON, tables and a tool's bare result."""
        words = self.index.words
        marks = sum(map(self.index.text.count, ('":', "':", "|", "\t")))
        return len(words) > 8 * marks and len(words) > 2

    @cached_property
    def numbered_parts(self) -> dict[str, set[str]]:
        """The stems under each heading such as `[2]` or `Passage 2:`, or with none, those of each source."""
        pieces = _PART_HEADING.split(self.index.text)
        parts = zip(pieces[1::2], pieces[2::2], strict=True) if pieces[1:] else enumerate(pieces[0].split("\x1e"), 1)
        stems: dict[str, set[str]] = {}
        for number, text in parts:
            stems.setdefault(str(number), set()).update(content_stems(text))
        return stems

    def text(self, sentence: int) -> str:
        start, end = self.spans[sentence]
        return self.index.text[start:end]

    def sentence_at(self, position: int) -> int:
        return bisect_right(self.spans, position, key=lambda span: span[0]) - 1

    def closest(self, stems: Sequence[str], count: int) -> list[int]:
        """The sentences that hold most of these stems, rare ones counting more. The closest comes first."""
        scores: dict[int, float] = defaultdict(float)
        for each in dict.fromkeys(stems):
            if holders := self.sentences_with.get(each):
                weight = math.log(1 + len(self.spans) / len(holders))
                for sentence in holders[:_MAX_SENTENCES_A_WORD]:
                    scores[sentence] += weight
        return nlargest(count, scores, key=scores.__getitem__)

    def _preamble(self, queries: Sequence[str]) -> int:
        """Where "You are a support bot" and the like end. A small model quotes the first line, whatever it says."""
        wanted = {each for query in queries for each in content_stems(query)}
        for number, stems in enumerate(self.stems):
            if wanted.intersection(stems) or not is_instruction(self.text(number)):
                return self.spans[number][0]
        return 0

    def excerpt(self, queries: Sequence[str], max_chars: int, hits_each: int = 5) -> str:
        """The sources if they fit. Otherwise each query's best passages by BM25, in the sources' own order."""
        if len(self.index.text) <= max_chars or not self.sentences_with:
            return self.index.text[self._preamble(queries) : max_chars].replace("\x1e", "").strip()
        from rank_bm25 import BM25Plus

        search = BM25Plus(self.stems, delta=0)
        rankings = []
        for query in queries:
            scores = search.get_scores([each for each in set(content_stems(query)) if each in self.sentences_with])
            rankings.append([int(n) for n in (-scores).argsort(kind="stable")[:hits_each] if scores[n] > 0])
        hits = [ranking[rank] for rank in range(hits_each) for ranking in rankings if rank < len(ranking)]
        # A sentence often leans on its neighbours, for its subject or for an exception.
        best = hits[: len(queries)]
        wanted = [*best, *(n + side for side in (1, -1) for n in best), *hits, *(n + 1 for n in hits)] or range(20)
        chosen: set[int] = set()
        for sentence in dict.fromkeys(n for n in wanted if 0 <= n < len(self.spans)):
            if (size := len(self.text(sentence)) + len("\n[…]\n")) <= max_chars:
                chosen.add(sentence)
                max_chars -= size
        return "".join((" " if n - 1 in chosen else "\n[…]\n") + self.text(n) for n in sorted(chosen)).strip()
