"""python3 -m comparison.page RESULTS PAGES: writes the performance page and its chart.

After a run at full size, it also rewrites the README's table. A chapter whose sections have no
results keeps its old text.
"""

import re
import sys
from pathlib import Path

from . import chemistry, contests, dense, features, overhead, scale, size, statements
from .chart import draw_contests
from .markdown import fill_in, fixed, table
from .samples import Samples

HERE = Path(__file__).parent
PROGRAMS = {"linalg", "nas", "heat", "lulesh", "kripke", "ccsd"}
# The sections whose samples each chapter shows. The opening has no title.
SECTIONS = {
    "": PROGRAMS,
    "Method": PROGRAMS,
    "Programs": PROGRAMS,
    "Programmability": {"programmability"},
    "Array statements": {"arrays"},
    "Stencils": {"heat"},
    "Dense linear algebra": {"linalg"},
    "Pivoting": {"pivoting"},
    "Sparse matrices": {"sparse"},
    "Fourier transforms": {"fft"},
    "Tensors": {"ccsd", "contraction"},
    "Tuning": {"tuning"},
    "Runtime overhead": {"runtime"},
    "Barriers and tracing": {"barriers"},
    "Containment and checkpoints": {"faults"},
    "Placement": {"placement"},
    "Constant and compressed leaves": {"composite"},
    "Affine reads": {"affine"},
    "Scale": {"scale"},
}


def setting(s: Samples) -> str:
    m, npb = s.first("machine"), s.first("nas/mg/ranks/peer")
    pyscf = s.matching("(ccsd/.*/threads/peer)")
    # NPB cuts a long line of flags short.
    flags = re.sub(r" \S*\.\.\.$", "", npb.get("flags", ""))
    peers = [
        ("ScaLAPACK", "linalg/.*/ranks/peer", m["scalapack"]),
        ("NPB", "nas/.*/peer", f"{npb.get('version')}, in Fortran, `{flags}`"),
        ("LULESH", "lulesh/.*/peer", "2.0, with OpenMP, `-O3 -march=native`"),
        ("Kripke", "kripke/.*/GDZ", "1.2.7, with OpenMP and MPI, `-O3 -march=native`"),
        ("FFTW", "fft/", m["fftw"]),
        ("NWChem", "ccsd/.*/ranks/peer", m["nwchem"]),
        ("PySCF", "ccsd/.*/threads/peer", s.first(pyscf[0])["version"] if pyscf else ""),
        ("StarPU", ".*/starpu$", m["starpu"]),
    ]
    virtual = f"; a {m['hypervisor']} virtual machine" if m["hypervisor"] else ""
    memory = f"{fixed(m['memory'] / 2**30)} GiB; transparent huge pages: `{m['huge_pages']}`"
    rows = [
        ["Processor", f"{contests.processor(s)}; {m['caches']}{virtual}"],
        ["Memory", memory],
        ["System", f"{m['system']}, {m['mpi']}, oneTBB {m['tbb']}"],
        ["HTA", f"commit `{m['commit']}`"],
        ["Compiler", f"{m['compiler']}, `{m['flags']}`"],
        ["OpenBLAS", f"{m['openblas']}, with its {m['openblas_core']} kernels, for both sides"],
    ]
    for title, pattern, version in peers:
        rows.append([title, version if s.matching(f"({pattern})") else "Not at hand, and left out"])
    return table(["Part", "Version"], 2, rows)


def whole_page(s: Samples) -> str:
    machine = s.first("machine")
    parts = {
        "title": "Performance: a trial with small sizes" if machine["quick"] else "Performance",
        "cores": str(machine["cores"]),
        "rounds": str(machine["rounds"]),
        "setting": setting(s),
        "headline": contests.headline(s),
        "programs": contests.programs(s),
    }
    for module in chemistry, dense, features, overhead, scale, size, statements:
        parts |= module.tables(s)
    return fill_in((HERE / "page.md").read_text(encoding="utf-8"), parts)


def chapters(text: str) -> dict[str, str]:
    opening, *rest = re.split("^(?=## )", text, flags=re.MULTILINE)
    return {"": opening} | {each[3 : each.index("\n")]: each for each in rest}


def updated_page(s: Samples, old: str, measured: set[str]) -> str:
    """Unless all chapters are new, each new one says where it was measured."""
    new, before = chapters(whole_page(s)), chapters(old)
    if not old or all(SECTIONS[title] <= measured for title in new):
        return "".join(new.values())
    commit = s.first("machine")["commit"]
    origin = f"\n\nThese figures are from commit `{commit}`, on {contests.processor(s)}.\n\n"
    return "".join(
        text.replace("\n\n", origin, 1) if SECTIONS[title] <= measured else before.get(title, "")
        for title, text in new.items()
    )


def updated_readme(s: Samples, old: str) -> str:
    opening, closing = "<!-- bench/compare writes from here -->\n", "<!-- to here -->"
    start = old.index(opening) + len(opening)
    return f"{old[:start]}{contests.headline(s)}\n{old[old.index(closing, start) :]}"


def main() -> None:
    results, pages = map(Path, sys.argv[1:])
    files = sorted(results.glob("*.jsonl"))
    s, measured = Samples(files), {file.stem for file in files}
    quick = s.first("machine")["quick"]
    page, readme = pages / "performance.md", HERE.parents[1] / "README.md"
    old = "" if quick or not page.exists() else page.read_text(encoding="utf-8")
    page.write_text(updated_page(s, old, measured), encoding="utf-8")
    print(f"Wrote {page}")
    if quick or PROGRAMS <= measured:
        draw_contests(s, pages / "performance.svg")
    if not quick and PROGRAMS <= measured:
        readme.write_text(updated_readme(s, readme.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
