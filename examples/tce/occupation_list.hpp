#pragma once

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "common/report.hpp"
#include "tce/filling.hpp"

// A determinant as --occupied spells it: "1-3,5", or with a list for each spin "1-5/1-4".

namespace tce {

inline std::string text_of(const Occupation& filled, const Filling& filling) {
  std::string text;
  for (int p = 0; p < filling.orbitals(); ++p) {
    if (p == filling.per_spin) text += " /";
    if (contains(filled, p)) text += example::format(" %d", p % filling.per_spin + 1);
  }
  return text.substr(1);
}

[[noreturn]] inline void reject_list(const std::string& cause) {
  throw std::invalid_argument("--occupied: " + cause);
}

inline int parse_orbital(std::string_view digits, const std::string& item, int count) {
  int number = 0;
  const char* const end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, number);
  if (result.ec != std::errc{} || result.ptr != end || number < 1 || number > count) {
    reject_list(example::format("expected orbitals from 1 to %d, such as 1-3,5, not ", count) +
                item);
  }
  return number - 1;
}

/// Numbers and ranges, between commas or spaces.
inline Occupation parse_orbitals(std::string list, int count) {
  std::replace(list.begin(), list.end(), ',', ' ');
  std::istringstream items(list);
  Occupation filled;
  for (std::string item; items >> item;) {
    const std::size_t dash = item.find('-');
    const int first = parse_orbital(item.substr(0, dash), item, count);
    const int last = parse_orbital(item.substr(dash + 1), item, count);
    if (last < first) reject_list("the range " + item + " runs backward");
    for (int p = first; p <= last; ++p) {
      if (contains(filled, p)) reject_list(example::format("orbital %d is named twice", p + 1));
      filled.push_back(p);
    }
  }
  return filled;
}

/// In increasing order.
inline Occupation parse_occupation(const std::string& text, const Filling& filling) {
  const bool closed = filling.spins() == 1;
  const std::size_t slash = closed ? text.size() : text.find('/');
  if (slash == std::string::npos) {
    reject_list("this file needs a list for each spin, alpha first, such as 1-5/1-4");
  }
  Occupation filled;
  for (int spin = 0; spin < filling.spins(); ++spin) {
    const Occupation named = parse_orbitals(
        spin == 0 ? text.substr(0, slash) : text.substr(slash + 1), filling.per_spin);
    if (std::ssize(named) != filling.counts[spin]) {
      reject_list(example::format("NELEC=%d fills %d orbitals%s, not %zu",
                                  filling.total() * (closed ? 2 : 1), filling.counts[spin],
                                  closed      ? ""
                                  : spin == 0 ? " of spin alpha"
                                              : " of spin beta",
                                  named.size()));
    }
    for (const int p : named) filled.push_back(p + spin * filling.per_spin);
  }
  std::sort(filled.begin(), filled.end());
  return filled;
}

}  // namespace tce
