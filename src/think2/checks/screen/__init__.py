"""Count the words and figures of an answer that its sources lack. No model is called, and nothing is confirmed."""

from think2.checks.screen.report import MAX_ANSWER_CHARS, ScreenedSentence, Screening, screen

__all__ = ["MAX_ANSWER_CHARS", "ScreenedSentence", "Screening", "screen"]
