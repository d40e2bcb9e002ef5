"""Rows of measurements, printed as a Markdown table."""

from dataclasses import dataclass

HEADER = "| Measure | Result | Target | |\n|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    measure: str
    result: str
    target: str = ""
    is_met: bool | None = None

    def __str__(self):
        verdict = {True: "met", False: "**missed**", None: ""}[self.is_met]
        return f"| {self.measure} | {self.result} | {self.target} | {verdict} |"


def at_most(measure, value, limit, unit, *, digits=0, detail=""):
    result = f"{value:.{digits}f}{unit}" + (f" ({detail})" if detail else "")
    return Row(measure, result, f"≤ {limit}{unit}", value <= limit)
