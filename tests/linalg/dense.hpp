#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <hta/linalg/matrix_ref.hpp>
#include <limits>
#include <vector>

// Matrices on one rank and plain loops over them: the reference for every test of this suite.

namespace dense {

using hta::index_t;
using Wide = std::complex<double>;

/// Row-major, and in the widest type whatever is being tested.
struct Matrix {
  index_t rows = 0;
  index_t columns = 0;
  std::vector<Wide> values = std::vector<Wide>(rows * columns);

  Wide& operator()(index_t i, index_t j) { return values[i * columns + j]; }
  const Wide& operator()(index_t i, index_t j) const { return values[i * columns + j]; }

  friend bool operator==(const Matrix&, const Matrix&) = default;
};

template <class F>
Matrix make(index_t rows, index_t columns, F element) {
  Matrix result{rows, columns};
  for (index_t i = 0; i < rows; ++i) {
    for (index_t j = 0; j < columns; ++j) result(i, j) = element(i, j);
  }
  return result;
}

template <class T>
T narrow(Wide value) {
  if constexpr (hta::detail::BlasComplex<T>) {
    return T(value);
  } else {
    return static_cast<T>(value.real());
  }
}

template <class T>
inline constexpr double epsilon = std::numeric_limits<hta::detail::RealPart<T>>::epsilon();

/// Multiples of 1/64 in [-1, 1): short sums of their products are exact in every type.
inline Matrix random(index_t rows, index_t columns, std::uint64_t seed, bool complex) {
  const auto next = [&] {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return static_cast<double>(seed >> 57) / 64 - 1;
  };
  return make(rows, columns, [&](index_t, index_t) { return Wide{next(), complex ? next() : 0}; });
}

template <class T>
Matrix random(index_t rows, index_t columns, std::uint64_t seed) {
  return random(rows, columns, seed, hta::detail::BlasComplex<T>);
}

inline Matrix transpose(const Matrix& a) {
  return make(a.columns, a.rows, [&](index_t i, index_t j) { return a(j, i); });
}

inline Matrix adjoint(const Matrix& a) {
  return make(a.columns, a.rows, [&](index_t i, index_t j) { return std::conj(a(j, i)); });
}

inline Matrix operator*(const Matrix& a, const Matrix& b) {
  return make(a.rows, b.columns, [&](index_t i, index_t j) {
    Wide sum = 0;
    for (index_t p = 0; p < a.columns; ++p) sum += a(i, p) * b(p, j);
    return sum;
  });
}

inline Matrix operator*(double factor, const Matrix& a) {
  return make(a.rows, a.columns, [&](index_t i, index_t j) { return factor * a(i, j); });
}

inline Matrix operator+(const Matrix& a, const Matrix& b) {
  return make(a.rows, a.columns, [&](index_t i, index_t j) { return a(i, j) + b(i, j); });
}

inline Matrix operator-(const Matrix& a, const Matrix& b) { return a + -1 * b; }

inline Matrix identity(index_t n) {
  return make(n, n, [](index_t i, index_t j) { return i == j ? 1.0 : 0.0; });
}

inline Matrix triangle(const Matrix& a, bool lower, bool unit) {
  return make(a.rows, a.columns, [&](index_t i, index_t j) {
    if (i == j) return unit ? 1.0 : a(i, j);
    return (i > j) == lower ? a(i, j) : 0.0;
  });
}

/// Every triangle of it is well conditioned, with a unit diagonal too.
template <class T>
Matrix dominant(index_t n, std::uint64_t seed) {
  return 1.0 / 256 * random<T>(n, n, seed) + 2 * identity(n);
}

template <class T>
Matrix positive_definite(index_t n, std::uint64_t seed) {
  const Matrix a = random<T>(n, n, seed);
  return a + adjoint(a) + static_cast<double>(3 * n) * identity(n);
}

/// The largest column sum, or NaN.
inline double norm(const Matrix& a) {
  double largest = 0;
  for (index_t j = 0; j < a.columns; ++j) {
    double sum = 0;
    for (index_t i = 0; i < a.rows; ++i) sum += std::abs(a(i, j));
    if (std::isnan(sum)) return sum;
    largest = std::max(largest, sum);
  }
  return largest;
}

/// LAPACK's tests accept a scaled residual below this.
inline constexpr double threshold = 30;

/// |found - wanted| / (n |wanted| epsilon), as LAPACK scales the residual of a factorisation.
template <class T>
double factor_residual(const Matrix& found, const Matrix& wanted) {
  if (wanted.values.empty()) return found.values.empty() ? 0 : threshold;
  return norm(found - wanted) / norm(wanted) / static_cast<double>(wanted.rows) / epsilon<T>;
}

/// |a x - b| / (|a| |x| epsilon), as LAPACK scales the residual of a solution.
template <class T>
double solve_residual(const Matrix& a, const Matrix& x, const Matrix& b) {
  if (b.values.empty()) return x.values.empty() ? 0 : threshold;
  return norm(a * x - b) / norm(a) / norm(x) / epsilon<T>;
}

/// |L U - P a| scaled, for factors and pivots stored as getrf stores them.
template <class T>
double lu_residual(Matrix a, const Matrix& factors, const std::vector<index_t>& pivots) {
  for (index_t i = 0; i < std::ssize(pivots); ++i) {
    for (index_t j = 0; j < a.columns; ++j) std::swap(a(i, j), a(pivots[i], j));
  }
  return factor_residual<T>(triangle(factors, true, true) * triangle(factors, false, false), a);
}

template <class T>
double cholesky_residual(const Matrix& a, const Matrix& factors) {
  const Matrix lower = triangle(factors, true, false);
  return factor_residual<T>(lower * adjoint(lower), a);
}

}  // namespace dense
