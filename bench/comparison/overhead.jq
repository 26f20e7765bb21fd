# The tables of what the runtime, barriers, traces and defences against faults cost.
include "format";

def microseconds($name): seconds("runtime/" + $name) | scaled(1e6) | spread;

def tasks:
  table(["µs", "HTA", "OpenMP", "StarPU"]; 1;
    (["A near-empty task", "task"], ["The smallest efficient task", "smallest_task"]) as [$title, $name]
    | (["LU", "lu"], ["stencil", "stencil"]) as [$graph, $key]
    | ["\($title), \($graph) graph", microseconds("\($name)/\($key)/\("hta", "openmp", "starpu")")]);

def statements:
  table(["µs", "HTA"]; 1;
    ["A statement on 1 leaf", microseconds("statement/1")],
    ["A statement on 64 leaves", microseconds("statement/64")]);

# Both sides of a Jacobi step have run equally many steps, so they must report the same change.
def require_same_change($name):
  [series("runtime/\($name, ($name | sub("hta"; "mpi")))"; .change)[]] as $changes
  | if $changes != [] and ($changes | max - min > 1e-9 * max) then error("\($name): the sides differ") else . end;

def steps:
  table(["Step", "HTA, µs", "Plain MPI, µs", "Times MPI's"]; 1;
    (((32, 128, 512) | ["Jacobi, \(.) × \(.)", "jacobi/hta/\(.)"]),
     ["A tile's round trip, 8 bytes", "round_trip/hta/1"],
     ["A tile's round trip, 128 KiB", "round_trip/hta/16384"],
     ["A stencil with halos of 8 bytes", "halo/hta/1"],
     ["A stencil with halos of 32 KiB", "halo/hta/4096"],
     ["A sum and its `get`", "reduction/hta"]) as [$title, $name]
    | require_same_change($name) | ($name | sub("hta"; "mpi")) as $peer
    | [$title, microseconds($name), microseconds($peer),
       (speedup(seconds("runtime/" + $peer); seconds("runtime/" + $name)) | fixed(1))]);

def bookkeeping:
  table(["Bytes a leaf", "`stats()`", "The heap's growth"]; 1;
    (["Without overlap", 0], ["With an overlap of 1", 1]) as [$title, $overlap]
    | [$title, (series("runtime/bookkeeping/\($overlap)"; .reported), series("runtime/bookkeeping/\($overlap)"; .heap)
                | median | fixed(0))]);

def growth:
  table(["Statement", "ms", "MB", "10 × elements: time", "memory", "10 × tiles: time", "memory"]; 1;
    ("elementwise", "stencil", "reduction") as $work
    | [("12000/40", "120000/40", "12000/4") as $size
       | [series("runtime/growth/\($work)/\($size)"; .seconds * 1e3),
          series("runtime/growth/\($work)/\($size)"; .MB)]
       | map(median)] as [$base, $elements, $tiles]
    | [$work, ($base[] | figure), ($elements, $tiles | (0, 1) as $k | over(.[$k]; $base[$k]) | fixed(1))]);

def long_loop:
  table(["Statements so far", "The larger rank's MB"]; 1;
    ["100,000", (series("runtime/long_loop"; .MB_early) | spread)],
    ["1,000,000", (series("runtime/long_loop"; .MB_end) | spread)]);

def barriers:
  table(["Program", "Noise", "Point to point, s", "`--lockstep`, s", "Speed-up"]; 2;
    (["LU, n = \(samples("barriers/lu/calm/free")[0].size)", "lu"],
     ["CCSD, \(samples("barriers/ccsd/calm/free")[0].molecule), frozen core", "ccsd"]) as [$title, $name]
    | (["none", "calm"], ["`--jitter 20`", "jitter"]) as [$noise, $key]
    | [seconds("barriers/\($name)/\($key)/\("free", "lockstep")")] as [$free, $lockstep]
    | [$title, $noise, ($free, $lockstep | spread), (speedup($free; $lockstep) | fixed(2))]);

# Each row is a title and a sample's name; the first is the base.
def costs($title; $rows):
  table([$title, "Seconds", "Cost, %", "MiB"]; 1;
    $rows[] as [$flags, $name]
    | [$flags, (seconds($name) | spread),
       (speedup(seconds($rows[0][1]); seconds($name)) | if . then 100 * (. - 1) else . end | fixed(0)),
       mebibytes($name)]);

def placement:
  (seconds("placement/front/serial") | median) as $serial | (samples("placement/front/fixed")[0].ranks) as $ranks
  | table(["Work", "Placement", "Seconds", "Speed-up", "Times perfect balance"]; 2;
      (["12 to 1", "skewed"], ["Even", "even"], ["`hta-front`", "front"]) as [$title, $work]
      | ("fixed", "rebalance", "anywhere") as $how | seconds("placement/\($work)/\($how)") as $times
      | [$title, $how, ($times | spread), (speedup($times; seconds("placement/\($work)/fixed")) | fixed(2)),
         (if $work == "front" then over($times | median; over($serial; $ranks)) else null end | fixed(2))]);

def composite:
  table(["Work", "On", "Dense, s", "With the codec, s", "Speed-up", "Dense, MiB", "With the codec, MiB", "Part of the bytes sent"]; 2;
    (["Banded Cholesky, n = 7680", "banded"], ["A wave from a point, 3072²", "wave"], ["A smooth field, 400³", "field"],
     ["Dense Cholesky, n = 5120", "cholesky"], ["Noise: sums and products, 4096²", "elementwise"],
     ["Noise: `convolve`", "convolve"], ["Noise: `neighbor`", "neighbor"]) as [$title, $work]
    | ("threads", "ranks") as $how | ["composite/\($work)/\($how)/\("dense", "codec")"] as [$dense, $codec]
    | [$title, $how, (seconds($dense, $codec) | spread), (speedup(seconds($codec); seconds($dense)) | fixed(2)),
       mebibytes($dense, $codec),
       (over(series($codec; .bytes_sent) | median; series($dense; .bytes_sent) | median) | fixed(2))]);

def affine:
  table(["Loop", "Seconds", "Speed-up over the best rectangles", "MB sent"]; 1;
    (["OpenMP, plain", "plain"], ["OpenMP, the best rectangles", "best"], ["HTA, rectangles", "rectangles/threads"],
     ["HTA, polygons", "polygons/threads"], ["HTA, rectangles on ranks", "rectangles/ranks"],
     ["HTA, polygons on ranks", "polygons/ranks"]) as [$title, $name]
    | seconds("affine/\($name)") as $times
    | [$title, ($times | spread), (speedup($times; seconds("affine/best")) | fixed(2)),
       (over(series("affine/\($name)"; .bytes_sent // 0) | median; 1e6) | fixed(0))]);

def overhead_tables:
  {affine: affine, composite: composite, placement: placement, tasks: tasks, statements: statements, steps: steps, bookkeeping: bookkeeping, growth: growth,
   long_loop: long_loop, barriers: barriers,
   trace: costs("`hta-mg --class B`"; [["As it is", "trace/off"], ["`--trace FILE`", "trace/on"]]),
   faults: costs("`hta-heat --steps 300`"; [["As it is", "faults/none"], ["`--contain 10`", "faults/contain"],
                 ["`--checkpoint FILE --checkpoint-every 10`", "faults/checkpoint"]])};
