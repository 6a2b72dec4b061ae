"""Questions that are themselves a calculation, computed exactly.

Ambiguous ones are not: `2 plus 3 times 4`, `100 + 10%`, `What is 9/11?`, GB to MB, months to days, currencies and
business days. A reply may round a result that has decimals, but not a whole number.
"""

from think2.answers.calculation.question import calculate
from think2.answers.calculation.result import Calculation

__all__ = ["Calculation", "calculate"]
