"""Turns the timings of compare.py into ratios, tables and a chart."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape

FOVEA, FOVEA_MIXED = "fovea", "fovea-mixed"
FLOAT32 = ("tuned", "plain", "compiled")
BF16 = ("tuned-bf16", "compiled-bf16")
RUNTIMES = ("openvino", "onnxruntime")
PEERS = (*FLOAT32, *BF16, *RUNTIMES)


@dataclass(frozen=True)
class Contest:
    """One side of Fovea against the fastest of some peers."""

    name: str
    ours: str
    peers: tuple[str, ...]
    colour: str


CONTESTS = (
    Contest("same precision", FOVEA, FLOAT32, "#0b6fa4"),
    Contest("mixed against any variant", FOVEA_MIXED, FLOAT32 + BF16, "#d9730d"),
    Contest("against the runtimes", FOVEA, RUNTIMES, "#3a8f5c"),
)


@dataclass
class Timing:
    step_ms: float
    peak_mb: float


@dataclass
class Comparison:
    """One workload's timings: for each side, one per round until it has dropped out."""

    workload: str
    timings: dict[str, list[Timing]] = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)
    """Why a side has no timing."""

    def step_ms(self, side: str) -> float:
        return statistics.median(timing.step_ms for timing in self.timings[side])

    def peak_mb(self, side: str) -> float:
        return statistics.median(timing.peak_mb for timing in self.timings[side])

    def fastest(self, sides: Iterable[str]) -> str | None:
        """Among those with the most rounds: times of different rounds do not compare."""
        timed = [side for side in sides if side in self.timings]
        return min(timed, key=lambda x: (-len(self.timings[x]), self.step_ms(x)), default=None)

    def peer(self, contest: Contest) -> str | None:
        return self.fastest(contest.peers) if contest.ours in self.timings else None

    def round_ratios(self, ours: str, peer: str) -> list[float]:
        rounds = zip(self.timings[peer], self.timings[ours], strict=False)
        return [theirs.step_ms / own.step_ms for theirs, own in rounds]

    def memory_share(self, ours: str, peer: str) -> float:
        """Against PyTorch, of its float32 peer, or of the tuned variant if that is leaner: a
        compiler's own memory must not flatter Fovea."""
        if peer in RUNTIMES:
            return self.peak_mb(ours) / self.peak_mb(peer)
        sides = {self.fastest(FLOAT32) or peer, "tuned"} & self.timings.keys()
        return self.peak_mb(ours) / min(map(self.peak_mb, sides))


def milliseconds(value: float) -> str:
    return f"{value:.{0 if value >= 100 else 2}f} ms"


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows)


def contests_held(comparisons: list[Comparison]) -> list[Contest]:
    return [contest for contest in CONTESTS if any(each.peer(contest) for each in comparisons)]


def contest_cells(comparison: Comparison, contest: Contest) -> list[str]:
    peer = comparison.peer(contest)
    if peer is None:
        notes = [comparison.notes[side] for side in contest.peers if side in comparison.notes]
        return ["", ", ".join(dict.fromkeys(notes)), "", ""]
    return [
        milliseconds(comparison.step_ms(contest.ours)),
        f"{milliseconds(comparison.step_ms(peer))}, {peer}",
        spread(comparison.round_ratios(contest.ours, peer)),
        f"{comparison.memory_share(contest.ours, peer):.2f}",
    ]


def contest_table(comparisons: list[Comparison]) -> str:
    rows = [["Workload"], *([each.workload] for each in comparisons)]
    for contest in contests_held(comparisons):
        rows[0] += [f"Fovea, {contest.name}", "Peer", "Speed-up", "Memory"]
        for row, each in zip(rows[1:], comparisons, strict=True):
            row += contest_cells(each, contest)
    return markdown(rows)


def side_table(comparisons: list[Comparison]) -> str:
    def figures(comparison: Comparison, side: str) -> str:
        if side not in comparison.timings:
            return comparison.notes.get(side, "")
        text = f"{milliseconds(comparison.step_ms(side))}, {comparison.peak_mb(side):.0f} MB"
        has_left = len(comparison.timings[side]) < len(comparison.timings[FOVEA])
        return f"{text}, one round" if has_left else text

    sides = [x for x in (FOVEA, FOVEA_MIXED, *PEERS) if any(figures(c, x) for c in comparisons)]
    rows = [[each.workload, *(figures(each, side) for side in sides)] for each in comparisons]
    return markdown([["Workload", *sides], *rows])


def svg_chart(comparisons: list[Comparison], title: str) -> str:
    """A bar for each speed-up, and a line at the peer's speed."""
    left, longest, pitch = 100, 480, 16
    contests = contests_held(comparisons)
    speed_ups = {
        (each.workload, contest): statistics.median(each.round_ratios(contest.ours, peer))
        for each in comparisons
        for contest in contests
        if (peer := each.peer(contest))
    }
    scale = longest / max([1, *speed_ups.values()])

    def bar(start: int, top: int, length: int, colour: str, label: str) -> list[str]:
        return [
            f'<rect x="{start}" y="{top}" width="{length}" height="14" fill="{colour}"/>',
            f'<text x="{start + length + 5}" y="{top + 11}">{label}</text>',
        ]

    parts = [f'<text x="10" y="20" font-weight="bold">{escape(title)}</text>']
    for place, contest in enumerate(contests):
        parts += bar(left + 180 * place, 32, 14, contest.colour, contest.name)
    top = first = 54
    for each in comparisons:
        top += pitch // 2
        parts.append(f'<text x="10" y="{top + 11}">{escape(each.workload)}</text>')
        for contest in contests:
            if speed := speed_ups.get((each.workload, contest)):
                parts += bar(left, top, round(speed * scale), contest.colour, f"{speed:.2f}")
            top += pitch
    even = left + round(scale)
    parts += [
        f'<line x1="{even}" y1="{first}" x2="{even}" y2="{top + 4}" stroke="black"/>',
        f'<text x="{even}" y="{top + 18}" text-anchor="middle">the peer</text>',
    ]
    size = f'width="{left + longest + 80}" height="{top + 28}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" '
    background = f'font-size="12"><rect {size} fill="white"/>'
    return "\n".join([opening + background, *parts, "</svg>\n"])
