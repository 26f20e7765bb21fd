#pragma once

// A sparse matrix of small integers and its products, with other statements between them.

#include <array>
#include <hta/sparse.hpp>
#include <string>
#include <vector>

#include "matrices.hpp"
#include "program.hpp"
#include "trials.hpp"

namespace random_test {

struct SparseMatrix {
  hta::SparseHTA<double> array;
  model::Values values;
  model::TileStarts tile_starts;
};

/// Full, scattered or banded. A leaf lists its entries backwards, each in two parts that add.
inline SparseMatrix draw_sparse(ProgramState& p, const Point& shape) {
  model::Array plain;
  plain.values = {shape, std::vector<double>(model::volume(shape))};
  std::string line = "S = assemble(ctx, ";
  Layouts<2> layouts(p.script, plain, line);
  const hta::Tiling<2> tiling = layouts.tiling();
  const hta::Options<2> options = layouts.options(p.ctx.ranks(), Need::nothing);
  const index_t salt = p.script.between(0, 1000) + p.script.value_shift;
  const index_t band = p.script.one_in(2) ? p.script.between(0, 8) : 100;
  const index_t least = p.script.between(-20, 21);
  p.script.note(text(line, "), with pattern ", salt, " from ", least, " in a band of ", band, ';'));

  const model::Values values = model::tabulate(shape, [&](const Point& i) {
    const bool absent = !plain.absent.empty() && plain.absent[plain.values.position(i)] != 0;
    const bool drawn = pattern(i, salt) >= static_cast<double>(least);
    return absent || !drawn || std::abs(i[0] - i[1]) > band ? 0 : pattern(i, 2);
  });
  const auto entries_of = [&](hta::Box<2> leaf) {
    std::vector<hta::Triplet<double>> entries;
    for (index_t column = leaf.end[1] - 1; column >= leaf.begin[1]; --column) {
      for (index_t row = leaf.end[0] - 1; row >= leaf.begin[0]; --row) {
        const double value = values[{row, column}];
        if (value == 0) continue;
        entries.push_back({row, column, value - 1});
        entries.push_back({row, column, 1});
      }
    }
    return entries;
  };
  const hta::Options<2> kept{.distribution = options.distribution, .present = options.present};
  if (salt % 3 != 0 || options.present)
    return {hta::assemble<double>(p.ctx, tiling, entries_of, kept), values, plain.tile_starts};
  p.script.note("which is made from its rows, by assemble_parts");
  const auto row = [&](index_t i) { return entries_of(hta::Box<2>{{i, 0}, {i + 1, shape[1]}}); };
  return {hta::assemble_parts<double>(p.ctx, tiling, shape[0], row, kept), values,
          plain.tile_starts};
}

/// Any view, a new array, or one that is cut like the matrix and so needs no copy.
inline Operand<1> sparse_vector(ProgramState& p, const SparseMatrix& S, int axis) {
  const Point shape = model::matrix_shape(S.values.shape[axis], 1);
  const index_t kind = p.script.between(0, 2);
  const Need need = axis == 0 ? Need::all_tiles : Need::nothing;
  if (kind == 0) return axis == 0 ? p.pool<1>().target(shape) : p.pool<1>().source(shape);
  if (kind == 1) return p.pool<1>().add(shape, need);
  Cuts<1> cuts{S.array.tiling().axis(axis), {}, text("S.tiling().axis(", axis, ')')};
  for (const auto& level : S.tile_starts) {
    auto& starts = cuts.starts.emplace_back();
    starts.fill({0});
    starts[0] = level[axis];
  }
  return p.pool<1>().add(shape, need, &cuts);
}

inline void sparse_product(ProgramState& p, const SparseMatrix& S, const Operand<1>& y,
                           const Operand<1>& x) {
  const index_t kind = std::max<index_t>(p.script.between(-2, 2), 0);
  const model::Values old = y.model.read(), Sx = model::product(S.values, x.model.read());
  p.script.note(text(y.name, std::array{" = matmul(S, ", " -= matmul(S, ", " = matmul(S, -"}[kind],
                     x.name, ");"));
  const bool reaches = std::any_of(Sx.data.begin(), Sx.data.end(), [](double v) { return v != 0; });
  perform(p, y, x, reaches, [&] {
    if (kind == 0) *y = hta::matmul(S.array, *x);
    if (kind == 1) *y -= hta::matmul(S.array, *x);
    if (kind == 2) *y = hta::matmul(S.array, -*x);
  });
  p.assigned(y,
             [&](const Point& i) { return kind == 0 ? Sx[i] : (kind == 1 ? old[i] : 0) - Sx[i]; });
}

/// Products with the same vectors reuse a plan. A matrix keeps eight, so some runs have more.
inline void sparse_products(ProgramState& p) {
  const index_t rows = p.script.between(0, 40);
  const index_t columns = p.script.one_in(2) ? rows : p.script.between(0, 40);
  const SparseMatrix S = draw_sparse(p, model::matrix_shape(rows, columns));
  for (index_t pairs = p.script.one_in(12) ? 12 : p.script.between(1, 2); pairs > 0; --pairs) {
    auto y = sparse_vector(p, S, 0);
    auto x = rows == columns && p.script.one_in(4) ? y : sparse_vector(p, S, 1);
    for (index_t count = p.script.between(1, 3); count > 0; --count) {
      sparse_product(p, S, y, x);
      if (p.script.one_in(3)) p.interlude();
      if (rows == columns && x.model.array().absent.empty() && p.script.one_in(2)) std::swap(x, y);
    }
  }
}

}  // namespace random_test
