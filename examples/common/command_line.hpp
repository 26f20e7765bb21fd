#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace example {

/// A program's arguments. Each is bound to a variable, whose first value is the default. A name
/// without dashes, such as "FILE", is positional.
class CommandLine {
 public:
  CommandLine(const std::string& name, const std::string& description);
  ~CommandLine();

  void flag(const std::string& name, bool& value, const std::string& help);
  void option(const std::string& name, std::string& value, const std::string& help);
  void option(const std::string& name, double& value, const std::string& help);
  /// An integer of at least `least`. A default below that means "not given" and is not shown.
  void option(const std::string& name, std::int64_t& value, const std::string& help,
              std::int64_t least = 1);
  /// From `fewest` to `most` positive integers, with `delimiter` between them.
  void list(const std::string& name, std::vector<std::int64_t>& values, char delimiter, int fewest,
            int most, const std::string& help);
  /// So many numbers, with commas between them.
  void list(const std::string& name, std::vector<double>& values, int count,
            const std::string& help);
  /// One of `choices`, in any case; `value` gets the spelling of the list.
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  /// A number of bytes, such as 512M or 2GiB. Units are powers of 1024.
  void byte_size(const std::string& name, std::int64_t& value, const std::string& help);

  void require(const std::string& name);
  void need(const std::string& name, const std::string& other);
  void exclude(const std::string& name, const std::string& other);

 protected:
  /// Sets the variables, or returns the text that --help asks for. Throws std::invalid_argument.
  std::optional<std::string> parse(int argc, char** argv);

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace example
