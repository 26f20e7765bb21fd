#include "common/command_line.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <stdexcept>

namespace example {
namespace {

/// Decimal only and checked for overflow: left alone, CLI11 reads 010 as 8 and saturates.
CLI::Validator integer_from(std::int64_t least) {
  const auto check = [least](std::string& text) -> std::string {
    std::int64_t value = 0;
    const char* last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error == std::errc::result_out_of_range) return text + " is too large";
    if (error != std::errc() || end != last || value < least) {
      return "expected a whole number of at least " + std::to_string(least) + ", not " + text;
    }
    text = std::to_string(value);
    return "";
  };
  return {check, ""};
}

}  // namespace

struct CommandLine::Parser : CLI::App {
  using CLI::App::App;
};

CommandLine::CommandLine(const std::string& name, const std::string& description)
    : parser_(std::make_unique<Parser>(description, name)) {}

CommandLine::~CommandLine() = default;

void CommandLine::flag(const std::string& name, bool& value, const std::string& help) {
  parser_->add_flag(name, value, help);
}

void CommandLine::option(const std::string& name, std::string& value, const std::string& help) {
  parser_->add_option(name, value, help)->capture_default_str();
}

void CommandLine::option(const std::string& name, double& value, const std::string& help) {
  parser_->add_option(name, value, help)->capture_default_str();
}

void CommandLine::option(const std::string& name, std::int64_t& value, const std::string& help,
                         std::int64_t least) {
  CLI::Option* added = parser_->add_option(name, value, help)->transform(integer_from(least));
  if (value >= least) added->capture_default_str();
}

void CommandLine::list(const std::string& name, std::vector<std::int64_t>& values, char delimiter,
                       int fewest, int most, const std::string& help) {
  CLI::Option* added = parser_->add_option(name, values, help)->delimiter(delimiter);
  added->expected(fewest, most)->transform(integer_from(1));
  if (!values.empty()) added->capture_default_str();
}

void CommandLine::list(const std::string& name, std::vector<double>& values, int count,
                       const std::string& help) {
  parser_->add_option(name, values, help)->delimiter(',')->expected(count)->capture_default_str();
}

void CommandLine::choice(const std::string& name, std::string& value,
                         const std::vector<std::string>& choices, const std::string& help) {
  parser_->add_option(name, value, help)
      ->transform(CLI::IsMember(choices, CLI::ignore_case))
      ->capture_default_str();
}

void CommandLine::byte_size(const std::string& name, std::int64_t& value, const std::string& help) {
  parser_->add_option(name, value, help)
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("SIZE");
}

void CommandLine::require(const std::string& name) { parser_->get_option(name)->required(); }

void CommandLine::need(const std::string& name, const std::string& other) {
  parser_->get_option(name)->needs(parser_->get_option(other));
}

void CommandLine::exclude(const std::string& name, const std::string& other) {
  parser_->get_option(name)->excludes(parser_->get_option(other));
}

std::optional<std::string> CommandLine::parse(int argc, char** argv) {
  try {
    parser_->parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return parser_->help();
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }
  return std::nullopt;
}

}  // namespace example
