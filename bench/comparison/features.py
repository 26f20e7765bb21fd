"""The tables of tuning, placement, codecs and affine reads."""

from collections.abc import Iterator

from .contests import MODES
from .markdown import Row, fixed, median, over, speedup, spread, table
from .samples import Samples

COMPOSITE = {
    "banded": "Banded Cholesky, n = 7680",
    "wave": "A wave from a point, 3072²",
    "field": "A smooth field, 400³",
    "cholesky": "Dense Cholesky, n = 5120",
    "elementwise": "Noise: sums and products, 4096²",
    "convolve": "Noise: `convolve`",
    "neighbor": "Noise: `neighbor`",
}
AFFINE = {
    "plain": "OpenMP, plain",
    "best": "OpenMP, the best rectangles",
    "rectangles/threads": "HTA, rectangles",
    "polygons/threads": "HTA, polygons",
    "rectangles/ranks": "HTA, rectangles on ranks",
    "polygons/ranks": "HTA, polygons on ranks",
}


def tuning(s: Samples) -> Iterator[Row]:
    tuned = "tuning/tuned"
    counts = (fixed(s.first(tuned).get(field)) for field in ("policies", "trials"))
    yield ["Policies; trials", "; ".join(counts)]
    yield ["Mean accuracy over all policies, %", spread(s.series(tuned, "accuracy"), 100)]
    yield ["Noise, %", spread(s.series(tuned, "noise"), 100)]
    yield ["The tuner's own estimate of its error, %", spread(s.series(tuned, "model_error"), 100)]
    yield ["The chosen policy's time over the best's", spread(s.series(tuned, "chosen_over_best"))]
    others = {
        "plain": "the reference's defaults: DGZ, 2 group sets, no blocks",
        "default": "our defaults",
    }
    for name, title in others.items():
        gain = speedup(s.seconds(tuned), s.seconds(f"tuning/{name}"))
        yield [f"Its speed-up over {title}", fixed(gain, 2)]


def placement(s: Samples) -> Iterator[Row]:
    serial = median(s.seconds("placement/front/serial"))
    balanced = over(serial, s.first("placement/front/fixed").get("ranks"))
    for title, work in ("12 to 1", "skewed"), ("Even", "even"), ("`hta-front`", "front"):
        for how in "fixed", "rebalance", "anywhere":
            times = s.seconds(f"placement/{work}/{how}")
            gain = speedup(times, s.seconds(f"placement/{work}/fixed"))
            excess = over(median(times), balanced) if work == "front" else None
            yield [title, how, spread(times), fixed(gain, 2), fixed(excess, 2)]


def composite(s: Samples) -> Iterator[Row]:
    for work, title in COMPOSITE.items():
        for mode in MODES:
            names = [f"composite/{work}/{mode}/{form}" for form in ("dense", "codec")]
            dense, codec = map(s.seconds, names)
            all_bytes, fewer = (median(s.series(name, "bytes_sent")) for name in names)
            times = [spread(dense), spread(codec), fixed(speedup(codec, dense), 2)]
            yield [title, mode, *times, *map(s.mebibytes, names), fixed(over(fewer, all_bytes), 2)]


def affine(s: Samples) -> Iterator[Row]:
    for name, title in AFFINE.items():
        times = s.seconds(f"affine/{name}")
        sent = (median(s.series(f"affine/{name}", "bytes_sent")) or 0) / 1e6 if times else None
        yield [title, spread(times), fixed(speedup(times, s.seconds("affine/best")), 2), fixed(sent)]


def tables(s: Samples) -> dict[str, str]:
    of_placement = ["Work", "Placement", "Seconds", "Speed-up", "Times perfect balance"]
    of_composite = ["Work", "On", "Dense, s", "With the codec, s", "Speed-up", "Dense, MiB"]
    of_composite += ["With the codec, MiB", "Part of the bytes sent"]
    of_affine = ["Loop", "Seconds", "Speed-up over the best rectangles", "MB sent"]
    return {
        "tuning": table(["Figure", "Value"], 1, tuning(s)),
        "placement": table(of_placement, 2, placement(s)),
        "composite": table(of_composite, 2, composite(s)),
        "affine": table(of_affine, 1, affine(s)),
    }
