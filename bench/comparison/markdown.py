"""Statistics, and their spelling in Markdown. Whatever was not measured is None."""

import math
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence

MISSING = "–"
Row = Sequence[str]


def median(values: Sequence[float]) -> float | None:
    return statistics.median(values) if values else None


def over(a: float | None, b: float | None) -> float | None:
    return a / b if a is not None and b else None


def speedup(ours: Sequence[float], theirs: Sequence[float]) -> float | None:
    """How many times as fast the first series of times is as the second."""
    return over(median(theirs), median(ours))


def fixed(value: float | None, places: int = 0) -> str:
    return MISSING if value is None else f"{value:z,.{places}f}".replace("-", "−")


def three_digits(value: float | None) -> int:
    return max(2 - math.floor(math.log10(abs(value))), 0) if value else 0


def figure(value: float | None) -> str:
    return fixed(value, three_digits(value))


def spread(values: Sequence[float], factor: float = 1) -> str:
    """The median, and the range if there are several."""
    values = [value * factor for value in values]
    places = three_digits(median(values))
    middle = fixed(median(values), places)
    if len(values) < 2:
        return middle
    return f"{middle} ({fixed(min(values), places)}–{fixed(max(values), places)})"


def versus(ours: Sequence[float], theirs: Sequence[float], factor: float = 1) -> list[str]:
    return [spread(ours, factor), spread(theirs, factor), fixed(speedup(ours, theirs), 2)]


def table(titles: Row, numbers: int, rows: Iterable[Row]) -> str:
    """Columns from `numbers` on are aligned to the right."""
    body = list(rows)
    if numbers < len(titles) and all(cell == MISSING for row in body for cell in row[numbers:]):
        return "Not measured."
    rule = ["---" if k < numbers else "--:" for k in range(len(titles))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, rule, *body])


def fill_in(text: str, parts: Mapping[str, str]) -> str:
    """Replaces each {{name}}."""
    return re.sub(r"\{\{(\w+)\}\}", lambda found: parts[found[1]], text)
