#pragma once

#include <complex>
#include <utility>

#include "hta/array/hta.hpp"
#include "hta/fft/long_axis.hpp"
#include "hta/fft/real_block.hpp"
#include "hta/fft/short_axes.hpp"

namespace hta::detail::fourier {

/// A real transform along one axis, from a view to a whole array without absent tiles. If they
/// share elements, they are the same.
template <class P>
class RealAxis {
 public:
  RealAxis(Series series, Direction direction, int axis)
      : series_(series), direction_(direction), axis_(axis) {}

  /// Whether one pass can also transform the complex side along `other`. That changes no bit.
  bool can_share_pass(int other, const Point& real_shape, const Layout& target) const {
    const index_t sheet = real_shape[axis_] * real_shape[other];
    return axis_ == fast_axis(target) && sheet <= 1 << 21 &&
           volume(real_shape, target.dims) / sheet >= std::max(4, target.ranks) &&
           !is_long(real_shape, target.dims, axis_) && real_shape[other] <= 1 << 15;
  }

  /// And along `other`, unless that is -1.
  void transform(const Selection& source, const Selection& target, int other = -1) const {
    const Point real_shape = (forward() ? source : target).mapping().shape;
    if (is_long(real_shape, target.mapping().dims, axis_))
      return as_complex(source, target, real_shape[axis_]);
    Runtime& runtime = runtime_of(target);
    const Layout& layout = target.layout();
    const int fast = fast_axis(layout);
    const int slow = axis_ != fast ? axis_ : other >= 0 ? other : partner_axis(layout, fast);
    const Pass pass{{fast, slow}, axis_ == fast, axis_ != fast || other >= 0};
    const auto parts = [](const Selection& view) {
      return static_cast<int>(view.array()->element() / sizeof(Real));
    };
    RealPass<P> plan{axis_,
                     axis_ == fast ? slow : fast,
                     cached_line<RealLine<P>>(runtime, real_shape[axis_], series_, direction_),
                     {parts(source), parts(target)},
                     real_shape[axis_] / 2 + 1,
                     {pass.axes}};
    if (other >= 0)
      plan.sheet.columns = cached_line<LineTransform<P>>(runtime, real_shape[other], direction_);

    const Input input{{Source{source}}};
    const index_t elements = block_bytes(pass, input, layout) / target.array()->element();
    settle(target, source.array() == target.array() ? Access::update : Access::overwrite);
    run_blocks(
        input, target,
        plan_blocks(pass, source.is_whole() ? &source.layout() : nullptr, layout, elements), fast,
        pass.rows,
        [plan](const AnyBox& box, const Elements& from, const Elements& to) {
          RealBlockKernel<P>(plan, from, to).run(box);
        },
        series_ == Series::fourier ? axis_ : -1);
    settle(target, Access::update);
  }

 private:
  using Real = typename P::Real;
  using Complex = typename P::Complex;
  using Wide = std::complex<double>;

  bool forward() const { return direction_ == Direction::forward; }

  /// A long axis takes a complex transform, of twice its length for a series. Term k of a series is
  /// a part of frequency k, or for sines k + 1, turned by exp(-pi i k / 2n). The inverse is a part
  /// of the transform of the positive frequencies, each counted twice if it has a negative twin.
  void as_complex(const Selection& source, const Selection& target, index_t n) const {
    Point shape = source.mapping().shape;
    const index_t length = shape[axis_] = series_ == Series::fourier ? n : 2 * n;
    const index_t first = series_ == Series::sine ? 1 : 0;
    Runtime& runtime = runtime_of(target);
    const Selection padded = allocate<Complex>(
        runtime, strips(shape, target.mapping().dims, axis_, 1, runtime.ranks()), true);
    Selection in = padded;
    Selection out = padded;
    in.edit().narrow(axis_, forward() ? 0 : first, source.mapping().shape[axis_]);
    out.edit().narrow(axis_, forward() ? first : 0, target.mapping().shape[axis_]);

    const auto turn = [roots = std::make_shared<const RootTable>(4 * n), first, d = axis_,
                       turns = series_ != Series::fourier](const Point& at) {
      const Wide root = turns ? (*roots)(at[d] + first) : 1;
      return first == 0 ? root : times(root, {0, 1});
    };
    const auto load = [=, ahead = forward(), d = axis_](const Point& at, const Wide& x,
                                                        const Wide&) {
      const double twins = 2 * (at[d] + first) % length == 0 ? 1 : 2;
      return ahead ? x : twins * times(x, std::conj(turn(at)));
    };
    if (source.array()->element() == sizeof(Real)) {
      map_elements<Complex, Real>(in, source, load);
    } else {
      map_elements<Complex>(in, source, load);
    }
    LongAxis<P>(axis_, direction_).transform(padded, padded);
    if (forward() && series_ == Series::fourier) return copy_values(target, out);
    settle(target, Access::overwrite);
    map_elements<Real, Complex>(target, out,
                                [turn, ahead = forward()](const Point& at, const Wide& x, Real) {
                                  return ahead ? 2 * times(x, turn(at)).real() : x.real();
                                });
  }

  Series series_;
  Direction direction_;
  int axis_;
};

}  // namespace hta::detail::fourier
