"""Writes the page of simulated scaling, and its figure."""

import math
from collections.abc import Iterator
from pathlib import Path

from comparison.chart import BLUE, ORANGE, save
from comparison.markdown import Row, fill_in, fixed, median, over, spread, table, versus
from comparison.samples import Samples
from matplotlib.figure import Figure

from .problems import ALONE, CHECKS, STRONG, WEAK, Case, Series
from .runner import RunError


def times(s: Samples, case: Case, side: str) -> list[float]:
    """In seconds for a step. NPB's follow from its rate and from the operations that we count."""
    ours = s.first(case.name(side.replace("peer", "hta")))
    return [
        (run.get("seconds") or ours["seconds"] * ours["mops"] / run["mops"]) / case.steps
        for run in s.all(case.name(side))
        if ours
    ]


def check_answers(s: Samples, series: Series) -> None:
    """Ours have one digest for each problem, and the peer has our answer to its seven digits."""
    digests: dict[str, str] = {}
    for case in series.cases:
        for run in s.all(case.name("hta")):
            if digests.setdefault(case.arguments, run["digest"]) != run["digest"]:
                raise RunError(f"{series.title} has other bits on {case.nodes} nodes")
            for answer in s.series(case.name("peer"), "answer"):
                if not math.isclose(answer, run["answer"], rel_tol=1e-6):
                    raise RunError(f"{series.title}: we get {run['answer']}, and the peer {answer}")


def contests(s: Samples, all_series: list[Series]) -> str:
    rows = (
        [series.title, str(case.nodes), *versus(times(s, case, "hta"), times(s, case, "peer"), 1e3)]
        for series in all_series
        for case in series.cases
    )
    return table(["Problem", "Nodes", "HTA, ms", "Peer, ms", "Speed-up"], 1, rows)


def alone(s: Samples) -> str:
    counts = [f"{case.nodes} nodes, ms" for case in ALONE[0].cases]
    rows = ([one.title, *(spread(times(s, c, "hta"), 1e3) for c in one.cases)] for one in ALONE)
    return table(["Problem", *counts], 1, rows)


def checks(s: Samples) -> Iterator[Row]:
    for title, case in CHECKS.items():
        for side, name in ("hta", "HTA"), ("peer", "Peer"):
            model, real = times(s, case, f"model {side}"), times(s, case, f"real {side}")
            if model and real:
                ratio = fixed(over(median(model), median(real)), 2)
                yield [title, name, spread(model, 1e3), spread(real, 1e3), ratio]


def draw(s: Samples, rows: dict[str, list[Series]], path: Path) -> None:
    width = max(map(len, rows.values()))
    figure = Figure(figsize=(max(2.2 * width, 5), 0.4 + 2.1 * len(rows)), layout="constrained")
    figure.suptitle("Simulated: a fat tree with 1.5 µs latency and 100 Gb/s links", fontsize=10)
    for row, (label, all_series) in enumerate(rows.items()):
        for column, series in enumerate(all_series):
            axes = figure.add_subplot(len(rows), width, row * width + column + 1)
            nodes = [case.nodes for case in series.cases]
            for side, name, colour in ("hta", "HTA", BLUE), ("peer", "Hand-written MPI", ORANGE):
                values = [1e3 * (median(times(s, case, side)) or math.nan) for case in series.cases]
                axes.loglog(nodes, values, "o-", color=colour, markersize=4, label=name)
            axes.set_title(series.title, fontsize=9)
            axes.set_xticks(nodes, map(str, nodes))
            axes.set_xticks([], minor=True)
            axes.set_xlabel("Nodes", fontsize=8)
            axes.set_ylabel("" if column else label, fontsize=8)
            axes.tick_params(which="both", labelsize=7)
            low, high = axes.get_ylim()
            axes.set_ylim(min(low, high / 4), high)
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(lambda y, _: f"{y:g}" if f"{y:e}"[0] in "25" else "")
    figure.axes[0].legend(fontsize=7)
    save(figure, path)


def write(s: Samples, pages: Path) -> None:
    for series in STRONG + WEAK + ALONE:
        check_answers(s, series)
    machine = s.first("machine")
    parts = {
        "strong": contests(s, STRONG),
        "weak": contests(s, WEAK),
        "alone": alone(s),
        "checks": table(["Problem", "Side", "Simulated, ms", "Real, ms", "Ratio"], 2, checks(s)),
        "latency": fixed(machine["latency"] * 1e6, 2),
        "bandwidth": fixed(machine["bandwidth"] / 1e9, 1),
        **{key: str(machine[key]) for key in ("processor", "commit", "simgrid", "jobs")},
    }
    text = Path(__file__).with_name("page.md").read_text(encoding="utf-8")
    (pages / "scaling.md").write_text(fill_in(text, parts), encoding="utf-8")
    rows = {"Strong: ms a step": STRONG, "Weak: ms a step": WEAK, "Strong, no peer: ms": ALONE}
    draw(s, rows, pages / "scaling.svg")
