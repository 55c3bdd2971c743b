"""Turns the timings of compare.py into ratios, a table and a chart."""

import statistics
from dataclasses import dataclass, field
from html import escape

FOVEA = "fovea"
PEERS = ["tuned", "plain", "compiled"]


@dataclass
class Timing:
    step_ms: float
    peak_mb: float


@dataclass
class Comparison:
    """One workload's timings: for Fovea and each variant of PyTorch, one per round."""

    workload: str
    timings: dict[str, list[Timing]] = field(default_factory=dict)

    def step_ms(self, side: str) -> float:
        return statistics.median(timing.step_ms for timing in self.timings[side])

    def peak_mb(self, side: str) -> float:
        return statistics.median(timing.peak_mb for timing in self.timings[side])

    def peer(self) -> str:
        """The fastest variant of PyTorch."""
        return min((side for side in self.timings if side != FOVEA), key=self.step_ms)

    def round_ratios(self, side: str) -> list[float]:
        rounds = zip(self.timings[side], self.timings[FOVEA], strict=True)
        return [theirs.step_ms / ours.step_ms for theirs, ours in rounds]

    def speed_up(self) -> float:
        return statistics.median(self.round_ratios(self.peer()))

    def memory_share(self) -> float:
        """Of the tuned variant, or of the peer if that is leaner: a compiler's own memory must
        not flatter Fovea."""
        sides = {self.peer(), "tuned"} & self.timings.keys()
        return self.peak_mb(FOVEA) / min(map(self.peak_mb, sides))


def milliseconds(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 2}f} ms"


def table_row(comparison: Comparison) -> list[str]:
    def figures(side: str) -> str:
        if side not in comparison.timings:
            return "not run"
        return f"{milliseconds(comparison.step_ms(side))}, {comparison.peak_mb(side):.0f} MB"

    ratios = comparison.round_ratios(comparison.peer())
    return [
        comparison.workload,
        *map(figures, [FOVEA, *PEERS]),
        comparison.peer(),
        f"{comparison.speed_up():.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
        f"{comparison.memory_share():.2f}",
    ]


def markdown_table(comparisons: list[Comparison]) -> str:
    header = ["Workload", "Fovea", "Tuned", "Plain", "Compiled", "Peer", "Speed-up", "Memory"]
    rows = [header, *map(table_row, comparisons)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def svg_chart(comparisons: list[Comparison], title: str) -> str:
    """A bar for each side, as long as its speed relative to the peer."""
    left, longest, pitch = 190, 400, 18
    scale = longest / max(1, *(comparison.speed_up() for comparison in comparisons))
    parts = [f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>']
    top = 26
    for comparison in comparisons:
        top += pitch // 2
        parts.append(f'<text x="10" y="{top + 12}">{escape(comparison.workload)}</text>')
        for side in (side for side in [FOVEA, *PEERS] if side in comparison.timings):
            if side == FOVEA:
                label, colour, speed = "Fovea", "#0b6fa4", comparison.speed_up()
            else:
                label, colour = f"PyTorch, {side}", "#a8adb3"
                speed = comparison.step_ms(comparison.peer()) / comparison.step_ms(side)
            length = round(speed * scale)
            parts += [
                f'<text x="{left - 6}" y="{top + 12}" text-anchor="end">{label}</text>',
                f'<rect x="{left}" y="{top}" width="{length}" height="15" fill="{colour}"/>',
                f'<text x="{left + length + 5}" y="{top + 12}">{speed:.2f}</text>',
            ]
            top += pitch
    size = f'width="{left + longest + 50}" height="{top + 10}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
    background = f'font-size="12"><rect {size} fill="white"/>'
    return "\n".join([opening + background, *parts, "</svg>\n"])
