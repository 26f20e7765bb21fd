"""The tables of coupled-cluster theory and of contractions."""

from collections.abc import Iterator

from .contests import molecules
from .markdown import Row, fixed, speedup, spread, table
from .samples import Samples

# A title, its samples, and those of ours with which it is compared.
Sides = list[tuple[str, str, str]]
CCSD: Sides = [
    ("`hta-tce`", "ranks/hta", "ranks/hta"),
    ("`hta-tce --no-reuse`", "ranks/no-reuse", "ranks/hta"),
    ("`hta-tce --spin-orbitals`", "ranks/spin-orbitals", "ranks/hta"),
    ("NWChem", "ranks/peer", "ranks/spin-orbitals"),
    ("NWChem with `2eorb`", "ranks/2eorb", "ranks/spin-orbitals"),
    ("`hta-tce`", "threads/hta", "threads/hta"),
    ("PySCF", "threads/peer", "threads/hta"),
]
TRIPLES: Sides = [
    ("`hta-tce`", "threads/hta", "threads/hta"),
    ("`hta-tce`", "ranks/hta", "threads/hta"),
    ("PySCF", "threads/peer", "threads/hta"),
]


def methods(s: Samples, method: str, sides: Sides) -> Iterator[Row]:
    for molecule in molecules(s):
        for title, side, base in sides:
            name, ours = f"{method}/{molecule}/{side}", f"{method}/{molecule}/{base}"
            if times := s.seconds(name):
                start = [molecule.replace("-", " "), title, side.split("/")[0], spread(times)]
                yield [*start, fixed(speedup(s.seconds(ours), times), 2), s.mebibytes(name)]


def contraction(s: Samples) -> Iterator[Row]:
    for edge in 3, 6, 12:
        names = [f"contraction/block:{edge}/reuse:{reuse}" for reuse in (1, 0)] + ["dgemm"]
        yield [str(edge), *(spread(s.series(f"contraction/{n}", "flops"), 1e-9) for n in names)]


def tables(s: Samples) -> dict[str, str]:
    start = ["Molecule", "Program", "On", "Seconds"]
    rates = ["With reuse, GFLOP/s", "Without, GFLOP/s", "One `dgemm`, GFLOP/s"]
    triples = methods(s, "triples", TRIPLES)
    return {
        "ccsd": table([*start, "Times ours", "MiB"], 3, methods(s, "ccsd", CCSD)),
        "triples": table([*start, "Times ours on threads", "MiB"], 3, triples),
        "contraction": table(["Block edge", *rates], 1, contraction(s)),
    }
