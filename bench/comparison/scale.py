"""The tables of dry runs."""

from collections.abc import Callable, Iterator

from .markdown import Row, figure, fixed, over, spread, table
from .samples import Sample, Samples

Unit = Callable[[Sample], float]


def rows(samples: list[Sample], unit: Unit) -> Iterator[Row]:
    for ranks in sorted({sample["ranks"] for sample in samples}):
        runs = [sample for sample in samples if sample["ranks"] == ranks]
        run = runs[0]
        yield [
            fixed(ranks),
            run["problem"],
            fixed(run["tasks"]),
            fixed(run["messages"]),
            figure(run["bytes_sent"] / 1e6),
            fixed(over(run["bytes_sent"], run["volume"]), 2),
            *(figure(run[f"{part}_bytes"] / 1e6) for part in ("peak", "metadata", "heap")),
            spread([each["planning_seconds"] / unit(each) for each in runs]),
        ]


def tables(s: Samples) -> dict[str, str]:
    def dry_runs(name: str, problem: str, for_a_task: bool = False) -> str:
        def unit(run: Sample) -> float:
            return float(1e-6 * run["tasks"]) if for_a_task else 1e-3

        titles = ["P", problem, "Tasks", "Messages", "MB sent", "Times the volume", "Peak MB"]
        titles += ["Metadata MB", "Heap MB", "Planning, " + ("µs a task" if for_a_task else "ms")]
        return table(titles, 0, rows(s.all(f"scale/{name}"), unit))

    return {
        "scale_lu": dry_runs("lu", "N", for_a_task=True),
        "scale_heat": dry_runs("heat", "N", for_a_task=True),
        "scale_mg": dry_runs("mg", "Class"),
        "scale_mg_weak": dry_runs("mg_weak", "Class", for_a_task=True),
        "scale_cg": dry_runs("cg", "Class"),
        "scale_ft": dry_runs("ft", "Class"),
        "scale_lulesh": dry_runs("lulesh", "N", for_a_task=True),
        "scale_ccsd": dry_runs("ccsd", "Orbitals"),
    }
