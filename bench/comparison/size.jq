# The tables of lines and operations.
include "format";

def size($name):
  samples("code/" + $name)[0]
  | if . then "\(.lines | fixed(0)) / \(.operations | fixed(0))" else "–" end;

def examples:
  table(["Example", "Part", "HTA", "NPB OpenMP", "NPB MPI", "Of MPI's lines", "Of its operations"]; 2;
    ("mg", "cg", "ft", "lu", "heat", "lulesh", "kripke", "ccsd") as $example | ("whole", "algorithm") as $part
    | "\($example)/\($part)" as $name | [samples("code/" + $name + ("", "/MPI"))[0]] as [$ours, $theirs]
    | [($example | if . == "heat" then . else ascii_upcase end), $part, size($name + ("", "/OMP", "/MPI")),
       (("lines", "operations") as $unit | over($ours[$unit]; $theirs[$unit]) | fixed(3))]);

def helpers:
  table(["Not counted above", "Lines / operations"]; 1;
    ["CG's file mode", size("file_mode")],
    ["`examples/npb/common/`: NPB's random numbers and result block", size("nas_helpers")],
    ["`examples/common/`: flags, reports, digests and tilings of all the programs", size("helpers")],
    ["NPB MPI's `common/`: random numbers, timers and result block", size("nas_helpers/MPI")],
    ["The library", size("library")]);

def size_tables: {examples: examples, helpers: helpers};
