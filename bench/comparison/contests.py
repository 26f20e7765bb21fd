"""The programs beside their peers: the page's first table, its chart and the README's table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .markdown import MISSING, fixed, median, speedup, table, versus
from .samples import Samples

MODES = ("threads", "ranks")


@dataclass(frozen=True)
class Contest:
    title: str
    mode: str
    peer: str
    ours: str
    theirs: str

    def speedup(self, s: Samples) -> float | None:
        return speedup(s.seconds(self.ours), s.seconds(self.theirs))


def dense_sizes(s: Samples) -> list[int]:
    return sorted(map(int, s.matching(r"linalg/lu/(\d+)")), reverse=True)


def molecules(s: Samples) -> list[str]:
    return sorted(s.matching("ccsd/([^/]+)"))


def processor(s: Samples) -> str:
    machine = s.first("machine")
    vectors = {"avx512f": ", with AVX-512", "avx2": ", with AVX2"}.get(machine["vectors"], "")
    return f"{machine['cores']} cores of {machine['processor']}{vectors}"


def both(title: str, name: str, *peers: str) -> Iterator[Contest]:
    for mode, peer in zip(MODES, peers, strict=True):
        yield Contest(title, mode, peer, f"{name}/{mode}/hta", f"{name}/{mode}/peer")


def contests(s: Samples) -> Iterator[Contest]:
    n = next(iter(dense_sizes(s)), 8192)
    yield from both(f"LU with pivoting, n = {n}", f"linalg/lu/{n}", "OpenBLAS", "ScaLAPACK")
    size = s.first("nas/mg/threads/hta").get("class", "B")
    for kernel in "mg", "cg", "ft":
        title = f"NAS {kernel.upper()}, class {size}"
        yield from both(title, f"nas/{kernel}", "NPB OpenMP", "NPB MPI")
    for kernel in "heat2d", "heat3d":
        name = f"heat/{kernel}"
        for mode in MODES:
            yield Contest(kernel, mode, "OpenMP loop", f"{name}/{mode}", f"{name}/openmp")
    title = f"LULESH, size {s.first('lulesh/threads/hta').get('size', 60)}"
    for mode in MODES:
        yield Contest(title, mode, "LULESH OpenMP", f"lulesh/{mode}/hta", "lulesh/threads/peer")
    for mode, peer in zip(MODES, ("Kripke OpenMP", "Kripke MPI"), strict=True):
        layouts = [f"kripke/{mode}/{layout}" for layout in ("GDZ", "ZDG")]
        best = min(layouts, key=lambda name: median(s.seconds(name)) or math.inf)
        yield Contest("Kripke", mode, peer, f"kripke/{mode}/hta", best)
    # Only on equal terms: NWChem works in spin orbitals, and PySCF uses no point group.
    for molecule in molecules(s):
        if molecule != "benzene":
            title, name = f"CCSD, {molecule.replace('-', ' ')}", f"ccsd/{molecule}"
            for mode in MODES:
                yield Contest(title, mode, "PySCF", f"{name}/{mode}/hta", f"{name}/threads/peer")


def programs(s: Samples) -> str:
    return table(
        ["Program", "On", "Peer", "HTA, s", "Peer, s", "Speed-up", "HTA, MiB", "Peer, MiB"],
        3,
        (
            [c.title, c.mode, c.peer, *versus(s.seconds(c.ours), s.seconds(c.theirs))]
            + [s.mebibytes(c.ours), s.mebibytes(c.theirs)]
            for c in contests(s)
        ),
    )


def headline(s: Samples) -> str:
    by_title: dict[str, dict[str, Contest]] = {}
    for contest in contests(s):
        by_title.setdefault(contest.title, {})[contest.mode] = contest
    rows = (
        [title, ", ".join(dict.fromkeys(contest.peer for contest in pair.values()))]
        + [fixed(pair[mode].speedup(s), 2) if mode in pair else MISSING for mode in MODES]
        for title, pair in by_title.items()
    )
    titles = ["Program", "Peers", *(f"{s.first('machine')['cores']} {mode}" for mode in MODES)]
    opening = f"How many times as fast as its peer each example is, on {processor(s)}:"
    return f"{opening}\n\n{table(titles, 2, rows)}"
