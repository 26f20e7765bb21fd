#pragma once

// Fourier transforms. A spectrum is compared with the sums that define it, and its transform back
// is rounded to the integers that it came from.

#include <cmath>
#include <complex>
#include <hta/fft.hpp>
#include <limits>
#include <memory>
#include <numbers>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "program.hpp"
#include "trials.hpp"

namespace random_test {

using Complex = std::complex<double>;
using Spectrum = std::vector<std::complex<long double>>;

inline Spectrum plain_transform(const model::Values& x, const model::List& axes, bool inverse) {
  Spectrum values(x.data.begin(), x.data.end());
  for (const index_t axis : axes) {
    const index_t n = x.shape[axis];
    Point step{};
    step[axis] = 1;
    const index_t stride = x.position(step);
    const auto length = static_cast<long double>(n);
    Spectrum roots, sums(values.size());
    for (index_t j = 0; j < n; ++j) {
      const long double angle = 2 * std::numbers::pi_v<long double> * j / length;
      roots.push_back(inverse ? std::polar(1 / length, angle) : std::polar(1.0L, -angle));
    }
    for (index_t at = 0; at < std::ssize(values); ++at) {
      const index_t k = at / stride % n;
      for (index_t j = 0; j < n; ++j) sums[at] += values[at + (j - k) * stride] * roots[j * k % n];
    }
    values = sums;
  }
  return values;
}

/// Each of a fast transform's log2(points) stages may add epsilon / 2 to the relative error in
/// the 2-norm. The constant is for the scaling, and for the products around a convolution.
inline void check_spectrum(Script& script, const std::vector<Complex>& found,
                           const Spectrum& wanted, double points, const std::string& name) {
  long double error = 0, size = 0;
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    error += std::norm(Spectrum::value_type(found.at(k)) - wanted[k]);
    size += std::norm(wanted[k]);
  }
  const long double epsilon = std::numeric_limits<double>::epsilon();
  const long double roundings = error == 0 ? 0 : std::sqrt(error / size) / epsilon;
  script.check(roundings <= 2 + std::log2(points) / 2,
               text(name, " is off by ", std::to_string(roundings), " epsilon"));
}

/// Random layouts for complex arrays, which sometimes have a margin around the part that is used.
template <int N>
class ComplexLayout {
 public:
  ComplexLayout(ProgramState& p, const Point& shape, const char* name) : ctx_(p.ctx) {
    const Point margin = p.script.point(N, 0, p.script.one_in(4) ? 1 : 0);
    model::Array plain;
    plain.values.shape = shape;
    for (int d = 0; d < N; ++d) {
      plain.values.shape[d] += 2 * margin[d];
      used_[d] = hta::range(margin[d], margin[d] + shape[d]);
    }
    std::string line = text("HTA<complex, ", N, "> ", name, "(ctx, ");
    Layouts<N> layouts(p.script, plain, line);
    tiling_.emplace(layouts.tiling());
    options_ = layouts.options(ctx_.ranks(), Need::all_tiles);
    p.script.note(text(line, "), less a margin of ", to_index<N>(margin), ';'));
  }

  hta::View<Complex, N> make() const {
    hta::HTA<Complex, N> array(ctx_, *tiling_, options_);
    return std::apply([&](auto... each) { return array.slice(each...); }, used_);
  }

 private:
  hta::Context& ctx_;
  std::optional<hta::Tiling<N>> tiling_;
  hta::Options<N> options_;
  std::array<hta::Range, N> used_;
};

/// In any order; seldom none.
inline model::List draw_axes(Script& script, int rank) {
  model::List axes;
  for (int d = 0; d < rank; ++d) {
    if (script.one_in(rank == 1 ? 12 : 4)) continue;
    axes.insert(axes.begin() + script.between(0, std::ssize(axes)), d);
  }
  return axes;
}

template <class E>
auto transformed(const E& value, const model::List& axes, bool inverse) {
  return inverse ? hta::ifft(value, axes) : hta::fft(value, axes);
}

template <int N>
void transform_and_back(ProgramState& p) {
  const auto t = p.pool<N>().target();
  const Point shape = t.model.shape();
  const auto a = p.pool<N>().source(shape);
  const auto b = p.pool<N>().source(shape);
  const ComplexLayout<N> first(p, shape, "Y"), second(p, shape, "Z");
  const model::List axes = draw_axes(p.script, N);
  const bool inverse = p.script.one_in(2), back_in_place = p.script.one_in(2);
  const index_t kind = p.script.between(0, 2);
  const model::Values x = a.model.read(), y = b.model.read();
  const model::Values input =
      model::tabulate(shape, [&](const Point& i) { return kind == 1 ? x[i] - y[i] : x[i]; });

  double points = 1;
  std::string name =
      text(std::array{"Y = f(a)", "Y = f(a - b)", "Y = a; Y = f(Y)"}[kind], "; a: ", a.name,
           " b: ", b.name, " f: ", inverse ? "ifft" : "fft", " along");
  for (const index_t axis : axes) {
    points *= static_cast<double>(std::max<index_t>(shape[axis], 1));
    name += text(' ', axis);
  }
  p.script.note(text(name, "; back into ", back_in_place ? 'Y' : 'Z', ", rounded into ", t.name));
  const auto spectrum = std::make_shared<std::optional<hta::HTA<Complex, N>>>();
  perform(p, t, a, true, [&] {
    hta::View<Complex, N> Y = first.make();
    if (kind == 0) Y = transformed(*a, axes, inverse);
    if (kind == 1) Y = transformed(*a - *b, axes, inverse);
    if (kind == 2) {
      Y = *a;
      Y = transformed(Y, axes, inverse);
    }
    spectrum->emplace(Y);
    hta::View<Complex, N> Z = back_in_place ? Y : second.make();
    Z = transformed(Y, axes, !inverse);
    *t = hta::floor(hta::real(Z) + 0.5);
  });
  p.last_checks.emplace_back(
      [&p, spectrum, wanted = plain_transform(input, axes, inverse), points, name] {
        check_spectrum(p.script, hta::gather(**spectrum), wanted, points, name);
      });
  p.assigned(t, [&](const Point& i) { return input[i]; });
}

/// The tests of `fft/` compare these with their definitions.
inline void real_transform_and_back(ProgramState& p) {
  const auto t = p.pool<2>().target();
  Point shape = t.model.shape();
  const auto a = p.pool<2>().source(shape);
  model::List axes = draw_axes(p.script, 2);
  if (axes.empty()) axes = {1};
  const index_t n = std::exchange(shape[axes.back()], shape[axes.back()] / 2 + 1);
  const ComplexLayout<2> layout(p, shape, "K");
  const index_t kind = p.script.between(0, 2);
  const model::Values x = a.model.read();
  p.script.note(text(t.name, " = ", std::array{"rfft into K", "dct", "dst"}[kind], " of ", a.name,
                     " and back, along ", axes.size(), " axes that end with ", axes.back()));
  if (kind == 0) {
    const hta::View<Complex, 2> K = layout.make();
    K = hta::rfft(*a, axes);
    *t = hta::irfft(K, n, axes);
  } else if (kind == 1) {
    *t = hta::dct(*a, axes);
    *t = hta::idct(*t, axes);
  } else {
    *t = hta::idst(hta::dst(*a, axes), axes);
  }
  *t = hta::floor(*t + 0.5);
  p.assigned(t, [&](const Point& i) { return x[i]; });
}

}  // namespace random_test
