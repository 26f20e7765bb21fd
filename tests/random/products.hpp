#pragma once

// Dense products. Their sums are of integers far below 2^53, so any order gives the same result.

#include <array>
#include <hta/linalg.hpp>
#include <string>

#include "matrices.hpp"
#include "program.hpp"
#include "trials.hpp"

namespace random_test {

using model::matrix_shape;

/// A vector, a matrix or the transpose of one, with its values as the product sees them.
template <int N>
struct Factor {
  /// Of that shape, once it is flipped.
  static Factor draw(ProgramState& p, index_t rows, index_t columns) {
    const bool flipped = N == 1 ? columns != 1 : p.script.one_in(3);
    return {p.pool<N>().source(flipped ? matrix_shape(columns, rows) : matrix_shape(rows, columns)),
            flipped};
  }

  auto operator*() const {
    if constexpr (N == 1) {
      return *operand;
    } else {
      return flipped ? hta::transpose(*operand) : hta::permute(*operand, {0, 1});
    }
  }

  model::Values read() const {
    return flipped ? model::transposed(operand.model.read()) : operand.model.read();
  }

  std::string name() const {
    return flipped && N == 2 ? text("transpose(", operand.name, ')') : operand.name;
  }

  Operand<N> operand;
  bool flipped;
};

/// Every form of statement is `t = keeps * t + scale * matmul(a, b)`.
struct ProductForm {
  const char* spelling;
  double keeps;
  double scale;
};

inline constexpr std::array<ProductForm, 7> product_forms{{{"t = matmul(a, b)", 0, 1},
                                                           {"t += matmul(a, b)", 1, 1},
                                                           {"t -= matmul(a, b)", 1, -1},
                                                           {"t = 2 * matmul(a, b)", 0, 2},
                                                           {"t = t - matmul(a, b)", 1, -1},
                                                           {"t += matmul(-a, b)", 1, -1},
                                                           {"t = matmul(a, b) - t", -1, 1}}};

template <int N, int L, int R>
void multiply(ProgramState& p, const Operand<N>& t, const Factor<L>& a, const Factor<R>& b) {
  const index_t kind = p.script.between(0, std::ssize(product_forms) - 1);
  const ProductForm& form = product_forms[kind];
  const model::Values old = t.model.read(), ab = model::product(a.read(), b.read());
  p.script.note(text(form.spelling, "; t: ", t.name, " a: ", a.name(), " b: ", b.name()));
  perform(p, t, a.operand, b.operand.model.array().absent.empty(), [&] {
    if (kind == 0) *t = hta::matmul(*a, *b);
    if (kind == 1) *t += hta::matmul(*a, *b);
    if (kind == 2) *t -= hta::matmul(*a, *b);
    if (kind == 3) *t = 2.0 * hta::matmul(*a, *b);
    if (kind == 4) *t = *t - hta::matmul(*a, *b);
    if (kind == 5) *t += hta::matmul(-*a, *b);
    if (kind == 6) *t = hta::matmul(*a, *b) - *t;
  });
  p.assigned(t, [&](const Point& i) {
    return form.keeps * old[i] + form.scale * ab.data[old.position(i)];
  });
}

/// Thin results and long sums have algorithms of their own. A sum is long from 64 times the
/// result's larger extent.
inline index_t draw_depth(Script& script, bool is_long) {
  if (is_long) return script.between(128, 160);
  return script.one_in(30) ? 0 : script.between(1, 21);
}

inline void matrix_product(ProgramState& p) {
  constexpr index_t any = 32;
  const std::array most{matrix_shape(2, 2), matrix_shape(any, 1), matrix_shape(any, 3),
                        matrix_shape(2, any), matrix_shape(any, any)};
  const index_t kind = std::min<index_t>(p.script.between(0, 8), 4);
  const auto t = p.pool<2>().clipped(p.pool<2>().target(), most[kind]);
  const index_t depth = draw_depth(p.script, kind == 0);
  const auto a = Factor<2>::draw(p, t.model.shape()[0], depth);
  multiply(p, t, a, Factor<2>::draw(p, depth, t.model.shape()[1]));
}

inline void vector_product(ProgramState& p) {
  const bool is_long = p.script.one_in(8);
  const auto t = p.pool<1>().clipped(p.pool<1>().target(), matrix_shape(is_long ? 2 : 40, 1));
  const index_t length = t.model.shape()[0], depth = draw_depth(p.script, is_long);
  if (p.script.one_in(2)) {
    const auto a = Factor<2>::draw(p, length, depth);
    return multiply(p, t, a, Factor<1>::draw(p, depth, 1));
  }
  const auto x = Factor<1>::draw(p, 1, depth);
  multiply(p, t, x, Factor<2>::draw(p, depth, length));
}

/// A diagonal factor leaves zeros alone, so the target, the other factor, may have absent tiles.
inline void scale_columns(ProgramState& p) {
  const auto t = p.pool<2>().clipped(p.pool<2>().any(), matrix_shape(32, 32));
  const Point square = matrix_shape(t.model.shape()[1], t.model.shape()[1]);
  const auto d = p.pool<2>().target(square, &t.model.array());
  const auto diagonal = [](const Point& i) { return i[0] == i[1] ? pattern(i, 1) : 0; };
  fill(p, d, model::tabulate(square, diagonal), "a diagonal matrix");
  multiply(p, t, Factor<2>{t, false}, Factor<2>{d, false});
}

}  // namespace random_test
