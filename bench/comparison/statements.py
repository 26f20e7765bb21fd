"""The tables of array statements, stencils, sparse products and transforms."""

from collections.abc import Iterator

from .markdown import Row, fixed, speedup, spread, table, versus
from .samples import Samples

ON_THREADS = [
    ("A = B + 3.0 * C", "triad", "triad"),
    ("A = B * C + D * E - F", "five_operands", "five_operands"),
    ("dot(B, C)", "dot", "dot"),
    ("A = B", "copy", "copy"),
    ("A = transpose(B)", "transpose", "copy"),
]
ON_ONE_THREAD = {
    "square": "`pow(P, 2)`",
    "largest_change": "`max(abs(P - R))`",
    "restriction": "The sum of four slices with steps of 2",
    "prolongation": "Four additions to such slices",
    "divergence": "A divergence, from shifted slices of staggered arrays",
    "red_black": "Red-black Gauss-Seidel, with `checkerboard`",
    "red_black_fused": "The same sweep in `fuse`",
    "short_axis": "`W = Q + 2 * Q`",
    "component": "One component of `Q` times another",
    "short_neighbors": "A difference of two neighbours of `Q`",
    "column_sums": "`sum(T, 0)`",
    "row_sums": "`sum(T, 1)`",
    "row_squares": "`sum(T * T, 1)`",
    "broadcast": "`X` times the sum of three vectors under `repmat`",
    "generate": "The same with `generate`",
    "profile": "`sum(sum(real(X), 2), 0)`",
}
SPARSE = {
    "npb": "NAS CG class B, 75,000 rows",
    "laplacian": "Seven-point Laplacian, 128³ rows",
    "power_law": "Power law, 2²⁰ rows",
}


def arrays(s: Samples) -> Iterator[Row]:
    for code, ours, theirs in ON_THREADS:
        times = s.seconds(f"arrays/{ours}/hta"), s.seconds(f"arrays/{theirs}/openmp")
        yield [f"`{code}`", *versus(*times, 1e3)]


def one_thread(s: Samples) -> Iterator[Row]:
    for name, title in ON_ONE_THREAD.items():
        times = s.seconds(f"arrays/{name}/hta"), s.seconds(f"arrays/{name}/loop")
        yield [title, *versus(*times, 1e3)]


def heat(s: Samples) -> Iterator[Row]:
    for kernel in "heat1d", "heat2d", "heat3d", "jacobi2d", "7point3d":
        ways = "openmp", "unfused", "threads", "ranks"
        loop, unfused, fused, ranks = (s.seconds(f"heat/{kernel}/{way}") for way in ways)
        gain = fixed(speedup(fused, loop), 2)
        yield [f"`{kernel}`", spread(loop), spread(unfused), spread(fused), gain, spread(ranks)]


def sparse(s: Samples) -> Iterator[Row]:
    for name, title in SPARSE.items():
        ours = [1e3 * each for each in s.seconds(f"sparse/{name}")]
        yield [title, *versus(ours, s.series(f"sparse/{name}", "csr_ms"))]


def shape_of(name: str) -> str:
    return name.split("/")[2].replace("x", " × ").replace("16777216", "2²⁴")


def fft(s: Samples) -> Iterator[Row]:
    tilings = {"slabs": "A slab for each rank", "default": "The library's own"}
    for name in sorted(s.matching("(fft/.*/(?:slabs|default))$"), reverse=True):
        _, mode, _, tiling = name.split("/")
        times = versus(s.series(name, "hta_ms"), s.series(name, "fftw_ms"))
        yield [shape_of(name), tilings[tiling], mode, *times]


def rfft(s: Samples) -> Iterator[Row]:
    for name in sorted(s.matching("((?:fft|mkl)/.*/real)$")):
        fields = "hta_ms", "fftw_ms", "inverse_ms", "complex_ms"
        ours, theirs, inverse, full = (s.series(name, field) for field in fields)
        peer = "MKL" if name.startswith("mkl") else "FFTW"
        part = fixed(speedup(full, ours), 2)
        yield [shape_of(name), peer, *versus(ours, theirs), spread(inverse), spread(full), part]


def tables(s: Samples) -> dict[str, str]:
    of_heat = ["Kernel", "OpenMP loop, s", "Without `fuse`, s", "With `fuse`, s", "Speed-up"]
    of_rfft = ["Shape", "Peer", "`rfft`, ms", "Peer, ms", "Speed-up", "`irfft`, ms", "`fft`, ms"]
    return {
        "arrays": table(["Statement", "HTA, ms", "OpenMP, ms", "Speed-up"], 1, arrays(s)),
        "one_thread": table(["Statement", "HTA, ms", "The loop, ms", "Speed-up"], 1, one_thread(s)),
        "heat": table([*of_heat, "On ranks, s"], 1, heat(s)),
        "sparse": table(["Matrix", "HTA, ms", "The loop, ms", "Speed-up"], 1, sparse(s)),
        "fft": table(["Shape", "Tiling", "On", "HTA, ms", "FFTW, ms", "Speed-up"], 3, fft(s)),
        "rfft": table([*of_rfft, "`rfft` / `fft`"], 2, rfft(s)),
    }
