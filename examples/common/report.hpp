#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace example {

/// Named results, in the order in which they were first set.
class Report {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                             std::vector<double>, std::map<std::string, std::int64_t>>;

  void set(const std::string& name, Value value);

  /// One object on one line. A number that is not finite becomes null.
  std::string json() const;
  /// One line per result.
  std::string table() const;

 private:
  std::vector<std::pair<std::string, Value>> fields_;
};

/// As printf, into a string.
[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

}  // namespace example
