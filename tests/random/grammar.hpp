#pragma once

// Which statements a random program draws, and how often.

#include <hta/hta.hpp>
#include <vector>

#include "algorithms.hpp"
#include "faults.hpp"
#include "grids.hpp"
#include "placement.hpp"
#include "program.hpp"
#include "reductions.hpp"
#include "remote_outputs.hpp"
#include "repeats.hpp"
#include "statements.hpp"
#include "stencils.hpp"
#include "sweeps.hpp"
#include "tasks.hpp"

namespace random_test {

template <int N>
using Statements = std::vector<void (*)(Program<N>&)>;

template <int N>
void add_one_of(Program<N>& program, const Statements<N>& list) {
  list[program.script.between(0, std::ssize(list) - 1)](program);
}

template <int N>
void add_flowing_statement(Program<N>& program) {
  static const Statements<N> flowing{elementwise<N>,
                                     scale<N>,
                                     shift<N>,
                                     permute<N>,
                                     repeat<N>,
                                     generate<N>,
                                     map_leaves<N>,
                                     map_to_other_owners<N>,
                                     execute<N>,
                                     execute_with_two_outputs<N>,
                                     execute_elsewhere<N>,
                                     add_future<N>,
                                     prioritised<N>,
                                     swap_values<N>,
                                     lifetime<N>,
                                     reduce_to_number<N>,
                                     use_future<N>,
                                     scan<N>,
                                     poison_and_overwrite<N>};
  add_one_of(program, flowing);
}

template <int N>
void add_statement(Program<N>& program);

template <int N>
void fused_block(Program<N>& program) {
  program.script.note("fuse(ctx, [&] {");
  program.may_wait = false;
  hta::fuse(program.ctx, [&] {
    for (index_t count = program.script.between(1, 8); count > 0; --count) add_statement(program);
  });
  program.may_wait = true;
  program.script.note("});");
}

template <int N>
void add_statement(Program<N>& program) {
  static const Statements<N> stencils{neighbors<N>, convolve<N>,    change_grid<N>,
                                      sweep<N>,     tridiagonal<N>, map_anywhere<N>};
  static const Statements<N> waiting{one_element<N>,       synchronise<N>, find_largest<N>,
                                     reduce_along_axis<N>, fused_block<N>, retry_in_domain<N>,
                                     move_tiles<N>,        move_tiles<N>};
  const index_t kind = program.script.between(program.may_wait ? 0 : 1, 5);
  if (kind == 0) return add_one_of(program, waiting);
  if constexpr (N == 2) {
    static const Statements<N> grids{
        stencil_of_expression, one_colour,        one_colour,      change_cells,    broadcast,
        two_targets,           scatter_and_count, cells_and_nodes, cells_and_nodes, affine_reads};
    if (kind == 3) return add_one_of(program, grids);
  }
  if (kind == 1) return add_one_of(program, stencils);
  if (kind == 2) return add_algorithm(program, N);
  add_flowing_statement(program);
}

template <int N>
void run_program(hta::Context& ctx, Script& script) {
  Program<N> program(ctx, script);
  program.interlude = [&] { add_flowing_statement(program); };
  const Point common = program.operands.random_shape();
  for (index_t count = script.between(1, 4); count > 0; --count) {
    program.operands.add(script.one_in(2) ? common : program.operands.random_shape());
  }
  for (index_t count = script.between(1, 24); count > 0; --count) {
    if (script.one_in(16)) {
      repeat_sequence(program, [&] { add_statement(program); });
    } else {
      add_statement(program);
    }
  }
  program.compare_everything();
}

}  // namespace random_test
