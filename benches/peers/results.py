"""Samples, the rows that compare them, and the table of rows."""

import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

Unit = Literal["seconds", "bytes"]
SCALES: dict[Unit, list[tuple[float, str]]] = {
    "seconds": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "bytes": [(1 << 20, "MiB"), (1 << 10, "KiB")],
}


def require(holds: bool, claim: str) -> None:
    """Ends the run, since times for different work compare nothing."""
    if not holds:
        raise SystemExit(f"check failed: {claim}")


def interleave(
    rounds: int, sides: Mapping[str, Callable[[int], list[float]]]
) -> dict[str, list[float]]:
    """Gathers each side's samples. They take turns to go first, so that drift falls on all."""
    names = list(sides)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for number in range(rounds):
        first = number % len(names)
        for name in names[first:] + names[:first]:
            samples[name] += sides[name](number)
    return samples


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Summary:
    median: float
    low: float
    high: float
    samples: int

    @classmethod
    def of(cls, samples: list[float]) -> Self:
        if len(samples) == 1:
            return cls(samples[0], samples[0], samples[0], 1)
        low, median, high = statistics.quantiles(samples, n=4, method="inclusive")
        return cls(median, low, high, len(samples))

    def show(self, unit: Unit) -> str:
        fitting = (scale for scale in SCALES[unit] if self.median >= scale[0])
        size, name = next(fitting, SCALES[unit][-1])
        spread = f" ({figure(self.low / size)} to {figure(self.high / size)})"
        return f"{figure(self.median / size)} {name}{spread if self.samples > 1 else ''}"


@dataclass(frozen=True)
class Row:
    work: str
    unit: Unit
    cairn: Summary
    peer_name: str | None
    peer: Summary | None
    target: float | None
    """The least ratio that meets the target."""

    @classmethod
    def of(
        cls,
        work: str,
        samples: Mapping[str, list[float]],
        peer: str | None = None,
        target: float | None = None,
        unit: Unit = "seconds",
    ) -> Self:
        theirs = Summary.of(samples[peer]) if peer else None
        return cls(work, unit, Summary.of(samples["cairn"]), peer, theirs, target)

    @classmethod
    def load(cls, fields: dict[str, Any]) -> Self:
        sides = {side: fields[side] and Summary(**fields[side]) for side in ("cairn", "peer")}
        return cls(**{name: sides.get(name, fields[name]) for name in cls.__annotations__})

    @property
    def ratio(self) -> float | None:
        """The peer's median over Cairn's: above 1, Cairn is ahead."""
        return self.peer.median / self.cairn.median if self.peer else None

    @property
    def verdict(self) -> str:
        if self.ratio is None or self.target is None:
            return ""
        return "met" if self.ratio >= self.target else "missed"

    def show_ratio(self) -> str:
        if self.ratio is None:
            return ""
        ahead, behind = ("faster", "slower") if self.unit == "seconds" else ("smaller", "larger")
        if self.ratio >= 1:
            return f"{figure(self.ratio)}x {ahead}"
        return f"{figure(1 / self.ratio)}x {behind}"

    def show_target(self) -> str:
        if self.target is None:
            return ""
        if self.target == 1:
            return "no slower" if self.unit == "seconds" else "no larger"
        if self.target > 1:
            return f"{figure(self.target)}x {'faster' if self.unit == 'seconds' else 'smaller'}"
        return f"within {figure(1 / self.target)}x"

    def cells(self) -> list[str]:
        peer = f"{self.peer_name}: {self.peer.show(self.unit)}" if self.peer else ""
        cairn = self.cairn.show(self.unit)
        return [self.work, cairn, peer, self.show_ratio(), self.show_target(), self.verdict]


HEADINGS = ["Work", "Cairn", "Against", "Cairn is", "Target", "Result"]
WIDTHS = [54, 26, 46, 14, 11, 0]


def aligned(cells: list[str]) -> str:
    return " ".join(cell.ljust(width) for cell, width in zip(cells, WIDTHS, strict=True)).rstrip()


def markdown(rows: Iterable[Row]) -> str:
    """For readers of the manual, who have no use for targets and limits."""
    shown = (replace(row, peer=None) if row.peer_name == "limit" else row for row in rows)
    lines = [HEADINGS, ["---"] * len(HEADINGS), *(row.cells() for row in shown)]
    return "\n".join(f"| {' | '.join(cells[: HEADINGS.index('Target')])} |" for cells in lines)
