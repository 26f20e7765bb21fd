#pragma once

#include <algorithm>
#include <array>
#include <hta/hta.hpp>

#include "lulesh/element.hpp"

// The steps of a cycle, each for one element or node.

namespace lulesh {

inline constexpr double end_time = 0.01;
inline constexpr double tiny = 1e-36;
inline constexpr double no_limit = 1e20;

/// An element that has failed has `first_error + 4 * cycle + error` in place of its Courant limit,
/// so the least limit of all is the earliest error.
enum Error { volume_error, viscosity_error, not_finite };
inline constexpr double first_error = -0x1p52;

struct Clock {
  double t;
  double dt;
  bool failed;
};

inline Real cut(const Real& y, double eps) { return where(abs(y) < eps, 0, y); }

inline constexpr auto time_step = [](Clock now, double Tc, double Th, bool first) {
  double dt = now.dt;
  if (!first && Tc >= 0) {
    const double d = Th < Tc / 2 ? 2 * Th / 3 : Tc / 2;
    if (d / dt < 1 || d / dt >= 1.1) dt = std::min(d / dt > 1.2 ? 1.2 * dt : d, end_time);
  }
  const double rest = end_time - now.t;
  dt = dt < rest && rest < 4 * dt / 3 ? 2 * dt / 3 : std::min(dt, rest);
  return Clock{now.t + dt, dt, Tc < 0};
};

/// Stress, and Flanagan and Belytschko's hourglass damping. F and G are the modes of the force and
/// of the volume's gradient.
inline constexpr auto corner_forces =
    hta::vectorised([](const Hex& x, const Hex& u, Real p, Real q, Real cs, Real v, double V0) {
      const Real W = V0 * v;
      const Real damping = 0.03 * cs * V0 / cbrt(W);
      const Hex X = modes(x), U = modes(u);
      Hex F, G;
      F[0] = F[3] = F[5] = F[6] = F[7] = Vec{0, 0, 0};
#pragma GCC unroll 8
      for (const Axes t : turns) {
        const auto [a, b, c] = t;
        F[a] = (p + q) * (C(X, t) + D(X, t));
        G[a] = C(X, t) + 1.0 / 3 * D(X, t);
        G[a + b] = 1.0 / 3 * (cross(X[a + c], X[a]) + cross(X[b], X[b + c]));
      }
#pragma GCC unroll 8
      for (const int m : {3, 5, 6, 7}) {
        std::array<Real, 7> h;  // h_m(s) is s_m less the sum over k of s_k h[k].
        Vec H = U[m];
#pragma GCC unroll 8
        for (int k = 1; k < 7; ++k) {
          h[k] = dot(G[k], 8 / W * X[m]);
          H = H - h[k] * U[k];
        }
        H = 8 * damping * H;
        F[m] = F[m] - H;
#pragma GCC unroll 8
        for (int k = 1; k < 7; ++k) F[k] = F[k] + h[k] * H;
      }
      return at_corners(F);
    });

inline constexpr auto move_node = hta::vectorised([](Vec F, Real M, Vec u, Vec x, Clock clock) {
#pragma GCC unroll 8
  for (int a = 0; a < 3; ++a) u[a] = cut(u[a] + clock.dt * F[a] / M, 1e-7);
  x = x + clock.dt * u;
  return std::array{u[0], u[1], u[2], x[0], x[1], x[2]};
});

/// The relative volume w, the length L, the strain rate r, and along each axis the velocity's
/// gradient g and the compression k. An element that is inside out has a negative length.
inline constexpr auto kinematics =
    hta::vectorised([](const Hex& x, const Hex& u, double V0, Clock clock) {
      const Hex X = modes(x), U = modes(u);
      Hex half;
#pragma GCC unroll 8
      for (const Axes t : turns) half[t.a] = X[t.a] - clock.dt / 2 * U[t.a];
      const Real V = volume(X);
      Real r = 0;
      Vec g, k;
#pragma GCC unroll 8
      for (int a = 0; a < 3; ++a) {
        const Axes t = turns[a];
        const Real width = V / sqrt(16 * dot(C(X, t), C(X, t)) + tiny);
        g[a] = 8 * dot(C(X, t), U[t.a]) / (V + tiny);
        k[a] = minimum(g[a] * width, 0);
        r += dot(C(half, t), U[t.a]);
      }
      const Real L = where(jacobian(X) <= 0, -1, V / largest_face(X));
      return std::array{V / V0, L, r / jacobian(half), g[0], g[1], g[2], k[0], k[1], k[2]};
    });

/// The linear and quadratic terms of the monotonic artificial viscosity.
inline constexpr auto viscosity =
    hta::vectorised([](Vec before, Vec g, Vec after, Vec k, Real w, Real r) {
      Real Q1 = 0, Q2 = 0;
#pragma GCC unroll 8
      for (int a = 0; a < 3; ++a) {
        const Real low = before[a] / (g[a] + tiny), high = after[a] / (g[a] + tiny);
        const Real phi = maximum(minimum(minimum((low + high) / 2, 2 * minimum(low, high)), 1), 0);
        Q1 += k[a] * (1 - phi);
        Q2 += k[a] * k[a] * (1 - phi * phi);
      }
      return std::array{where(r > 0, 0, -0.5 / w * Q1), where(r > 0, 0, 2.0 / 3 / w * Q2)};
    });

/// An ideal gas with gamma = 5/3. Returns the new e, p, q, cs and v.
inline std::array<Real, 5> equation_of_state(std::array<Real, 2> Q, Real w, Real e, Real p, Real q,
                                             Real v) {
  const Real dv = w - v;
  const auto pressure = [&](Real E, Real y) {
    return where(w >= 1e9, 0, maximum(cut(2.0 / 3 / y * E, 1e-7), 0));
  };
  const auto sound = [](Real E, Real P, Real y) {
    const Real z = 2.0 / 3 * (E + y * P);
    return where(z <= 1.111111e-37, 3.333333e-19, sqrt(z));
  };
  const auto visc = [&](Real E, Real P, Real y) {
    return where(dv > 0, 0, sound(E, P, y) * Q[0] + Q[1]);
  };
  const auto stress = [&](Real E, Real y) { return pressure(E, y) + visc(E, pressure(E, y), y); };
  const auto floor = [](Real E) { return maximum(E, -1e15); };

  const Real w1 = minimum(maximum(w, 1e-9), 1e9);
  const Real S0 = where(w >= 1e9, 0, p) + q;
  const Real e1 = floor(e - dv * S0 / 2);
  const Real S1 = stress(e1, where(w <= 1e-9, w1, w1 - dv / 2));
  const Real e2 = floor(cut(e1 + dv / 2 * (3 * S0 - 4 * S1), 1e-7));
  e = floor(cut(e2 - dv / 6 * (7 * S0 - 8 * S1 + stress(e2, w1)), 1e-7));
  p = pressure(e, w1);
  return {e, p, cut(visc(e, p, w1), 1e-7), sound(e, p, w1), where(abs(w - 1) < 1e-10, 1, w)};
}

/// The gas's new state, and the element's Courant limit or its first error.
inline constexpr auto update_gas =
    hta::vectorised([](std::array<Real, 2> Q, Real w, Real L, Real r, Real e0, Real p0, Real q0,
                       Real v0, Real last_limit, double cycle) {
      const auto [e, p, q, cs, v] = equation_of_state(Q, w, e0, p0, q0, v0);
      const Real shrinking = L * minimum(r, 0);
      const double error = first_error + 4 * cycle;
      Real limit = where(r == 0, no_limit, L / sqrt(cs * cs + 256 * shrinking * shrinking));
      limit = where(isfinite(e + q + cs + L + r), limit, error + int{not_finite});
      limit = where(q0 > 1e12, error + int{viscosity_error}, limit);
      limit = where(L <= 0 || v0 <= 0, error + int{volume_error}, limit);
      return std::array{e, p, q, cs, v, where(last_limit < 0, last_limit, limit)};
    });

inline constexpr auto hydro_limit = [](double fastest_strain) {
  return fastest_strain == 0 ? no_limit : 0.1 / (fastest_strain + 1e-20);
};

}  // namespace lulesh
