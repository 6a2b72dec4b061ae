"""Find the steps of a text whose arithmetic is false."""

from .find import Slip, find_slips

__all__ = ["Slip", "find_slips"]
