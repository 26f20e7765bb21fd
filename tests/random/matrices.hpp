#pragma once

// Matrices in plain loops. A vector has the shape of a matrix of one column.

#include "model.hpp"

namespace model {

inline Point matrix_shape(index_t rows, index_t columns) { return {rows, columns, 1, 1, 1, 1}; }

inline Values transposed(const Values& a) {
  return tabulate(matrix_shape(a.shape[1], a.shape[0]), [&](const Point& i) {
    return a[{i[1], i[0]}];
  });
}

inline Values product(const Values& a, const Values& b) {
  const index_t depth = a.shape[1], width = b.shape[1];
  return tabulate(matrix_shape(a.shape[0], width), [&](const Point& i) {
    double sum = 0;
    for (index_t k = 0; k < depth; ++k) sum += a.data[i[0] * depth + k] * b.data[k * width + i[1]];
    return sum;
  });
}

/// Zeros outside the triangle, and ones on the diagonal if `unit`.
inline Values triangle(const Values& a, bool lower, bool unit) {
  return tabulate(a.shape, [&](const Point& i) {
    if (i[0] == i[1]) return unit ? 1 : a[i];
    return (i[0] > i[1]) == lower ? a[i] : 0;
  });
}

}  // namespace model
