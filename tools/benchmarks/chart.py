"""Draws how many times quicker each job is, as bars on a logarithmic scale."""

import math
from html import escape
from itertools import groupby

GOAL = 10
TICKS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000]
WIDTH, KIND_END, BARS_START, BARS_END, TOP, ROW, GAP = 820, 322, 330, 770, 58, 15, 9
MET, MISSED, INK, GRID = "#2b6cb0", "#dd6b20", "#1a202c", "#dde3ea"


def label(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def svg(ratios: dict[str, float]) -> str:
    """Each key is an input and a kind of job, with a colon between."""
    largest = max(2 * GOAL, *ratios.values())

    def place(ratio: float) -> float:
        return BARS_START + (BARS_END - BARS_START) * math.log(max(ratio, 1), largest)

    bars, figures, y = [], [], TOP
    for source, names in groupby(ratios, lambda name: name.partition(": ")[0]):
        figures.append(label(12, y + 10, source, 'font-weight="bold"'))
        for name in names:
            ratio = ratios[name]
            size, colour = f'width="{place(ratio) - BARS_START:.0f}" height="{ROW - 3}"', MET if ratio >= GOAL else MISSED
            bars.append(f'<rect x="{BARS_START}" y="{y}" {size} fill="{colour}"/>')
            figures.append(label(KIND_END, y + 10, name.partition(": ")[2], 'text-anchor="end"'))
            figures.append(label(WIDTH - 10, y + 10, f"{ratio:.1f}", 'text-anchor="end"'))
            y += ROW
        y += GAP

    def line(ratio: float, colour: str) -> str:
        return f'<path d="M{place(ratio):.0f} {TOP - 6}V{y - 4}" stroke="{colour}"/>'

    ticks = [tick for tick in TICKS if tick <= largest]
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 6}"'
        f' font-family="sans-serif" font-size="11" fill="{INK}">',
        '<rect width="100%" height="100%" fill="white"/>',
        label(12, 24, "Times quicker than the quickest peer (logarithmic)", 'font-size="15" font-weight="bold"'),
        *(line(tick, GRID) + label(place(tick), TOP - 11, f"{tick}×", 'text-anchor="middle"') for tick in ticks),
        *bars,
        line(GOAL, INK),
        *figures,
        "</svg>\n",
    ])
