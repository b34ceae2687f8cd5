"""How often the gold file and the gold functions are near the top."""

import re
from typing import NamedTuple

from bench.locate.cases import Case

DEPTHS = (1, 3, 5, 10)


class Outcome(NamedTuple):
    case: Case
    files: list[str]
    symbols: list[str]

    def has_file(self, depth):
        return self.case.gold_file in self.files[:depth]

    def has_functions(self, depth):
        # The gold names don't tell namesakes apart, such as a property's getter and its setter.
        found = {re.sub(r"#\d+", "", symbol) for symbol in self.symbols[:depth]}
        return found.issuperset(self.case.gold_functions)

    def ranks(self):
        """How deep one must read for the file, and for every function. None if too deep."""
        depths = range(1, max(DEPTHS) + 1)
        functions = filter(self.has_functions, depths) if self.case.gold_functions else iter([0])
        return next(filter(self.has_file, depths), None), next(functions, None)


def table(outcomes):
    """Markdown, with a row for each ranker. Functions count where the gold patch changes some."""
    heads = [*(f"File in top {depth}" for depth in DEPTHS), "All functions in top 10"]
    rows = [["Signals", *heads], ["---"] * (1 + len(heads))]
    for name, found in outcomes.items():
        marks = [[each.has_file(depth) for each in found] for depth in DEPTHS]
        marks.append([each.has_functions(10) for each in found if each.case.gold_functions])
        rows.append([name, *(f"{sum(m) / (len(m) or 1):.1%} ({sum(m)}/{len(m)})" for m in marks)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
