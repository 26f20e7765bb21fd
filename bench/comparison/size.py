"""The tables of lines and operations."""

from collections.abc import Iterator

from .markdown import MISSING, Row, fixed, over, table
from .samples import Samples


def size(s: Samples, name: str) -> str:
    code = s.first(f"code/{name}")
    return f"{fixed(code['lines'])} / {fixed(code['operations'])}" if code else MISSING


def examples(s: Samples) -> Iterator[Row]:
    for example in "MG", "CG", "FT", "LU", "heat", "LULESH", "KRIPKE", "CCSD":
        for part in "whole", "algorithm":
            name = f"{example.lower()}/{part}"
            ours, theirs = s.first(f"code/{name}"), s.first(f"code/{name}/MPI")
            parts = [over(ours.get(unit), theirs.get(unit)) for unit in ("lines", "operations")]
            sizes = [size(s, name + version) for version in ("", "/OMP", "/MPI")]
            yield [example, part, *sizes, *(fixed(each, 3) for each in parts)]


def tables(s: Samples) -> dict[str, str]:
    helpers = {
        "CG's file mode": "file_mode",
        "`examples/npb/common/`: NPB's random numbers and result block": "nas_helpers",
        "`examples/common/`: flags, reports, digests and tilings of all the programs": "helpers",
        "NPB MPI's `common/`: random numbers, timers and result block": "nas_helpers/MPI",
        "The library": "library",
    }
    titles = ["Example", "Part", "HTA", "NPB OpenMP", "NPB MPI", "Of MPI's lines"]
    return {
        "examples": table([*titles, "Of its operations"], 2, examples(s)),
        "helpers": table(
            ["Not counted above", "Lines / operations"],
            1,
            ([title, size(s, name)] for title, name in helpers.items()),
        ),
    }
