# Fills in the {{names}} of page.md, and the README's table.
include "format";
include "contests";
include "speed";
include "overhead";
include "scale";
include "size";

def processor:
  machine | "\(.cores) cores of \(.processor)"
    + ({avx512f: ", with AVX-512", avx2: ", with AVX2"}[.vectors] // "");

def setting:
  machine as $m | (samples("nas/mg/ranks/peer")[0]) as $npb
  | def peer($title; $pattern; $version):
      [$title, if any(.name | test($pattern)) then $version else "Not at hand, and left out" end];
    table(["Part", "Version"]; 2;
      ["Processor", "\(processor); \($m.caches)"
                    + if $m.hypervisor == "" then "" else "; a \($m.hypervisor) virtual machine" end],
      ["Memory", "\($m.memory / pow(2; 30) | fixed(0)) GiB; transparent huge pages: `\($m.huge_pages)`"],
      ["System", "\($m.system), \($m.mpi), oneTBB \($m.tbb)"],
      ["HTA", "commit `\($m.commit)`"],
      ["Compiler", "\($m.compiler), `\($m.flags)`"],
      ["OpenBLAS", "\($m.openblas), with its \($m.openblas_core) kernels, for both sides"],
      peer("ScaLAPACK"; "^linalg/.*/ranks/peer"; $m.scalapack),
      peer("NPB"; "^nas/.*/peer"; "\($npb.version), in Fortran, `\($npb.flags)`"),
      peer("LULESH"; "^lulesh/.*/peer"; "2.0, with OpenMP, `-O3 -march=native`"),
      peer("Kripke"; "^kripke/.*/GDZ"; "1.2.7, with OpenMP and MPI, `-O3 -march=native`"),
      peer("FFTW"; "^fft/"; $m.fftw),
      peer("NWChem"; "^ccsd/.*/ranks/peer"; $m.nwchem),
      peer("PySCF"; "^ccsd/.*/threads/peer"; map(select(.name | test("^ccsd/.*/threads/peer")))[0].version),
      peer("StarPU"; "/starpu$"; $m.starpu));

def page($text):
  (speed_tables + overhead_tables + scale_tables + size_tables
   + {setting: setting, cores: "\(machine.cores)", rounds: "\(machine.rounds)",
      title: (if machine.quick then "Performance: a trial with small sizes" else "Performance" end)})
  as $parts
  | $text | rtrimstr("\n") | gsub("{{(?<name>\\w+)}}"; $parts[.name] // error("page.md: no part \(.name)"));

# The sections whose samples a chapter shows.
def sections_of($title):
  {"Programs": ["linalg", "nas", "heat", "lulesh", "kripke", "ccsd"], "Programmability": ["programmability"],
   "Array statements": ["arrays"], "Stencils": ["heat"], "Dense linear algebra": ["linalg"], "Pivoting": ["pivoting"],
   "Sparse matrices": ["sparse"], "Fourier transforms": ["fft"], "Tensors": ["ccsd", "contraction"],
   "Tuning": ["tuning"], "Runtime overhead": ["runtime"], "Barriers and tracing": ["barriers"],
   "Containment and checkpoints": ["faults"], "Placement": ["placement"], "Constant and compressed leaves": ["composite"],
   "Affine reads": ["affine"], "Scale": ["scale"]}[$title]
  // error("page.md: no sections for the chapter \($title)");

def chapters: rtrimstr("\n") + "\n" | split("\n## ") | map({title: split("\n")[0], text: .});

# Unless all sections have results, only the chapters that have theirs replace those of the old page,
# and each says where it was measured.
def updated_page($text; $old; $measured):
  (page($text) | chapters) as $new | ($old | chapters) as $before
  | "These figures are from commit `\(machine.commit)`, on \(processor).\n" as $origin
  | def ready: sections_of(.title) - $measured == [];
    if $old == "" or ($new[1:] | all(ready)) then $new else
      $before[:1] + ($new[1:] | map(.title as $title
        | if ready then .text |= sub("\n\n"; "\n\n\($origin)\n") else $before[] | select(.title == $title) end))
    end
  | map(.text) | join("\n## ") | rtrimstr("\n");

def headline:
  machine.cores as $cores | [contests] as $all
  | "How many times as fast as its peer each example is, on \(processor):\n\n"
    + table(["Program", "Peers", "\($cores) threads", "\($cores) ranks"]; 2;
        ($all[] | select(.mode == "ranks").title) as $title | ($all | map(select(.title == $title))) as $pair
        | [$pair[0].title, ($pair | map(.peer) | if .[0] == .[-1] then .[0] else join(", ") end),
           (select($pair | length == 1) | "–"), (contest_speedup($pair[]) | fixed(2))]);

def readme($text):
  ["<!-- bench/compare writes from here -->\n", "<!-- to here -->"] as [$begin, $close]
  | ($text | rtrimstr("\n") | split($begin)) as [$before, $rest]
  | ($rest // "" | split($close)[1] // error("README.md lacks the two comments around its table")) as $after
  | $before + $begin + headline + "\n" + $close + $after;
