#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "hta/fft/line_transform.hpp"

namespace hta::detail::fourier {

/// What a transform makes of n real numbers: n / 2 + 1 complex ones, or n real ones.
enum class Series : std::uint8_t { fourier, cosine, sine };

/// A real transform of one length in one direction, for `P::lanes` pencils at once. A pencil is a
/// list of vectors, and each complex number takes two. So n real numbers are n / 2 packs already,
/// and for an even n a complex transform of that length does the work.
template <class P>
class RealLine {
 public:
  using Real = typename P::Real;
  using Complex = typename P::Complex;
  using Vector = typename P::Vector;

  RealLine(index_t length, Series series, Direction direction)
      : length_(length),
        series_(series),
        forward_(direction == Direction::forward),
        complex_(length % 2 == 0 ? length / 2 : length, direction) {
    const auto root = [&](index_t k, index_t n) { return unit_root<Real>(forward_ ? k : -k, n); };
    for (index_t k = 0; length % 2 == 0 && k <= length / 4; ++k)
      twiddles_.push_back(root(k, length) * Real{0.5});
    for (index_t k = 0; series != Series::fourier && k <= length / 2; ++k)
      shifts_.push_back(root(k, 4 * length) * (forward_ ? Real{2} : Real{0.5}));
  }

  /// Of each of the two buffers, in packs.
  index_t work_size() const { return std::max(complex_.work_size(), length_ / 2 + 1); }

  /// It destroys `in`.
  void apply(P* in, P* out, Lookahead<Complex>& lookahead) const {
    if (series_ == Series::fourier)
      return forward_ ? to_spectrum(in, out, lookahead) : from_spectrum(in, out, lookahead);
    if (forward_) {
      fold(vectors(in), vectors(out));
      to_spectrum(out, in, lookahead);
      to_series(in, vectors(out));
    } else {
      from_series(vectors(in), out);
      from_spectrum(out, in, lookahead);
      unfold(vectors(in), vectors(out));
    }
  }

 private:
  static Vector* vectors(P* packs) { return &packs->re; }

  /// With Z the transform of the packs, those of the even and of the odd elements are
  /// (Z[k] + conj Z[m - k]) / 2 and (Z[k] - conj Z[m - k]) / 2i.
  [[gnu::noinline]] void to_spectrum(P* in, P* out, Lookahead<Complex>& lookahead) const {
    const Packed<P> z{out};
    const index_t m = length_ / 2;
    if (length_ % 2 != 0) {
      for (index_t j = length_ - 1; j >= 0; --j) in[j] = P{vectors(in)[j], Vector{}};
    }
    complex_.apply(Packed<P>{in}, z, in, lookahead);
    P first = z.load(0);
    if (length_ % 2 != 0) return z.store(0, P{first.re, Vector{}});
    z.store(0, P{first.re + first.im, Vector{}});
    z.store(m, P{first.re - first.im, Vector{}});
    for (index_t k = 1; 2 * k <= m; ++k) {
      P a = z.load(k);
      P b = z.load(m - k).conjugate();
      P even = (a + b) * Real{0.5};
      P odd = (a - b).turned() * twiddles_[k];
      z.store(m - k, (even - odd).conjugate());
      z.store(k, even + odd);
    }
  }

  /// The imaginary parts that must be zero are not read.
  [[gnu::noinline]] void from_spectrum(P* in, P* out, Lookahead<Complex>& lookahead) const {
    const Packed<P> x{in};
    const index_t m = length_ / 2;
    if (length_ % 2 != 0) {
      x.store(0, P{in[0].re, Vector{}});
      for (index_t k = 1; k <= m; ++k) x.store(length_ - k, x.load(k).conjugate());
      complex_.apply(x, Packed<P>{out}, in, lookahead);
      for (index_t j = 0; j < length_; ++j) vectors(out)[j] = out[j].re;
      return;
    }
    x.store(0, P{in[0].re + in[m].re, in[0].re - in[m].re} * Real{0.5});
    for (index_t k = 1; 2 * k <= m; ++k) {
      P a = x.load(k);
      P b = x.load(m - k).conjugate();
      P even = (a + b) * Real{0.5};
      P odd = ((a - b) * twiddles_[k]).turned();
      x.store(m - k, (even + odd).conjugate());
      x.store(k, even - odd);
    }
    complex_.apply(x, Packed<P>{out}, in, lookahead);
  }

  // Makhoul's method: the even elements, then the odd ones backwards, have a spectrum V in which
  // 2 exp(-pi i k / 2n) V[k] = y[k] - i y[n - k]. The sine series is the cosine series, backwards,
  // of the elements with alternating signs.

  index_t folded(index_t j) const { return j % 2 == 0 ? j / 2 : length_ - 1 - j / 2; }
  index_t term(index_t k) const { return series_ == Series::sine ? length_ - 1 - k : k; }
  bool negates(index_t j) const { return series_ == Series::sine && j % 2 != 0; }

  void fold(const Vector* x, Vector* v) const {
    for (index_t j = 0; j < length_; ++j) v[folded(j)] = negates(j) ? -x[j] : x[j];
  }

  void unfold(const Vector* v, Vector* x) const {
    for (index_t j = 0; j < length_; ++j) x[j] = negates(j) ? -v[folded(j)] : v[folded(j)];
  }

  [[gnu::noinline]] void to_series(P* spectrum, Vector* y) const {
    for (index_t k = 0; 2 * k <= length_; ++k) {
      P shifted = Packed<P>{spectrum}.load(k) * shifts_[k];
      if (k > 0) y[term(length_ - k)] = -shifted.im;
      y[term(k)] = shifted.re;
    }
  }

  [[gnu::noinline]] void from_series(const Vector* y, P* spectrum) const {
    for (index_t k = 0; 2 * k <= length_; ++k) {
      P terms{y[term(k)], k > 0 ? -y[term(length_ - k)] : Vector{}};
      Packed<P>{spectrum}.store(k, terms * shifts_[k]);
    }
  }

  index_t length_;
  Series series_;
  bool forward_;
  LineTransform<P> complex_;
  std::vector<Complex> twiddles_;
  std::vector<Complex> shifts_;
};

}  // namespace hta::detail::fourier
