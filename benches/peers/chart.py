"""The rows' ratios as an SVG bar chart, on a logarithmic scale."""

import math
from collections.abc import Iterable
from html import escape

from .results import Row, figure

WIDTH, TOP, STEP = 980, 64, 20
LEFT, RIGHT = 520, 860
# The chart has its own background, since a page's theme need not be the system's.
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328 }
.page { fill: #ffffff } .grid { stroke: #d1d9e0 }
.ahead { fill: #2f81d6 } .behind { fill: #e0821f }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117 } .grid { stroke: #3d444d }
}
"""


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    place = f'x="{x:.1f}" y="{y + 4}" text-anchor="{anchor}"'
    return f"<text {place}>{escape(words)}</text>"


def line(kind: str, x: float, top: float, bottom: float) -> str:
    ends = f'x1="{x:.1f}" x2="{x:.1f}" y1="{top}" y2="{bottom}"'
    return f'<line class="{kind}" {ends}/>'


def bar(kind: str, start: float, end: float, y: float) -> str:
    span = f'x="{min(start, end):.1f}" width="{max(abs(end - start), 1):.1f}"'
    return f'<rect class="{kind}" {span} y="{y - 6}" height="12"/>'


def chart(all_rows: Iterable[Row]) -> str:
    rows = [(row, ratio) for row in all_rows if (ratio := row.ratio) and row.peer_name != "limit"]
    values = [0.5, 2, *(ratio for _, ratio in rows)]
    low, high = math.floor(math.log10(min(values))), math.ceil(math.log10(max(values)))
    height = TOP + STEP * len(rows) + 8

    def x(ratio: float) -> float:
        return LEFT + (math.log10(ratio) - low) / (high - low) * (RIGHT - LEFT)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img">',
        "<title>Cairn against its peers: the ratio of medians</title>",
        f"<style>{STYLE}</style>",
        f'<rect class="page" width="{WIDTH}" height="{height}" rx="6"/>',
        text(LEFT - 12, 18, "Ratio of medians, logarithmic scale", "end"),
        bar("behind", LEFT, LEFT + 12, 18),
        text(LEFT + 18, 18, "Cairn behind"),
        bar("ahead", LEFT + 120, LEFT + 132, 18),
        text(LEFT + 138, 18, "Cairn ahead"),
    ]
    for power in range(low, high + 1):
        label = f"{figure(10**power)}x" if power >= 0 else f"1/{figure(10**-power)}"
        parts.append(line("grid", x(10**power), TOP - 10, height - 12))
        parts.append(text(x(10**power), TOP - 20, label, "middle"))
    for number, (row, ratio) in enumerate(rows):
        y = TOP + STEP * number
        parts.append(text(LEFT - 12, y, f"{row.work} vs {row.peer_name}", "end"))
        parts.append(bar("ahead" if ratio >= 1 else "behind", x(1), x(ratio), y))
        parts.append(text(RIGHT + 14, y, row.show_ratio()))
    return "\n".join([*parts, "</svg>\n"])
