# The tables of what the runtime, barriers, traces and defences against faults cost.
include "format";

def microseconds($name): seconds("runtime/" + $name) | scaled(1e6) | spread;

def tasks:
  table(["µs", "HTA", "OpenMP", "StarPU"]; 1;
    (["A near-empty task", "task"], ["The smallest efficient task", "smallest_task"]) as [$title, $name]
    | (["LU", "lu"], ["stencil", "stencil"]) as [$graph, $key]
    | ["\($title), \($graph) graph", microseconds("\($name)/\($key)/\("hta", "openmp", "starpu")")]);

def steps:
  table(["µs", "HTA", "Plain MPI"]; 1;
    (["A statement on 1 leaf, on threads", "statement/1"],
     ["A statement on 64 leaves, on threads", "statement/64"],
     ["A tile's round trip, 8 bytes", "round_trip/hta/1"],
     ["A tile's round trip, 128 KiB", "round_trip/hta/16384"],
     ["A stencil step with halos of 8 bytes", "halo/hta/1"],
     ["A stencil step with halos of 32 KiB", "halo/hta/4096"],
     ["A sum and its `get`", "reduction/hta"]) as [$title, $name]
    | [$title, microseconds($name),
       if $name | test("hta") then microseconds($name | sub("hta"; "mpi")) else "–" end]);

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

def overhead_tables:
  {tasks: tasks, steps: steps, growth: growth, long_loop: long_loop, barriers: barriers,
   trace: costs("`hta-mg --class B`"; [["As it is", "trace/off"], ["`--trace FILE`", "trace/on"]]),
   faults: costs("`hta-heat --steps 300`"; [["As it is", "faults/none"], ["`--contain 10`", "faults/contain"],
                 ["`--checkpoint FILE --checkpoint-every 10`", "faults/checkpoint"]])};
