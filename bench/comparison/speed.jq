# The tables of the programs and of the library's algorithms, by their names in page.md.
include "format";
include "contests";

def versus($ours; $theirs; $factor):
  [($ours, $theirs | scaled($factor) | spread), (speedup($ours; $theirs) | fixed(2))];

def programs:
  table(["Program", "On", "Peer", "HTA, s", "Peer, s", "Speed-up", "HTA, MiB", "Peer, MiB"]; 3;
    contests as $c | [$c.title, $c.mode, $c.peer] + versus(seconds($c.ours); seconds($c.theirs); 1)
      + [mebibytes($c.ours, $c.theirs)]);

def arrays:
  table(["Statement", "HTA, ms", "OpenMP, ms", "Speed-up"]; 1;
    (["A = B + 3.0 * C", "triad"], ["A = B * C + D * E - F", "five_operands"], ["dot(B, C)", "dot"],
     ["A = B", "copy"], ["A = transpose(B)", "transpose", "copy"]) as [$code, $ours, $theirs]
    | ["`\($code)`"]
      + versus(seconds("arrays/\($ours)/hta"); seconds("arrays/\($theirs // $ours)/openmp"); 1e3));

def one_thread:
  table(["Statement", "HTA, ms", "The loop, ms", "Speed-up"]; 1;
    (["`pow(P, 2)`", "square"], ["`max(abs(P - R))`", "largest_change"],
     ["The sum of four slices with steps of 2", "restriction"],
     ["Four additions to such slices", "prolongation"],
     ["A divergence, from shifted slices of staggered arrays", "divergence"],
     ["Red-black Gauss-Seidel, with `checkerboard`", "red_black"], ["The same sweep in `fuse`", "red_black_fused"],
     ["`W = Q + 2 * Q`", "short_axis"], ["One component of `Q` times another", "component"],
     ["A difference of two neighbours of `Q`", "short_neighbors"],
     ["`sum(T, 0)`", "column_sums"], ["`sum(T, 1)`", "row_sums"], ["`sum(T * T, 1)`", "row_squares"],
     ["`X` times the sum of three vectors under `repmat`", "broadcast"],
     ["The same with `generate`", "generate"], ["`sum(sum(real(X), 2), 0)`", "profile"]) as [$title, $name]
    | [$title] + versus(seconds("arrays/\($name)/hta"); seconds("arrays/\($name)/loop"); 1e3));

def heat:
  table(["Kernel", "OpenMP loop, s", "Without `fuse`, s", "With `fuse`, s", "Speed-up", "On ranks, s"]; 1;
    ("heat1d", "heat2d", "heat3d", "jacobi2d", "7point3d") as $kernel
    | [seconds("heat/\($kernel)/" + ("openmp", "unfused", "threads", "ranks"))] as [$loop, $unfused, $fused, $ranks]
    | ["`\($kernel)`", ($loop, $unfused, $fused | spread), (speedup($fused; $loop) | fixed(2)), ($ranks | spread)]);

def dense:
  table(["Operation", "n", "On", "Peer", "HTA, GFLOP/s", "Peer, GFLOP/s", "Speed-up"]; 4;
    ([.[].name | scan("^linalg/[a-z]+/([0-9]+)")[0] | tonumber] | unique | reverse[]) as $n
    | (["LU", "lu", "hta", "peer", "dgetrf"], ["LU, tournament", "lu", "tournament", "peer", "dgetrf"],
       ["LU, beside MKL", "lu", "hta", "mkl", "dgetrf"], ["QR", "qr", "hta", "peer", "dgeqrf"],
       ["LU, plain peer", "lu", "hta", "plain-peer", "dgetrf"],
       ["Whole mixed solve", "lu", "mixed", "peer", "dgetrf"], ["Cholesky", "cholesky", "hta", "peer", "dpotrf"],
       ["`matmul`", "matmul", "hta", "peer", "dgemm"]) as [$title, $operation, $side, $peer, $routine]
    | ("threads", "ranks") as $mode
    | ["linalg/\($operation)/\($n)/\($mode)/" + ($side, $peer)] as [$ours, $theirs]
    | samples($theirs)[0].peer_block as $block | select($block and samples($ours) != [])
    | [$title, "\($n)", $mode, if $mode == "ranks" then "`p\($routine)`, \($block)" else "`\($routine)`" end,
       (series($ours, $theirs; .gflops) | spread), (speedup(seconds($ours); seconds($theirs)) | fixed(2))]);

def tall:
  table(["Operation", "Peer", "HTA, ms", "Peer, ms", "Speed-up", "HTA on ranks, ms"]; 2;
    (["`lstsq(A, b)`", "lstsq/1", "dgels"], ["`svd(A)`", "svd/1", "dgesdd"], ["A x", "apply/1", "dgemv"],
     ["Aᵀ y", "project/1", "dgemv"], ["A X, 8 columns", "apply/8", "dgemm"], ["Aᵀ Y, 8 columns", "project/8", "dgemm"])
      as [$title, $name, $routine]
    | [$title, "`\($routine)`"] + versus(seconds("tall/\($name)/threads/hta"); seconds("tall/\($name)/threads/peer"); 1e3)
      + [seconds("tall/\($name)/ranks/hta") | scaled(1e3) | spread]);

def pivot_growth:
  table(["Matrix", "n", "Growth, partial", "Tournament", "Residual, partial", "Tournament"]; 1;
    (.[] | select(.name | test("^growth/.*/partial")) | .name | split("/")[1]) as $matrix
    | [samples("growth/\($matrix)/" + ("partial", "tournament"))[0]] as $both
    | [$matrix, "\($both[0].size)", ($both[].growth, $both[].residual | tostring)]);

def panels:
  table(["P", "N", "Pivoting", "Messages on a panel's path", "MB on it", "Peak MB", "MB sent"]; 3;
    .[] | select(.name == "panel")
    | ["\(.ranks)", "\(.size)", .pivoting, "\(.path_messages)", (.path_bytes, .peak_bytes, .bytes_sent | . / 1e6 | figure)]);

def dense_checks:
  dense_sizes[0] as $n
  | table(["`hta-lu --size \($n)`", "On", "Scaled residual", "Largest process, MiB", "Of the matrix"]; 2;
    (["LU", "hta"], ["`--mixed`", "mixed"]) as [$title, $side] | ("threads", "ranks") as $mode
    | "linalg/lu/\($n)/\($mode)/\($side)" as $name | (series($name; .peak_rss_bytes) | max) as $bytes
    | [$title, $mode, (series($name; .residual) | max | figure), (over($bytes; 1048576) | fixed(0)),
       (over($bytes; 8 * pow($n // 0; 2)) | fixed(2))]);

def sparse:
  table(["Matrix", "HTA, ms", "The loop, ms", "Speed-up"]; 1;
    (["NAS CG class B, 75,000 rows", "npb"], ["Seven-point Laplacian, 128³ rows", "laplacian"],
     ["Power law, 2²⁰ rows", "power_law"]) as [$title, $name]
    | [$title] + versus(seconds("sparse/\($name)"); series("sparse/\($name)"; .csr_ms / 1e3); 1e3));

def fft:
  table(["Shape", "Tiling", "On", "HTA, ms", "FFTW, ms", "Speed-up"]; 3;
    ([.[].name | select(startswith("fft/") and (endswith("/real") | not))] | unique | reverse)[] as $name
    | ($name / "/") as [$_, $mode, $shape, $tiling]
    | [($shape | gsub("x"; " × ") | sub("16777216"; "2²⁴")),
       {slabs: "A slab for each rank", default: "The library's own"}[$tiling], $mode]
      + versus(series($name; .hta_ms); series($name; .fftw_ms); 1));

def rfft:
  table(["Shape", "Peer", "`rfft`, ms", "Peer, ms", "Speed-up", "`irfft`, ms", "`fft`, ms", "`rfft` / `fft`"]; 2;
    ([.[].name | select(test("^(fft|mkl)/.*/real$"))] | unique)[] as $name
    | ($name / "/") as [$peer, $_, $shape]
    | [($shape | gsub("x"; " × ")), {fft: "FFTW", mkl: "MKL"}[$peer]]
      + versus(series($name; .hta_ms); series($name; .fftw_ms); 1)
      + versus(series($name; .inverse_ms); series($name; .complex_ms); 1)[:2]
      + versus(series($name; .complex_ms); series($name; .hta_ms); 1)[2:]);

def ccsd:
  table(["Molecule", "Program", "On", "Seconds", "Times ours", "MiB"]; 3;
    molecules[] as $molecule
    | (["`hta-tce`", "ranks", "hta"], ["`hta-tce --no-reuse`", "ranks", "no-reuse"], ["NWChem", "ranks", "peer"],
       ["NWChem with `2eorb`", "ranks", "2eorb"], ["`hta-tce`", "threads", "hta"], ["PySCF", "threads", "peer"])
      as [$title, $mode, $side]
    | ["ccsd/\($molecule)/\($mode)/" + ("hta", $side)] as [$ours, $name] | select(samples($name) != [])
    | [($molecule | gsub("-"; " ")), $title, $mode, (seconds($name) | spread),
       (speedup(seconds($ours); seconds($name)) | fixed(2)), mebibytes($name)]);

def triples:
  table(["Molecule", "Program", "On", "Seconds", "Times ours on threads", "MiB"]; 3;
    molecules[] as $molecule
    | (["`hta-tce`", "threads/hta"], ["`hta-tce`", "ranks/hta"], ["PySCF", "threads/peer"]) as [$title, $side]
    | ["triples/\($molecule)/" + ("threads/hta", $side)] as [$ours, $name] | select(samples($name) != [])
    | [($molecule | gsub("-"; " ")), $title, ($side | split("/")[0]), (seconds($name) | spread),
       (speedup(seconds($ours); seconds($name)) | fixed(2)), mebibytes($name)]);

def contraction:
  table(["Block edge", "With reuse, GFLOP/s", "Without, GFLOP/s", "One `dgemm`, GFLOP/s"]; 1;
    (3, 6, 12) as $edge
    | ["\($edge)", (series("contraction/" + ("contraction/block:\($edge)/reuse:\(1, 0)", "dgemm"); .flops / 1e9)
                    | spread)]);

def tuning:
  def percent(f): series("tuning/tuned"; f * 100) | spread;
  table(["Figure", "Value"]; 1;
    ["Policies; trials", (samples("tuning/tuned")[0] | "\(.policies | fixed(0)); \(.trials | fixed(0))")],
    ["Mean accuracy over all policies, %", percent(.accuracy)], ["Noise, %", percent(.noise)],
    ["The tuner's own estimate of its error, %", percent(.model_error)],
    ["The chosen policy's time over the best's", (series("tuning/tuned"; .chosen_over_best) | spread)],
    ((["the reference's defaults: DGZ, 2 group sets, no blocks", "plain"], ["our defaults", "default"]) as [$title, $name]
     | ["Its speed-up over \($title)", (speedup(seconds("tuning/tuned"); seconds("tuning/\($name)")) | fixed(2))]));

def speed_tables:
  {tuning: tuning, programs: programs, arrays: arrays, one_thread: one_thread, heat: heat, dense: dense,
   tall: tall, pivot_growth: pivot_growth, panels: panels,
   dense_checks: dense_checks, sparse: sparse, fft: fft, rfft: rfft, ccsd: ccsd,
   triples: triples, contraction: contraction};
