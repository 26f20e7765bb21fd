"""The tables of what the runtime, barriers, traces and defences against faults cost."""

from collections.abc import Iterator

from .markdown import Row, figure, fixed, median, over, speedup, spread, table
from .samples import Samples

STEPS = {
    **{f"jacobi/hta/{n}": f"Jacobi, {n} × {n}" for n in (32, 128, 512)},
    "round_trip/hta/1": "A tile's round trip, 8 bytes",
    "round_trip/hta/16384": "A tile's round trip, 128 KiB",
    "halo/hta/1": "A stencil with halos of 8 bytes",
    "halo/hta/4096": "A stencil with halos of 32 KiB",
    "reduction/hta": "A sum and its `get`",
}


def microseconds(s: Samples, name: str) -> str:
    return spread(s.seconds(f"runtime/{name}"), 1e6)


def tasks(s: Samples) -> Iterator[Row]:
    kinds = {"task": "A near-empty task", "smallest_task": "The smallest efficient task"}
    for name, title in kinds.items():
        for graph in "LU", "stencil":
            sides = (f"{name}/{graph.lower()}/{side}" for side in ("hta", "openmp", "starpu"))
            yield [f"{title}, {graph} graph", *(microseconds(s, side) for side in sides)]


def steps(s: Samples) -> Iterator[Row]:
    for name, title in STEPS.items():
        sides = name, name.replace("hta", "mpi")
        # Both sides of a Jacobi step have run equally many steps.
        changes = [value for side in sides for value in s.series(f"runtime/{side}", "change")]
        if changes and max(changes) - min(changes) > 1e-9 * max(changes):
            raise ValueError(f"{name}: the two sides report different changes")
        ours, theirs = (s.seconds(f"runtime/{side}") for side in sides)
        yield [title, spread(ours, 1e6), spread(theirs, 1e6), fixed(speedup(theirs, ours), 1)]


def bookkeeping(s: Samples) -> Iterator[Row]:
    for overlap, title in enumerate(["Without overlap", "With an overlap of 1"]):
        name = f"runtime/bookkeeping/{overlap}"
        yield [title, *(fixed(median(s.series(name, field))) for field in ("reported", "heap"))]


def growth(s: Samples) -> Iterator[Row]:
    for work in "elementwise", "stencil", "reduction":
        base, *larger = (
            [median(s.series(f"runtime/growth/{work}/{size}", part)) for part in ("seconds", "MB")]
            for size in ("12000/40", "120000/40", "12000/4")
        )
        factors = (fixed(over(each[k], base[k]), 1) for each in larger for k in (0, 1))
        yield [work, figure(over(base[0], 1e-3)), figure(base[1]), *factors]


def barriers(s: Samples) -> Iterator[Row]:
    titles = {
        "lu": f"LU, n = {s.first('barriers/lu/calm/free').get('size')}",
        "ccsd": f"CCSD, {s.first('barriers/ccsd/calm/free').get('molecule')}, frozen core",
    }
    for name, title in titles.items():
        for noise, key in ("none", "calm"), ("`--jitter 20`", "jitter"):
            free, held = (s.seconds(f"barriers/{name}/{key}/{way}") for way in ("free", "lockstep"))
            yield [title, noise, spread(free), spread(held), fixed(speedup(free, held), 2)]


def costs(s: Samples, command: str, base: str, others: dict[str, str]) -> str:
    def row(title: str, name: str) -> Row:
        factor = speedup(s.seconds(base), s.seconds(name))
        cost = fixed(None if factor is None else 100 * (factor - 1))
        return [title, spread(s.seconds(name)), cost, s.mebibytes(name)]

    rows = [row("As it is", base), *(row(f"`{flags}`", name) for flags, name in others.items())]
    return table([f"`{command}`", "Seconds", "Cost, %", "MiB"], 1, rows)


def tables(s: Samples) -> dict[str, str]:
    of_growth = ["Statement", "ms", "MB", "10 × elements: time", "memory", "10 × tiles: time"]
    of_barriers = ["Program", "Noise", "Point to point, s", "`--lockstep`, s", "Speed-up"]
    statements = [
        ["A statement on 1 leaf", microseconds(s, "statement/1")],
        ["A statement on 64 leaves", microseconds(s, "statement/64")],
    ]
    long_loop = [
        ["100,000", spread(s.series("runtime/long_loop", "MB_early"))],
        ["1,000,000", spread(s.series("runtime/long_loop", "MB_end"))],
    ]
    defences = {
        "--contain 10": "faults/contain",
        "--checkpoint FILE --checkpoint-every 10": "faults/checkpoint",
    }
    return {
        "tasks": table(["µs", "HTA", "OpenMP", "StarPU"], 1, tasks(s)),
        "statements": table(["µs", "HTA"], 1, statements),
        "steps": table(["Step", "HTA, µs", "Plain MPI, µs", "Times MPI's"], 1, steps(s)),
        "bookkeeping": table(["Bytes a leaf", "`stats()`", "The heap's growth"], 1, bookkeeping(s)),
        "growth": table([*of_growth, "memory"], 1, growth(s)),
        "long_loop": table(["Statements so far", "The larger rank's MB"], 1, long_loop),
        "barriers": table(of_barriers, 2, barriers(s)),
        "trace": costs(s, "hta-mg --class B", "trace/off", {"--trace FILE": "trace/on"}),
        "faults": costs(s, "hta-heat --steps 300", "faults/none", defences),
    }
