#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hta/array/element.hpp"
#include "hta/fft/convolution.hpp"
#include "hta/fft/factors.hpp"
#include "hta/fft/stage.hpp"

namespace hta::detail::fourier {

enum class Direction : std::uint8_t { forward, inverse };

/// The transform of one length in one direction, for `P::lanes` pencils at once. It follows from
/// the length alone, and any number of threads may use it.
template <class P>
class LineTransform {
 public:
  using Real = typename P::Real;
  using Complex = typename P::Complex;

  LineTransform(index_t length, Direction direction) : length_(length) {
    std::vector<int> order = radices(length);
    if (order.empty() && length > 1) convolution_.emplace(length);
    if (order.size() < 2 || !can_be_first(order.front())) order.insert(order.begin(), 1);
    if (!can_be_last(order.back())) order.push_back(1);
    stages_ = make_stages<Real>(length, order);
    plan_delivery(direction);
  }

  /// In packs.
  index_t work_size() const { return convolution_ ? convolution_->work_size() : length_; }

  /// `input` and `output` are both `Rows` or `Columns`, and may be the same pencils. Or they are
  /// `Packed`, and `input` alone is `work`.
  template <class Pencils>
  void apply(const Pencils& input, const Pencils& output, P* work,
             Lookahead<Complex>& lookahead) const {
    first_stage(stages_.front(), input, work, lookahead);
    if (convolution_) convolution_->apply(work, lookahead);
    middle_stages(1, work, length_, lookahead);
    last_stage(stages_.back(), delivery_, work, output, lookahead);
  }

 private:
  static constexpr index_t cached_packs = 32768 / sizeof(P);

  /// The inverse differs only here: ifft(x)[k] = fft(x)[-k] / n.
  void plan_delivery(Direction direction) {
    const int radix = stages_.back().radix;
    const index_t butterflies = length_ / radix;
    const std::vector<std::int32_t> found = frequencies(stages_);
    delivery_.origins.resize(butterflies);
    for (std::int32_t origin = 0; origin < length_; origin += radix) {
      delivery_.origins[convolution_ ? origin : found[origin]] = origin;
    }
    const index_t sign = direction == Direction::forward ? 1 : -1;
    for (index_t i = 0; i < butterflies; ++i) {
      for (int k = 0; k < radix; ++k) {
        const index_t place = modulo(sign * (i + k * butterflies), length_);
        delivery_.places.push_back(static_cast<std::int32_t>(place));
      }
    }
    if (direction == Direction::inverse) delivery_.scale = 1 / static_cast<Real>(length_);
  }

  /// Runs the stages from `level` to the last but one over `count` packs: depth first, until they
  /// fit the first-level cache.
  void middle_stages(index_t level, P* work, index_t count, Lookahead<Complex>& lookahead) const {
    for (; level + 1 < std::ssize(stages_); ++level) {
      const index_t span = stages_[level].span();
      if (count > cached_packs && count > span) {
        for (index_t begin = 0; begin < count; begin += span) {
          middle_stages(level, work + begin, span, lookahead);
        }
        return;
      }
      middle_stage(stages_[level], work, count, lookahead);
    }
  }

  index_t length_;
  std::vector<Stage<Real>> stages_;
  std::optional<Convolution<P>> convolution_;
  Delivery<Real> delivery_;
};

}  // namespace hta::detail::fourier
