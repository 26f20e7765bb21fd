// The algorithms' statements, which compile beside the array statements of main.cpp.

#include "algorithms.hpp"

#include <utility>
#include <vector>

#include "factorisations.hpp"
#include "orthogonal.hpp"
#include "products.hpp"
#include "sparse_products.hpp"
#include "tensors.hpp"
#include "transforms.hpp"

namespace random_test {
namespace {

/// The same few statements in each round, so that their plans and panels are used again.
void tensor_rounds(ProgramState& p) {
  Tensors tensors(p);
  std::vector<std::pair<index_t, index_t>> statements(p.script.between(1, 3));
  for (auto& [formula, kind] : statements) {
    formula = p.script.between(0, std::ssize(model::formulas()) - 1);
    kind = p.script.between(0, 2);
  }
  for (index_t rounds = p.script.between(2, 4); rounds > 0; --rounds) {
    for (const auto& [formula, kind] : statements) tensors.run(model::formulas()[formula], kind);
    if (p.script.one_in(2)) tensors.exchange_with_arrays();
    if (p.script.one_in(3)) tensors.swap_twins();
    if (p.script.one_in(3)) p.interlude();
  }
}

/// Assembling a sparse matrix waits, so `fuse` gets a dense one.
void sparse_or_dense(ProgramState& p) { p.may_wait ? sparse_products(p) : vector_product(p); }

}  // namespace

void add_algorithm(ProgramState& program, int rank) {
  using Algorithms = std::vector<void (*)(ProgramState&)>;
  static const Algorithms of_vectors{vector_product, sparse_or_dense, sparse_or_dense,
                                     divide<1>,      lu_with_pivots,  transform_and_back<1>};
  static const Algorithms of_matrices{
      matrix_product,      matrix_product,        matrix_product,          scale_columns,
      vector_product,      lu_with_pivots,        lu_without_pivots,       cholesky,
      divide<2>,           transform_and_back<2>, real_transform_and_back, tensor_rounds,
      factor_and_multiply, least_squares};
  static const Algorithms of_others{transform_and_back<4>, transform_and_back<4>, tensor_rounds};
  const Algorithms& list = rank == 1 ? of_vectors : rank == 2 ? of_matrices : of_others;
  list[program.script.between(0, std::ssize(list) - 1)](program);
}

}  // namespace random_test
