# The programs beside their peers: the first table of the page, its chart and the README's table.
include "format";

def machine: samples("machine")[0];
def dense_sizes: [.[].name | scan("^linalg/lu/([0-9]+)")[0] | tonumber] | unique | reverse;
def molecules: [.[].name | scan("^ccsd/([^/]+)")[0]] | unique;
def nas_class: series("nas/mg/threads/hta"; .class)[0] // "B";

# Each has a `title`, a `mode`, a `peer`, and the names of `ours` and `theirs` among the samples.
def contests:
  def both($title; $name; $on_threads; $on_ranks):
    {mode: "threads", peer: $on_threads}, {mode: "ranks", peer: $on_ranks}
    | . + {title: $title, ours: "\($name)/\(.mode)/hta", theirs: "\($name)/\(.mode)/peer"};
  (dense_sizes[0] // 8192) as $n
  | both("LU, n = \($n)"; "linalg/lu/\($n)"; "OpenBLAS"; "ScaLAPACK"),
    (nas_class as $class | "mg", "cg", "ft"
     | both("NAS \(ascii_upcase), class \($class)"; "nas/\(.)"; "NPB OpenMP"; "NPB MPI")),
    ("heat2d", "heat3d" | . as $kernel | both($kernel; ""; "OpenMP loop"; "OpenMP loop")
     | .ours = "heat/\($kernel)/\(.mode)" | .theirs = "heat/\($kernel)/openmp"),
    (both("LULESH, size \(series("lulesh/threads/hta"; .size)[0] // 60)"; "lulesh"; "LULESH OpenMP"; "LULESH OpenMP")
     | .theirs = "lulesh/threads/peer"),
    (. as $all | both("Kripke"; "kripke"; "Kripke OpenMP"; "Kripke MPI")
     | .theirs = (["kripke/\(.mode)/" + ("GDZ", "ZDG")] | min_by(. as $name | $all | seconds($name) | median))),
    (molecules[] | both("CCSD, \(gsub("-"; " "))"; "ccsd/\(.)"; "PySCF"; "NWChem")
     # PySCF does not use benzene's point group.
     | select(.ours != "ccsd/benzene/threads/hta"));

def contest_speedup($contest): speedup(seconds($contest.ours); seconds($contest.theirs));
