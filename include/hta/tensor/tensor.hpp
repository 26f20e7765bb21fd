#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hta/array/element.hpp"
#include "hta/executor/context.hpp"
#include "hta/tensor/evaluate.hpp"

namespace hta {
namespace detail {

/// A tensor with labels, on either side of a statement.
template <class T>
struct AssignableTerm : TensorSum<T> {
  using TensorSum<T>::TensorSum;
  AssignableTerm(const AssignableTerm&) = default;

  void operator=(const AssignableTerm& sum) const { assign_sum<T>(target(), sum, false); }
  void operator=(const TensorSum<T>& sum) const { assign_sum(target(), sum, false); }
  void operator+=(const TensorSum<T>& sum) const { assign_sum(target(), sum, true); }
  void operator-=(const TensorSum<T>& sum) const { assign_sum(target(), -sum, true); }

 private:
  const TensorOperand& target() const { return this->terms[0][0]; }
};

/// The same of a const tensor. Assigning to a plain TensorSum would compile and write nothing.
template <class T>
struct ReadOnlyTerm : TensorSum<T> {
  using TensorSum<T>::TensorSum;
  ReadOnlyTerm(const ReadOnlyTerm&) = default;
  void operator=(const ReadOnlyTerm&) = delete;  // hta: cannot write to a const tensor
};

/// A tensor without labels has these.
inline std::string default_labels(int dims) { return std::string("012345").substr(0, dims); }

template <class T>
TensorOperand new_tensor(Runtime& runtime, GeometryPointer geometry) {
  const LayoutPointer layout = geometry->blocks;
  return {std::make_shared<TensorStorage>(runtime, std::move(geometry), element_type<T>), layout,
          default_labels(layout->dims())};
}

/// The geometry of a stored tensor with the spaces and symmetries of `model`.
inline GeometryPointer geometry_like(const TensorOperand& model) {
  if (!model.layout->is_expanded()) return model.storage->geometry();
  return declared_geometry(model.storage->runtime(), model.layout->spaces(),
                           model.layout->options());
}

template <class T>
TensorOperand copy_tensor(const TensorOperand& source, GeometryPointer geometry) {
  TensorOperand copy = new_tensor<T>(source.storage->runtime(), std::move(geometry));
  assign_sum(copy, TensorSum<T>(source), true);
  return copy;
}

}  // namespace detail

/// A block-sparse tensor with `N` indices, spread over the ranks of a context. A block may be
/// non-zero if the spins of the two halves of its indices have equal sums and its irreps XOR to 0.
/// Of the blocks that the options relate, one is stored.
template <class T, int N>
class Tensor : public detail::TensorOperators<T> {
  using Sum = detail::TensorSum<T>;

 public:
  static_assert(detail::BlasScalar<T>, "hta: a tensor holds float, double or complex numbers");
  static_assert(N >= 1 && N <= detail::max_tensor_dims,
                "hta: a tensor has 1 to 6 indices; hta::sum gives a scalar");

  using value_type = T;

  /// Zeros.
  Tensor(Context& context, const std::array<Space, N>& spaces, const TensorOptions& options = {})
      : self_(detail::as_call(runtime_of(context), "construction", [&] {
          return detail::new_tensor<T>(
              runtime_of(context),
              detail::declared_geometry(runtime_of(context), {spaces.begin(), spaces.end()},
                                        options));
        })) {}

  explicit Tensor(detail::TensorOperand operand) : self_(std::move(operand)) {}

  Tensor(const Tensor& other)
      : self_(detail::as_call(runtime_of(other), "construction", [&] {
          return detail::copy_tensor<T>(other.self(), detail::geometry_like(other.self()));
        })) {}
  Tensor(Tensor&&) noexcept = default;
  ~Tensor() = default;

  /// Every assignment copies values and keeps this tensor's symmetries, unless it was moved from.
  Tensor& operator=(const Tensor& other) {
    if (self_.storage) return write(other, false);
    self_ = Tensor(other).self_;
    return *this;
  }

  Tensor& operator=(Tensor&& other) {  // NOLINT(performance-noexcept-move-constructor)
    if (self_.storage) return write(other, false);
    std::swap(self_, other.self_);
    return *this;
  }

  /// Without labels, a statement is element by element.
  Tensor& operator=(const Sum& sum) { return write(sum, false); }
  Tensor& operator+=(const Sum& sum) { return write(sum, true); }
  Tensor& operator-=(const Sum& sum) { return write(-sum, true); }
  operator Sum() const { return Sum(self()); }

  /// One letter or digit for each index. Labels that the left side lacks are summed.
  detail::AssignableTerm<T> operator()(std::string_view labels) {
    return detail::AssignableTerm<T>(labelled(labels));
  }

  detail::ReadOnlyTerm<T> operator()(std::string_view labels) const {
    return detail::ReadOnlyTerm<T>(labelled(labels));
  }

  Context& context() const { return self().storage->runtime().context(); }

  const Space& space(int axis) const {
    if (axis < 0 || axis >= N) detail::fail("there is no axis ", axis, " in a tensor with ", N);
    return self().layout->spaces()[axis];
  }

  Index<N> shape() const {
    Index<N> result;
    for (int d = 0; d < N; ++d) result[d] = space(d).size();
    return result;
  }

  /// What such a tensor would take on the rank that holds most of it. Allocates no elements.
  static index_t bytes_per_rank(const Context& context, const std::array<Space, N>& spaces,
                                const TensorOptions& options = {}) {
    const auto layout = detail::declared_layout({spaces.begin(), spaces.end()}, options);
    return detail::TileOwners(*layout, context.ranks()).largest_share * index_t{sizeof(T)};
  }

 private:
  friend const detail::TensorOperand& operand_of(const Tensor& tensor) { return tensor.self(); }
  friend detail::Runtime& runtime_of(const Tensor& tensor) {
    return tensor.self().storage->runtime();
  }

  const detail::TensorOperand& self() const {
    if (!self_.storage)
      detail::fail("this tensor has been moved from; assign to it before using it");
    return self_;
  }

  detail::TensorOperand labelled(std::string_view labels) const {
    detail::check_labels(labels, N);
    return {self().storage, self_.layout, std::string(labels)};
  }

  Tensor& write(const Sum& sum, bool adds) {
    for (const std::vector<detail::TensorOperand>& term : sum.terms) {
      for (const detail::TensorOperand& factor : term) {
        if (factor.labels == self().labels) continue;
        detail::fail("a left side without labels takes tensors of ", N, " indices without labels, ",
                     "not (\"", factor.labels, "\")");
      }
    }
    detail::assign_sum(self(), sum, adds);
    return *this;
  }

  detail::TensorOperand self_;
};

/// Zeros with the spaces and symmetries of `model`.
template <class T, int N>
Tensor<T, N> like(const Tensor<T, N>& model) {
  return detail::as_call(runtime_of(model), "like()", [&] {
    const detail::TensorOperand& operand = operand_of(model);
    return Tensor<T, N>(
        detail::new_tensor<T>(operand.storage->runtime(), detail::geometry_like(operand)));
  });
}

}  // namespace hta
