#pragma once

#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hta/tensor/statement_check.hpp"

namespace hta {
namespace detail {

class TensorStorage;

/// A tensor with labels. Its layout is not its storage's if it is expanded from spatial integrals.
struct TensorOperand {
  std::shared_ptr<TensorStorage> storage;
  LayoutPointer layout;
  std::string labels;
};

template <class T>
struct TensorSum;

/// Gives the operators to whatever derives from it and converts to a TensorSum.
template <class T>
struct TensorOperators {
  using Sum = TensorSum<T>;

  friend Sum operator+(Sum left, const Sum& right) {
    for (std::size_t t = 0; t < right.terms.size(); ++t) {
      left.add(right.coefficients[t], right.terms[t]);
    }
    return left;
  }

  friend Sum operator*(const Sum& left, const Sum& right) {
    Sum product;
    for (std::size_t l = 0; l < left.terms.size(); ++l) {
      for (std::size_t r = 0; r < right.terms.size(); ++r) {
        std::vector<TensorOperand> term = left.terms[l];
        term.insert(term.end(), right.terms[r].begin(), right.terms[r].end());
        product.add(left.coefficients[l] * right.coefficients[r], std::move(term));
      }
    }
    return product;
  }

  friend Sum operator*(T factor, Sum sum) {
    for (T& coefficient : sum.coefficients) coefficient *= factor;
    return sum;
  }

  friend Sum operator*(Sum sum, T factor) { return factor * std::move(sum); }
  friend Sum operator/(Sum sum, T divisor) { return T(1) / divisor * std::move(sum); }
  friend Sum operator-(Sum sum) { return T(-1) * std::move(sum); }
  friend Sum operator-(Sum left, Sum right) { return std::move(left) + -std::move(right); }
};

/// A sum of products of tensors, evaluated by the statement that consumes it.
template <class T>
struct TensorSum : TensorOperators<T> {
  std::vector<T> coefficients;
  std::vector<std::vector<TensorOperand>> terms;

  TensorSum() = default;
  explicit TensorSum(TensorOperand operand) { add(T(1), {std::move(operand)}); }

  void add(T coefficient, std::vector<TensorOperand> term) {
    coefficients.push_back(coefficient);
    terms.push_back(std::move(term));
  }
};

/// Adds `sign` times x, with each label of `from` renamed to the one at its place in `to`.
template <class T>
void add_relabelled(TensorSum<T>& sum, const char* name, int sign, const TensorSum<T>& x,
                    std::string_view from, std::string_view to) {
  for (std::size_t t = 0; t < x.terms.size(); ++t) {
    std::vector<TensorOperand> term = x.terms[t];
    std::string present;
    for (TensorOperand& operand : term) {
      present += operand.labels;
      for (char& label : operand.labels) {
        if (has(from, label)) label = to[from.find(label)];
      }
    }
    for (const char label : labels_not_in(from, present)) {
      fail(name, "(\"", from, "\", ...) has a term without index '", label, "'");
    }
    sum.add(static_cast<T>(sign) * x.coefficients[t], std::move(term));
  }
}

template <class T>
TensorSum<T> sum_over_orders(std::string_view labels, bool is_signed, const TensorSum<T>& x) {
  const char* name = is_signed ? "antisymmetrize" : "symmetrize";
  if (labels.size() < 2 || labels.size() > max_tensor_dims || labels_not_in(labels, "") != labels) {
    fail(name, " needs 2 to 6 different labels, not \"", labels, "\"");
  }
  std::vector<int> axes(labels.size());
  std::iota(axes.begin(), axes.end(), 0);
  TensorSum<T> result;
  for (const Symmetry& order : signed_permutations({axes})) {
    std::string permuted;
    for (const int axis : axes) permuted += labels[order.axes[axis]];
    add_relabelled(result, name, is_signed ? order.sign : 1, x, labels, permuted);
  }
  return result;
}

}  // namespace detail

/// The sum of `x` over all orders of the labels, each signed by its parity. For two labels this is
/// x - x(a <-> b), with no factor of a half.
template <class T>
detail::TensorSum<T> antisymmetrize(std::string_view labels, const detail::TensorSum<T>& x) {
  return detail::sum_over_orders(labels, true, x);
}

/// The same without signs.
template <class T>
detail::TensorSum<T> symmetrize(std::string_view labels, const detail::TensorSum<T>& x) {
  return detail::sum_over_orders(labels, false, x);
}

/// x plus x with two groups of labels exchanged: for "ia" and "jb", x + x(i <-> j, a <-> b).
template <class T>
detail::TensorSum<T> symmetrize(std::string_view first, std::string_view second,
                                const detail::TensorSum<T>& x) {
  const std::string labels = detail::text(first, second);
  if (first.empty() || first.size() != second.size() ||
      detail::labels_not_in(labels, "") != labels) {
    detail::fail("symmetrize needs two groups of as many different labels, not \"", first,
                 "\" and \"", second, "\"");
  }
  detail::TensorSum<T> result = x;
  detail::add_relabelled(result, "symmetrize", 1, x, labels, detail::text(second, first));
  return result;
}

}  // namespace hta
