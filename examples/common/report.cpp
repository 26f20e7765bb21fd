#include "common/report.hpp"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace example {
namespace {

std::string show(bool value) { return value ? "yes" : "no"; }
std::string show(std::int64_t value) { return std::to_string(value); }
std::string show(double value) { return format("%.12g", value); }
std::string show(const std::string& value) { return value; }

template <class T>
std::string show(const std::vector<T>& values) {
  std::string out;
  for (const T value : values) out += (out.empty() ? "" : " ") + show(value);
  return out;
}

std::string show(const std::map<std::string, std::int64_t>& values) {
  std::string out;
  for (const auto& [key, value] : values)
    out += (out.empty() ? "" : ", ") + key + ": " + show(value);
  return out;
}

}  // namespace

void Report::set(const std::string& name, Value value) {
  for (auto& field : fields_) {
    if (field.first != name) continue;
    field.second = std::move(value);
    return;
  }
  fields_.emplace_back(name, std::move(value));
}

std::string Report::json() const {
  auto object = nlohmann::ordered_json::object();
  for (const auto& field : fields_) {
    std::visit([&](const auto& value) { object[field.first] = value; }, field.second);
  }
  // A file's name need not be UTF-8.
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string Report::table() const {
  std::size_t width = 0;
  for (const auto& field : fields_) width = std::max(width, field.first.size());
  std::string out;
  for (const auto& [name, value] : fields_) {
    out += name + std::string(width + 2 - name.size(), ' ');
    out += std::visit([](const auto& held) { return show(held); }, value) + '\n';
  }
  return out;
}

std::string format(const char* pattern, ...) {
  std::va_list arguments;
  va_start(arguments, pattern);
  std::string out(std::vsnprintf(nullptr, 0, pattern, arguments), '\0');
  va_end(arguments);
  va_start(arguments, pattern);
  std::vsnprintf(out.data(), out.size() + 1, pattern, arguments);
  va_end(arguments);
  return out;
}

}  // namespace example
