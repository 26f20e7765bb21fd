"""The tables of dense linear algebra."""

from collections.abc import Iterator

from .contests import MODES, dense_sizes
from .markdown import Row, figure, fixed, over, speedup, spread, table, versus
from .samples import MEBIBYTE, Samples

# A title, the operation, our side, the peer's, and its routine.
SQUARE = [
    ("LU", "lu", "hta", "peer", "dgetrf"),
    ("LU, tournament", "lu", "tournament", "peer", "dgetrf"),
    ("LU, beside MKL", "lu", "hta", "mkl", "dgetrf"),
    ("QR", "qr", "hta", "peer", "dgeqrf"),
    ("LU, plain peer", "lu", "hta", "plain-peer", "dgetrf"),
    ("Whole mixed solve", "lu", "mixed", "peer", "dgetrf"),
    ("Cholesky", "cholesky", "hta", "peer", "dpotrf"),
    ("`matmul`", "matmul", "hta", "peer", "dgemm"),
]
TALL = [
    ("`lstsq(A, b)`", "lstsq/1", "dgels"),
    ("`svd(A)`", "svd/1", "dgesdd"),
    ("A x", "apply/1", "dgemv"),
    ("Aᵀ y", "project/1", "dgemv"),
    ("A X, 8 columns", "apply/8", "dgemm"),
    ("Aᵀ Y, 8 columns", "project/8", "dgemm"),
]


def square(s: Samples) -> Iterator[Row]:
    for n in sorted(map(int, s.matching(r"linalg/[a-z]+/(\d+)")), reverse=True):
        for title, operation, side, peer, routine in SQUARE:
            for mode in MODES:
                ours, theirs = (f"linalg/{operation}/{n}/{mode}/{each}" for each in (side, peer))
                block = s.first(theirs).get("peer_block")
                if block is None or not s.all(ours):
                    continue
                called = f"`p{routine}`, {block}" if mode == "ranks" else f"`{routine}`"
                rates = (spread(s.series(name, "gflops")) for name in (ours, theirs))
                gain = fixed(speedup(s.seconds(ours), s.seconds(theirs)), 2)
                yield [title, str(n), mode, called, *rates, gain]


def checks(s: Samples, n: int) -> Iterator[Row]:
    for title, side in ("LU", "hta"), ("`--mixed`", "mixed"):
        for mode in MODES:
            name = f"linalg/lu/{n}/{mode}/{side}"
            peak = max(s.series(name, "peak_rss_bytes"), default=None)
            residual = figure(max(s.series(name, "residual"), default=None))
            part = fixed(over(peak, 8 * n * n), 2)
            yield [title, mode, residual, fixed(over(peak, MEBIBYTE)), part]


def tall(s: Samples) -> Iterator[Row]:
    for title, name, routine in TALL:
        sides = "threads/hta", "threads/peer", "ranks/hta"
        ours, theirs, ranks = (s.seconds(f"tall/{name}/{side}") for side in sides)
        yield [title, f"`{routine}`", *versus(ours, theirs, 1e3), spread(ranks, 1e3)]


def growth(s: Samples) -> Iterator[Row]:
    for matrix in s.matching("growth/(.*)/partial"):
        runs = [s.first(f"growth/{matrix}/{way}") for way in ("partial", "tournament")]
        values = (run[field] for field in ("growth", "residual") for run in runs)
        yield [matrix, str(runs[0]["size"]), *values]


def panels(s: Samples) -> Iterator[Row]:
    for run in s.all("panel"):
        counts = (str(run[field]) for field in ("ranks", "size", "pivoting", "path_messages"))
        sizes = (figure(run[field] / 1e6) for field in ("path_bytes", "peak_bytes", "bytes_sent"))
        yield [*counts, *sizes]


def tables(s: Samples) -> dict[str, str]:
    n = next(iter(dense_sizes(s)), 0)
    of_square = ["Operation", "n", "On", "Peer", "HTA, GFLOP/s", "Peer, GFLOP/s", "Speed-up"]
    of_checks = ["On", "Scaled residual", "Largest process, MiB", "Of the matrix"]
    of_tall = ["Operation", "Peer", "HTA, ms", "Peer, ms", "Speed-up", "HTA on ranks, ms"]
    of_growth = ["Matrix", "n", "Growth, partial", "Tournament", "Residual, partial", "Tournament"]
    of_panels = ["P", "N", "Pivoting", "Messages on a panel's path", "MB on it", "Peak MB"]
    return {
        "dense": table(of_square, 4, square(s)),
        "dense_checks": table([f"`hta-lu --size {n}`", *of_checks], 2, checks(s, n)),
        "tall": table(of_tall, 2, tall(s)),
        "pivot_growth": table(of_growth, 1, growth(s)),
        "panels": table([*of_panels, "MB sent"], 3, panels(s)),
    }
