#pragma once

// QR, least squares and the SVD, in small panels and leaves. Their results are rounded to the
// integers that they stand for.

#include <algorithm>
#include <hta/linalg.hpp>

#include "factorisations.hpp"

namespace random_test {

inline hta::detail::QrLeaves draw_qr_leaves(ProgramState& p) {
  const index_t width = p.script.between(2, 12), height = width * p.script.between(1, 3);
  p.script.note(text("QR works in leaves of ", height, " x ", width, ';'));
  return {width, height};
}

inline void factor_and_multiply(ProgramState& p) {
  const auto a = p.pool<2>().target();
  const Point shape = a.model.shape();
  const model::Values values = small_integers(p.script, shape);
  fill(p, a, values, "small integers");
  const auto leaves = draw_qr_leaves(p);
  const bool by_qr = shape[0] >= shape[1] && p.script.one_in(2);
  p.script.note(text(a.name, " = the product of its ", by_qr ? "QR" : "SVD", ';'));
  perform(p, a, a, true, [&] {
    if (by_qr) {
      const auto [Q, R] = hta::detail::thin_qr<double>(hta::detail::matrix_of(*a), leaves);
      *a = hta::floor(hta::matmul(Q, R) + 0.5);
    } else {
      auto [U, s, Vh] = hta::detail::thin_svd<double>(*a, leaves);
      U *= hta::broadcast(s, U.shape());
      *a = hta::floor(hta::matmul(U, Vh) + 0.5);
    }
  });
}

inline void least_squares(ProgramState& p) {
  if (!p.may_wait) return factor_and_multiply(p);
  const auto whole = p.pool<2>().target();
  const index_t m = whole.model.shape()[0], n = std::min(m, whole.model.shape()[1]);
  const auto a = p.pool<2>().clipped(whole, matrix_shape(m, n));
  model::Values matrix = small_integers(p.script, a.model.shape());
  for (index_t j = 0; j < n; ++j) matrix.data[j * n + j] = static_cast<double>(10 * n);
  fill(p, a, matrix, "a dominant diagonal");
  const model::Values X = small_integers(p.script, matrix_shape(n, p.script.between(0, 5)));
  const auto b = p.pool<2>().target(matrix_shape(m, X.shape[1]), &a.model.array());
  fill(p, b, model::product(matrix, X), "right sides");
  const auto leaves = draw_qr_leaves(p);
  p.script.note(text("lstsq(", a.name, ", ", b.name, ");"));
  auto found = hta::detail::least_squares<double>(hta::detail::matrix_of(*a),
                                                  hta::detail::matrix_of(*b), leaves);
  found = hta::floor(found + 0.5);
  p.expect(std::move(found), X.data, "the least squares of " + a.name);
}

}  // namespace random_test
