"""What is run, and on how many nodes."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Case:
    """One problem on one number of nodes. Equal cases of two series share their samples."""

    program: str
    nodes: int
    arguments: str
    peer: str = ""  # NPB's program, such as mg.B, or lulesh or kripke
    peer_arguments: str = ""
    steps: int = field(default=1, compare=False)  # Times are given for one of them.

    def name(self, side: str) -> str:
        return f"{self.program}/{self.nodes}/{self.arguments}/{side}"


@dataclass(frozen=True)
class Series:
    title: str
    cases: list[Case]


NODES = 4, 16, 64, 256
CUBES = 2, 3, 4, 6
GRIDS = {2: (2, 1, 1), 4: (2, 2, 1), 16: (4, 2, 2), 64: (4, 4, 4), 256: (8, 8, 4)}
NPB_STEPS = {
    "mg": {"S": 4, "W": 4, "A": 4, "B": 20, "C": 20},
    "cg": {"A": 15, "B": 75},
    "ft": {"W": 6, "A": 6, "B": 20},
}


def npb(kernel: str, size: str, nodes: int, flags: str = "") -> Case:
    steps = NPB_STEPS[kernel][size]
    return Case(kernel, nodes, f"--class {size} {flags}".strip(), f"{kernel}.{size}", steps=steps)


def lulesh(size: int, side: int) -> Case:
    """The reference needs a cube of ranks, and is given the size of one rank's part."""
    theirs = f"-s {size // side} -i 10 -r 1 -c 0"
    return Case("lulesh", side**3, f"-s {size} -i 10", "lulesh", theirs, steps=10)


def kripke(zones: tuple[int, ...], nodes: int) -> Case:
    def listed(counts: tuple[int, ...]) -> str:
        return ",".join(map(str, counts))

    problem = f"--zones {listed(zones)} --groups 8 --quad 4:12 --legendre 2 --niter 2"
    theirs = f"{problem} --gset 1 --layout ZDG --procs {listed(GRIDS[nodes])}"
    # The reference polls, and SimGrid's time for that grows as the square of the tests.
    return Case("kripke", nodes, problem, "kripke" if nodes <= 64 else "", theirs, steps=2)


def weak_kripke(nodes: int) -> Case:
    x, y, z = GRIDS[nodes]
    return kripke((8 * x, 8 * y, 16 * z), nodes)


def alone(program: str, arguments: str) -> list[Case]:
    return [Case(program, nodes, arguments) for nodes in NODES]


STRONG = [
    Series("MG, class C", [npb("mg", "C", nodes) for nodes in NODES]),
    Series("CG, class A", [npb("cg", "A", nodes) for nodes in NODES]),
    # On 256 nodes it has too many messages to simulate in a few minutes.
    Series("CG, class B", [npb("cg", "B", nodes) for nodes in NODES[:-1]]),
    Series("FT, class B", [npb("ft", "B", nodes) for nodes in NODES]),
    Series("FT, class B, --tile 1", [npb("ft", "B", nodes, "--tile 1") for nodes in NODES[2:]]),
    Series("LULESH, 144³", [lulesh(144, side) for side in CUBES]),
    Series("Kripke, 64³", [kripke((64, 64, 64), nodes) for nodes in NODES]),
]
WEAK = [
    Series("MG, 2¹⁹ points a node", [npb("mg", "W", 4), npb("mg", "A", 32), npb("mg", "C", 256)]),
    Series("FT, 2¹⁷ points a node", [npb("ft", "W", 4), npb("ft", "A", 64), npb("ft", "B", 256)]),
    Series("LULESH, 24³ a node", [lulesh(24 * side, side) for side in CUBES]),
    Series("Kripke, 1,024 zones a node", [weak_kripke(nodes) for nodes in NODES]),
]
ALONE = [
    Series("heat2d, 8192², 48 steps", alone("heat", "--size 8192")),
    Series("LU, n = 6144", alone("lu", "--size 6144")),
    Series("LU, n = 6144, tournament", alone("lu", "--size 6144 --tournament")),
    Series("CCSD, water", alone("tce", "examples/tce/data/h2o_cc-pvdz.fcidump")),
]
# Run both on the model of this machine and really.
CHECKS = {
    "MG, class A": npb("mg", "A", 2),
    "CG, class A": npb("cg", "A", 2),
    "FT, class A": npb("ft", "A", 2),
    "LULESH, 48³": Case("lulesh", 2, "-s 48 -i 10", steps=10),
    "Kripke, 32³": kripke((32, 32, 32), 2),
}
QUICK = Series("MG, class W", [npb("mg", "W", nodes) for nodes in (1, 4, 18)])
