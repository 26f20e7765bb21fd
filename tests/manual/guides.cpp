// Runs the snippets of the manual, and checks what they compute.

#include <exception>
#include <hta/mpi.hpp>
#include <iostream>

#include "affine.hpp"
#include "algorithms.hpp"
#include "arrays.hpp"
#include "composite.hpp"
#include "files.hpp"
#include "numpy.hpp"
#include "tracing.hpp"

int main() try {
  using namespace manual;
  hta::Context ctx(hta::default_executor());
  for (const auto snippets : {making,        views,        statements,      reductions,
                              kernels,       unequal_cuts, tasks,           budgets,
                              placement,     numpy_idioms, stencils,        shadows,
                              fluxes,        walls,        transforms,      lu_in_four_statements,
                              dense_solve,   contractions, einsum,          integrals,
                              least_squares, npy_files,    sparse_solve,    checkpoints,
                              domains,       traces,       cells_and_nodes, sweeps,
                              tuning,        codecs,       affine_reads}) {
    snippets(ctx);
    ctx.wait();
  }
  dry_run();
  own_executor();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
