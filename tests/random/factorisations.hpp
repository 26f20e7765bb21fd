#pragma once

// Factorisations and solves. Each starts from its answer: small integers or halves, with powers of
// two on the diagonals. Every step of an elimination is then exact, in any order.

#include <cmath>
#include <functional>
#include <hta/linalg.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "matrices.hpp"
#include "products.hpp"
#include "program.hpp"
#include "trials.hpp"

namespace random_test {

inline Operand<2> square_part(ProgramState& p, const Operand<2>& matrix) {
  const index_t n = std::min(matrix.model.shape()[0], matrix.model.shape()[1]);
  return p.pool<2>().clipped(matrix, matrix_shape(n, n));
}

inline Operand<2> square_target(ProgramState& p) {
  if (!p.script.one_in(3)) return square_part(p, p.pool<2>().target());
  const index_t n = p.script.between(0, 30);
  return p.pool<2>().add(matrix_shape(n, n), Need::all_tiles);
}

/// 2, 4 or 8.
inline double power_of_two(Script& script) {
  return static_cast<double>(index_t{2} << script.between(0, 2));
}

inline model::Values small_integers(Script& script, const Point& shape) {
  return model::tabulate(shape,
                         [&](const Point&) { return static_cast<double>(script.between(-9, 9)); });
}

/// L below the diagonal and U from it on. L is at most a half, so partial pivoting has one choice,
/// and U is even, so L U has integers.
inline model::Values packed_factors(Script& script, const Point& shape) {
  return model::tabulate(shape, [&](const Point& i) {
    if (i[0] == i[1]) return script.one_in(2) ? power_of_two(script) : -power_of_two(script);
    return static_cast<double>(script.between(-1, 1)) * (i[0] > i[1] ? 0.5 : 2);
  });
}

inline model::Values unpacked(const model::Values& LU) {
  return model::product(model::triangle(LU, true, true), model::triangle(LU, false, false));
}

/// Sets right sides to `matrix` X, for `solve` to overwrite with X.
template <int N, class Solve>
void solve_for(ProgramState& p, const Operand<2>& factors, const model::Values& matrix,
               const char* name, const Solve& solve) {
  const Point shape = matrix_shape(matrix.shape[0], N == 1 ? 1 : p.script.between(0, 12));
  const auto b = p.pool<N>().target(shape, &factors.model.array());
  const model::Values X = small_integers(p.script, shape);
  fill(p, b, model::product(matrix, X), "right sides");
  p.script.note(text(name, " with ", factors.name, " of ", b.name, ';'));
  perform(p, b, factors, true, [&] { solve(*b); });
  b.model.write(X);
}

template <class Solve>
void solve_some(ProgramState& p, const Operand<2>& factors, const model::Values& matrix,
                const char* name, const Solve& solve) {
  for (index_t count = p.script.between(0, 2); count > 0; --count) {
    if (p.script.one_in(2)) {
      solve_for<1>(p, factors, matrix, name, solve);
    } else {
      solve_for<2>(p, factors, matrix, name, solve);
    }
  }
}

/// The other statements count on integers.
inline void remove_halves(ProgramState& p, const Operand<2>& a) {
  const model::Values old = a.model.read();
  p.script.note(text(a.name, " *= 2;"));
  *a *= 2.0;
  p.assigned(a, [&](const Point& i) { return 2 * old[i]; });
}

inline void lu_with_pivots(ProgramState& p) {
  const auto a = square_target(p);
  const index_t n = a.model.shape()[0];
  // A tournament has only one outcome if L is the identity.
  const bool tournament = p.script.one_in(3);
  model::Values LU = packed_factors(p.script, a.model.shape());
  if (tournament) LU = model::triangle(LU, false, false);
  model::Values matrix = unpacked(LU);
  std::vector<double> swaps(n);
  for (index_t row = n - 1; row >= 0; --row) {
    const index_t other = p.script.one_in(4) ? row : p.script.between(row, n - 1);
    swaps[row] = static_cast<double>(other);
    for (index_t k = 0; k < n; ++k) std::swap(matrix.data[row * n + k], matrix.data[other * n + k]);
  }
  fill(p, a, matrix, "shuffled rows of L U");
  p.script.note(text("pivots = lu_factor(", a.name, tournament ? ", tournament);" : ");"));
  std::optional<hta::HTA<index_t, 1>> pivots;
  perform(p, a, a, true, [&] {
    pivots.emplace(
        hta::lu_factor(*a, tournament ? hta::Pivoting::tournament : hta::Pivoting::partial));
  });
  a.model.write(LU);
  solve_some(p, a, matrix, "lu_solve", [&](auto& b) { hta::lu_solve(*a, *pivots, b); });
  p.expect(std::move(*pivots), swaps, "the pivots of " + a.name);
  remove_halves(p, a);
}

inline void lu_without_pivots(ProgramState& p) {
  const auto a = square_target(p);
  const model::Values LU = packed_factors(p.script, a.model.shape());
  const model::Values matrix = unpacked(LU);
  fill(p, a, matrix, "L U");
  p.script.note(text("lu_nopivot(", a.name, ");"));
  perform(p, a, a, true, [&] { hta::lu_nopivot(*a); });
  a.model.write(LU);
  solve_some(p, a, matrix, "mldivide by lt() and ut()",
             [&](auto& b) { b = hta::mldivide((*a).ut(), hta::mldivide((*a).lt(), b)); });
  remove_halves(p, a);
}

/// What lies above the diagonal is neither read nor written.
inline void cholesky(ProgramState& p) {
  const auto a = square_target(p);
  const model::Values old = a.model.read();
  const model::Values L = model::tabulate(old.shape, [&](const Point& i) {
    if (i[0] == i[1]) return power_of_two(p.script);
    return i[0] > i[1] ? static_cast<double>(p.script.between(-2, 2)) : 0;
  });
  const model::Values matrix = model::product(L, model::transposed(L));
  const auto below_old = [&](const model::Values& lower) {
    return model::tabulate(old.shape,
                           [&](const Point& i) { return i[0] < i[1] ? old[i] : lower[i]; });
  };
  fill(p, a, below_old(matrix), "the lower half of L transpose(L)");
  p.script.note(text("cholesky(", a.name, ");"));
  perform(p, a, a, true, [&] { hta::cholesky(*a); });
  a.model.write(below_old(L));
  solve_some(p, a, matrix, "cholesky_solve", [&](auto& b) { hta::cholesky_solve(*a, b); });
}

/// By a triangle of any matrix, in place or into any view, which may overlap the triangle.
template <int N>
void divide(ProgramState& p) {
  const Factor<2> a{square_part(p, p.pool<2>().any()), p.script.one_in(3)};
  const bool lower = p.script.one_in(2), from_left = p.script.one_in(2);
  const bool unit = p.script.one_in(2) || !a.operand.model.array().absent.empty();
  const model::Values old = a.operand.model.read();
  if (!unit) {
    const auto value = [&](const Point& i) {
      return i[0] == i[1] ? power_of_two(p.script) : old[i];
    };
    fill(p, a.operand, model::tabulate(old.shape, value), "powers of two on the diagonal");
  }
  const model::Values matrix = model::triangle(a.read(), lower, unit);
  const index_t n = old.shape[0], count = N == 1 ? 1 : p.script.between(0, 12);
  const model::Values columns = small_integers(p.script, matrix_shape(n, count));
  const model::Values sides =
      model::product(from_left ? matrix : model::transposed(matrix), columns);
  const bool as_rows = N == 2 && !from_left;
  const model::Values X = as_rows ? model::transposed(columns) : columns;

  const auto b = p.pool<N>().target(X.shape, &a.operand.model.array());
  const auto t = p.script.one_in(2) ? b : p.pool<N>().target(X.shape);
  fill(p, b, as_rows ? model::transposed(sides) : sides, "right sides");
  p.script.note(text(t.name, from_left ? " = mldivide(T, b)" : " = mrdivide(b, T)", "; b: ", b.name,
                     " T: the ", unit ? "unit " : "", lower ? "lower" : "upper", " triangle of ",
                     a.name()));
  perform(p, t, b, true, [&] {
    const hta::Diagonal diagonal = unit ? hta::Diagonal::unit : hta::Diagonal::stored;
    const auto T = lower ? hta::lower_triangle(*a, diagonal) : hta::upper_triangle(*a, diagonal);
    *t = from_left ? hta::mldivide(T, *b) : hta::mrdivide(*b, T);
  });
  t.model.write(X);
  const model::Values left_over = b.model.read();
  p.assigned(b, [&](const Point& i) { return left_over[i]; });
}

}  // namespace random_test
