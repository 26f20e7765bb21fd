#pragma once

#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>

#include "hta/io/draft.hpp"
#include "hta/io/on_every_rank.hpp"
#include "hta/tuning/policy.hpp"

namespace hta {

struct SavedPolicy {
  Policy policy;
  std::string problem;
  std::string processor;
};

namespace detail {

inline constexpr int policy_format = 1;

/// What Linux says of the first one's model. Virtual machines may hide all but the numbers.
inline std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  std::string name;
  std::string numbers;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (colon == std::string::npos) continue;
    const std::string key = line.substr(0, line.find('\t'));
    if (key == "model name") name = line.substr(colon + 2);
    if (key == "cpu family" || key == "model" || key == "CPU implementer" || key == "CPU part")
      numbers += text(", ", key, ' ', line.substr(colon + 2));
  }
  return (name.empty() ? "a processor" : name) + numbers;
}

inline SavedPolicy parse_policy(const std::string& path, const std::string& contents) {
  try {
    const auto file = nlohmann::json::parse(contents);
    if (const auto& format = file.at("hta_policy"); format != policy_format) {
      fail(path, " has the policy format ", format.is_number() ? format.dump() : format.type_name(),
           ", and this release reads ", policy_format);
    }
    SavedPolicy saved{{}, file.at("problem"), file.at("processor")};
    for (const auto& [name, value] : file.at("policy").get_ref<const nlohmann::json::object_t&>()) {
      if (!value.is_number_integer() || (value.is_number_unsigned() && value.get<index_t>() < 0))
        fail(path, ": the choice \"", name, "\" is no integer of 64 bits");
      saved.policy.set(name, value.get<index_t>());
    }
    return saved;
  } catch (const nlohmann::json::exception& error) {
    fail(path, " is no policy file: ", error.what());
  }
}

}  // namespace detail

/// Rank 0 writes it as JSON, with its processor and any description of the problem. Collective and
/// blocking.
inline void save_policy(Context& context, const std::string& path, const Policy& policy,
                        const std::string& problem) {
  detail::run_on_every_rank(context, [&] {
    if (context.rank() != 0) return;
    const nlohmann::json file{{"hta_policy", detail::policy_format},
                              {"policy", Policy::Values(policy.begin(), policy.end())},
                              {"problem", problem},
                              {"processor", detail::processor_name()}};
    detail::TextOutput out(path);
    out.write(file.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
    out.commit();
  });
}

/// Rank 0 reads it, and warns on standard error if it was tuned for another processor. Collective
/// and blocking.
inline SavedPolicy load_policy(Context& context, const std::string& path) {
  SavedPolicy saved =
      detail::parse_policy(path, detail::on_every_rank(context, [&] {
                             if (context.rank() != 0) return std::string();
                             const detail::File file(path, O_RDONLY, path);
                             if (file.size() > 1 << 20)
                               detail::fail(path, " is no policy file: it has more than 1 MiB");
                             std::string contents(file.size(), '\0');
                             file.read(0, contents.data(), std::ssize(contents));
                             return contents;
                           }));
  if (const std::string ours = detail::processor_name();
      context.rank() == 0 && saved.processor != ours) {
    std::fprintf(stderr,
                 "hta: warning: %s was tuned for another processor (%s) than this one (%s)\n",
                 path.c_str(), saved.processor.c_str(), ours.c_str());
  }
  return saved;
}

}  // namespace hta
