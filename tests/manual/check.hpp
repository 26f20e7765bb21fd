#pragma once

#include <hta/hta.hpp>
#include <stdexcept>
#include <string>

namespace manual {

inline void check(bool holds, const char* what, const char* file, int line) {
  if (holds) return;
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " + what);
}

/// The largest magnitude.
double largest(const auto& value) { return hta::max(hta::abs(value)).get(); }

}  // namespace manual

#define CHECK(...) ::manual::check(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)
