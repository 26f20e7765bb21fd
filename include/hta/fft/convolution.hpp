#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <vector>

#include "hta/fft/factors.hpp"
#include "hta/fft/roots.hpp"
#include "hta/fft/stage.hpp"

namespace hta::detail::fourier {

template <class Real>
std::vector<Stage<Real>> make_stages(index_t length, const std::vector<int>& stage_radices) {
  std::vector<Stage<Real>> stages;
  stages.reserve(stage_radices.size());
  for (const int radix : stage_radices) {
    stages.emplace_back(radix, length);
    length /= radix;
  }
  return stages;
}

/// The frequency that the stages leave at each position: its digits are the position's, reversed.
template <class Real>
std::vector<std::int32_t> frequencies(const std::vector<Stage<Real>>& stages) {
  std::vector<std::int32_t> result(stages.front().span());
  std::int32_t weight = 1;
  for (const Stage<Real>& stage : stages) {
    for (index_t j = 0; j < std::ssize(result); ++j) {
      result[j] += weight * static_cast<std::int32_t>(j / stage.part % stage.radix);
    }
    weight *= stage.radix;
  }
  return result;
}

/// A transform of any length as a cyclic convolution of a smooth length m: see `chirp`.
template <class P>
class Convolution {
 public:
  using Real = typename P::Real;
  using Complex = typename P::Complex;

  explicit Convolution(index_t length)
      : length_(length),
        padded_(smooth_length(2 * length - 1)),
        stages_(make_stages<Real>(padded_, radices(padded_))),
        frequencies_(frequencies(stages_)) {
    P one{P::Vector::broadcast(1), {}};
    std::vector<P> filter(padded_);
    for (index_t j = 0; j < length_; ++j) {
      chirp_.push_back(chirp<Real>(j, length_));
      filter[j] = filter[(padded_ - j) % padded_] = one * std::conj(chirp_[j]);
    }
    Lookahead<Complex> none;
    run_stages(filter.data(), none);
    for (const P& value : filter) {
      spectrum_.push_back(Complex(value.re[0], value.im[0]) / static_cast<Real>(padded_));
    }
  }

  index_t work_size() const { return 2 * padded_; }

  /// Replaces the first `length` packs of `work` by their transform, in order.
  [[gnu::noinline]] void apply(P* work, Lookahead<Complex>& lookahead) const {
    for (index_t j = 0; j < length_; ++j) work[j] = work[j] * chirp_[j];
    std::fill(work + length_, work + padded_, P{});
    run_stages(work, lookahead);

    // The inverse transform is the forward one of the reversed sequence.
    P* product = work + padded_;
    product[0] = work[0] * spectrum_[0];
    for (index_t j = 1; j < padded_; ++j) {
      product[padded_ - frequencies_[j]] = work[j] * spectrum_[j];
    }
    run_stages(product, lookahead);
    for (index_t j = 0; j < padded_; ++j) {
      const index_t k = frequencies_[j];
      if (k < length_) work[k] = product[j] * chirp_[k];
    }
  }

 private:
  void run_stages(P* work, Lookahead<Complex>& lookahead) const {
    for (const Stage<Real>& stage : stages_) middle_stage(stage, work, padded_, lookahead);
  }

  index_t length_;
  index_t padded_;
  std::vector<Stage<Real>> stages_;
  std::vector<std::int32_t> frequencies_;
  std::vector<Complex> chirp_;
  std::vector<Complex> spectrum_;  // of conj(chirp), over m, in the order that the stages leave
};

}  // namespace hta::detail::fourier
