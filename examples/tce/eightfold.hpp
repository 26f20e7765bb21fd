#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <hta/hta.hpp>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tce/fcidump.hpp"

namespace tce {

/// Looks for signs that (pq|rs) and (qp|rs) differ. They do over complex orbitals, such as plane
/// waves, though every value may be real; a line then stands for four integrals, not eight.
class EightfoldCheck {
 public:
  EightfoldCheck(int orbitals, int spins)
      : per_spin_(orbitals),
        count_(orbitals * spins),
        pairs_(static_cast<std::size_t>(count_) * count_) {}

  void add(const Entry& x) {
    if (x.q < 0) return;
    const int unequal_pairs = (x.p != x.q ? 1 : 0) + (x.r != x.s ? 1 : 0);
    if (unequal_pairs == 0) return;
    orders_[x.r < 0 ? 0 : unequal_pairs][order(x)] = true;
    Pair& pair = pairs_[std::max(x.p, x.q) * count_ + std::min(x.p, x.q)];
    const bool significant = std::abs(x.value) > tolerance;
    if (x.r < 0) {
      pair.mixed = pair.mixed || significant;
    } else if (std::minmax(x.p, x.q) == std::minmax(x.r, x.s)) {
      pair.listed[order(x)] = true;
      pair.significant = pair.significant || significant;
    }
  }

  /// After all entries. Throws hta::Error. It reads the file again if it may hold both orders of
  /// one integral.
  void verify(const Fcidump& file) const {
    if (std::any_of(orders_.begin(), orders_.end(), both)) compare_orders(file);
    if (both(orders_[2])) find_omitted_zeros(file);
  }

 private:
  using Orders = std::array<bool, 2>;

  struct Pair {
    Orders listed{};  ///< (pq|pq) and (pq|qp).
    bool significant = false;
    bool mixed = false;  ///< h(p,q) is not zero, so no quantum number tells p from q.
  };

  static constexpr double tolerance = 1e-6;
  static constexpr std::size_t most_compared = std::size_t{1} << 18;

  static bool both(const Orders& orders) { return orders[0] && orders[1]; }

  /// Exchanging the orbitals of one pair changes it; exchanging both, or the pairs, does not.
  static int order(const Entry& x) { return (x.p < x.q) != (x.r < x.s) ? 1 : 0; }

  /// The same for all eight orders of an integral.
  std::int64_t key(const Entry& x) const {
    const std::int64_t base = count_ + 1;
    const auto pair = [&](int p, int q) {
      return (std::max(p, q) + 1) * base + std::min(p, q) + 1;
    };
    const std::int64_t first = pair(x.p, x.q);
    const std::int64_t second = pair(x.r, x.s);
    return std::max(first, second) * base * base + std::min(first, second);
  }

  std::string name(const Entry& x) const {
    const auto number = [&](int p) { return std::to_string(p % per_spin_ + 1); };
    return number(x.p) + ' ' + number(x.q) + ' ' + number(x.r) + ' ' + number(x.s);
  }

  [[noreturn]] static void reject(const Fcidump& file, const std::string& sign) {
    throw hta::Error(file.path() + ": " + Fcidump::fourfold + ": " + sign);
  }

  /// A repeat in the same order replaces the earlier value, so only the last of each counts.
  void compare_orders(const Fcidump& file) const {
    std::unordered_map<std::int64_t, std::array<double, 2>> values;
    file.read([&](const Entry& x) {
      if (x.q < 0 || (x.p == x.q && x.r == x.s)) return;
      if (values.size() < most_compared)
        values.try_emplace(key(x), std::array<double, 2>{NAN, NAN});
      if (const auto found = values.find(key(x)); found != values.end()) {
        found->second[order(x)] = x.value;
      }
    });
    const auto differ = [](const auto& item) {
      return std::abs(item.second[0] - item.second[1]) > tolerance;
    };
    std::erase_if(values, [&](const auto& item) { return !differ(item); });
    if (values.empty()) return;
    file.read([&](const Entry& x) {
      if (x.q < 0 || !values.contains(key(x))) return;
      const Entry other = x.p != x.q ? Entry{0, x.q, x.p, x.r, x.s} : Entry{0, x.p, x.q, x.s, x.r};
      reject(file, "the entries " + name(x) + " and " + name(other) + " differ");
    });
  }

  /// For a file that uses both orders. Where p and q differ in a momentum, (pq|pq) is zero and left
  /// out, while (pq|qp) is not. A writer of real orbitals that has a free choice between the two
  /// also lists some (pq|pq) alone, or some (pq|qp) alone for orbitals that h mixes.
  void find_omitted_zeros(const Fcidump& file) const {
    std::optional<Entry> lone;
    for (int p = 0; p < count_; ++p) {
      for (int q = 0; q < p; ++q) {
        const Pair& pair = pairs_[p * count_ + q];
        if (!pair.significant || both(pair.listed)) continue;
        if (pair.listed[0] || pair.mixed) return;
        if (!lone) lone = Entry{0, p, q, q, p};
      }
    }
    if (!lone) return;
    reject(file, "it lists both orders of a pair, and has " + name(*lone) + " but not " +
                     name({0, lone->p, lone->q, lone->p, lone->q}));
  }

  int per_spin_;
  int count_;
  std::vector<Pair> pairs_;
  /// The orders seen in h, in (pq|rr), and in (pq|rs).
  std::array<Orders, 3> orders_{};
};

}  // namespace tce
