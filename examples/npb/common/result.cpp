#include "npb/common/result.hpp"

#include <cinttypes>

namespace npb {
namespace {

using example::format;

std::string size_text(const std::vector<std::int64_t>& size) {
  std::string out;
  for (const std::int64_t extent : size) out += format("x%4" PRId64, extent);
  return out.substr(1);
}

/// NPB writes "20 Jul 2020" where the compiler has "Jul 20 2020".
std::string compile_date() {
  const std::string date = __DATE__;
  return date.substr(4, 3) + date.substr(0, 4) + date.substr(7);
}

}  // namespace

bool report(example::Program& program, const Result& result) {
  const double mops = result.operations / (1e6 * result.seconds);
  program.report("class", result.problem_class);
  program.report("iterations", result.iterations);
  program.report("mops", mops);

  const auto line = [&](const char* field, const std::string& value) {
    program.print(format(" %-16s= %24s", field, value.c_str()));
  };
  const bool processes = program.ranks() > 1;
  const int workers = processes ? program.ranks() : program.threads();
  program.print("\n " + result.benchmark + " Benchmark Completed.");
  line("Class", result.problem_class);
  line("Size", size_text(result.size));
  line("Iterations", std::to_string(result.iterations));
  line("Time in seconds", format("%.2f", result.seconds));
  line(processes ? "Total processes" : "Total threads", std::to_string(workers));
  line(processes ? "Active processes" : "Avail threads", std::to_string(workers));
  line("Mop/s total", format("%.2f", mops));
  line(processes ? "Mop/s/process" : "Mop/s/thread", format("%.2f", mops / workers));
  line("Operation type", "floating point");
  line("Verification", result.verified ? "SUCCESSFUL" : "UNSUCCESSFUL");
  line("Version", "3.4.2");
  line("Compile date", compile_date());
  program.print("");
  return result.verified;
}

}  // namespace npb
