"""A bar for each contest, from 1 to its speed-up, and what all our figures share."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .contests import contests
from .samples import Samples

BLUE, ORANGE = "#0072b2", "#e69f00"


def save(figure: Figure, path: Path) -> None:
    """Equal figures give equal files, in which text stays text."""
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "hta"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None}, facecolor="white")


def draw_contests(s: Samples, path: Path) -> None:
    colours = {"threads": BLUE, "ranks": ORANGE}
    bars = [(c, ratio) for c in contests(s) if (ratio := c.speedup(s))]
    figure = Figure(figsize=(7.5, 0.8 + 0.22 * len(bars)), layout="constrained")
    axes = figure.add_subplot(xscale="log")
    for row, (contest, ratio) in enumerate(bars):
        ours, theirs = s.seconds(contest.ours), s.seconds(contest.theirs)
        low, high = min(theirs) / max(ours), max(theirs) / min(ours)
        axes.barh(row, ratio - 1, left=1, color=colours[contest.mode])
        axes.hlines(row, low, high, color="black", linewidth=1)
        axes.text(1.03 * max(high, 1), row, f"{ratio:.2f}", va="center", fontsize=8)
    axes.set_yticks(range(len(bars)), [f"{c.title}, beside {c.peer}" for c, _ in bars])
    axes.set_xticks([0.5, 1, 2, 4, 8, 16], ["0.5×", "1×", "2×", "4×", "8×", "16×"])
    axes.minorticks_off()
    axes.tick_params(labelsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.set_xlabel("Speed relative to the peer; lines span the best and worst pairs", fontsize=8)
    cores = s.first("machine")["cores"]
    key = [Patch(color=colour, label=f"{cores} {mode}") for mode, colour in colours.items()]
    axes.legend(handles=key, fontsize=8, loc="upper right")
    save(figure, path)
