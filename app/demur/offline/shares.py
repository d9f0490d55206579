"""A count of a total, with its 95% interval."""

from dataclasses import dataclass

from scipy.stats import binomtest


@dataclass(frozen=True)
class Share:
    count: int
    total: int

    def __str__(self) -> str:
        if not self.total:
            return "–"
        low, high = binomtest(self.count, self.total).proportion_ci(method="wilson")
        return f"{self.count:,} of {self.total:,}, {self.count / self.total:.0%} ({low:.0%} to {high:.0%})"
