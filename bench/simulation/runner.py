"""Runs one side of one case, simulated or really, and reads its report."""

import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from comparison.samples import Sample

from .network import MPI_MODEL
from .problems import Case

QUIET = "--log=root.thres:warning"
ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "HTA_THREADS": "1",
}
# LULESH's reference would otherwise spend half its time on page faults.
KEEP_PAGES = {"MALLOC_TRIM_THRESHOLD_": "4000000000", "MALLOC_MMAP_MAX_": "0"}


class RunError(Exception):
    pass


@dataclass(frozen=True)
class Peers:
    npb: Path | None = None
    lulesh: Path | None = None
    kripke: Path | None = None

    def program(self, case: Case) -> Path | None:
        if "." in case.peer:
            return self.npb and self.npb / "NPB3.4-MPI" / "bin" / f"{case.peer}.x"
        return {"lulesh": self.lulesh, "kripke": self.kripke}.get(case.peer)


def output_of(*command: str | Path, settings: dict[str, str] | None = None) -> str:
    environment = os.environ | ENVIRONMENT | (settings or {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RunError(f"this failed: {' '.join(map(str, command))}\n{done.stderr[-2000:]}")
    return done.stdout


def number(pattern: str, text: str) -> float:
    """The last one that follows the pattern."""
    found = re.findall(pattern + r" *([-+.\deE]+)", text)
    if not found:
        raise RunError(f"no '{pattern}' in a peer's report:\n{text[-2000:]}")
    return float(found[-1])


def peer_report(case: Case, text: str) -> Sample:
    """Its `answer` is to agree with ours. NPB checks its own, and rounds its time to 0.01 s."""
    if case.peer == "lulesh":
        seconds = number(r"per dom\) +\(", text)
        return {"seconds": seconds, "answer": number("Final Origin Energy =", text)}
    if case.peer == "kripke":
        return {"seconds": number(r"Solve +\d+ ", text), "answer": number("particle count=", text)}
    if not re.search("Verification *= *SUCCESSFUL", text):
        raise RunError(f"{case.peer} did not verify on {case.nodes} nodes")
    return {"mops": number("Mop/s total *=", text)}


def run_ours(build: Path, case: Case, platform: str | None) -> Sample:
    """Without a platform it runs on this machine's cores."""
    arguments = [*case.arguments.split(), "--json"]
    if platform is None:
        program = build / "bin" / f"hta-{case.program}"
        text = output_of("mpirun", "-np", str(case.nodes), program, *arguments)
    else:
        with tempfile.NamedTemporaryFile("w", suffix=".xml") as file:
            print(platform, file=file, flush=True)
            program = build / "bench" / f"simulated-{case.program}"
            text = output_of(program, file.name, str(case.nodes), QUIET, *arguments)
    report: Sample = json.loads(text)
    return report | {"answer": report.get("particles", [report.get("origin_energy")])[-1]}


def run_peer(program: Path, case: Case, platform: str | None) -> Sample:
    command: list[str | Path] = [program, *case.peer_arguments.split()]
    count = "-np", str(case.nodes)
    if platform is None:
        return peer_report(case, output_of("mpirun", *count, *command, settings=KEEP_PAGES))
    with tempfile.TemporaryDirectory() as folder:
        description, hosts = Path(folder, "platform.xml"), Path(folder, "hosts")
        description.write_text(platform)
        hosts.write_text("".join(f"{rank}\n" for rank in range(case.nodes)))
        model = [f"--cfg={key}:{value}" for key, value in MPI_MODEL.items()]
        launch = ["smpirun", *count, "-platform", str(description), "-hostfile", str(hosts)]
        return peer_report(case, output_of(*launch, QUIET, *model, *command, settings=KEEP_PAGES))
