# The tables of dry runs.
include "format";

# `planning` turns a sample's planning time into the last column.
def dry_runs($name; $problem; $planning; planning):
  table(["P", $problem, "Tasks", "Messages", "MB sent", "Times the volume",
         "Peak MB", "Metadata MB", "Heap MB", $planning]; 0;
    samples("scale/" + $name) | group_by(.ranks)[] | (map(planning) | spread) as $time | .[0]
    | [(.ranks | fixed(0)), .problem, (.tasks, .messages | fixed(0)), (.bytes_sent / 1e6 | figure),
       (over(.bytes_sent; .volume) | fixed(2)),
       (.peak_bytes, .metadata_bytes, .heap_bytes | . / 1e6 | figure), $time]);

def dry_runs($name; $problem): dry_runs($name; $problem; "Planning, ms"; .planning_seconds * 1e3);

def scale_tables:
  {scale_lu: dry_runs("lu"; "N"; "Planning, µs a task"; .planning_seconds * 1e6 / .tasks),
   scale_mg: dry_runs("mg"; "Class"),
   scale_mg_weak: dry_runs("mg_weak"; "Class"; "Planning, ms a cycle";
                           .planning_seconds * 1e3 / (if .problem == "C" then 20 else 4 end)),
   scale_cg: dry_runs("cg"; "Class"), scale_ft: dry_runs("ft"; "Class"),
   scale_lulesh: dry_runs("lulesh"; "N"), scale_ccsd: dry_runs("ccsd"; "Orbitals")};
