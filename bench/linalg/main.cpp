// Times one dense algorithm, ours or the peer's. bench/compare runs the sides in turns.

#include <algorithm>
#include <functional>
#include <hta/linalg.hpp>
#include <string>
#include <vector>

#include "common/program.hpp"
#include "peers.hpp"
#include "tall.hpp"

namespace {

struct Settings {
  std::string operation = "lu";
  std::string side = "hta";
  std::int64_t size = 2048;
  std::int64_t columns = 64;
  std::int64_t sides = 1;
  std::int64_t repeats = 5;
  std::int64_t peer_block = 96;

  bool product() const { return operation == "matmul"; }
  bool qr() const { return operation == "qr"; }
  bool cholesky() const { return operation == "cholesky"; }
};

double median_seconds(example::Program& program, std::int64_t repeats,
                      const std::function<void()>& prepare, const std::function<void()>& run) {
  std::vector<double> seconds;
  for (std::int64_t k = 0; k < repeats; ++k) {
    prepare();
    seconds.push_back(program.timed(run));
  }
  std::sort(seconds.begin(), seconds.end());
  return (seconds[(repeats - 1) / 2] + seconds[repeats / 2]) / 2;
}

double time_ours(example::Program& program, hta::Context& ctx, const Settings& settings) {
  const hta::index_t n = settings.size;
  auto A = lu::cyclic_matrix<double>(ctx, {n, n}, program.tile(0));
  const hta::index_t tile = A(0, 0).shape()[0];
  auto C = lu::cyclic_matrix<double>(ctx, {n, settings.product() ? n : 1}, tile);
  const auto prepare = [&] {
    lu::load_matrix({.size = n, .cholesky = settings.cholesky()}, A);
    C = 1;
  };
  program.report("tile", tile);
  return median_seconds(program, settings.repeats, prepare, [&] {
    if (settings.product()) {
      C = hta::matmul(A, A);
    } else if (settings.cholesky()) {
      hta::cholesky(A);
    } else if (settings.qr()) {
      // As geqrf, it leaves Q as reflectors.
      const auto R = hta::detail::zero_system<double>(runtime_of(ctx), n, n);
      const hta::detail::Householder<double> factors(
          hta::detail::matrix_of(A), nullptr, hta::detail::matrix_of(R),
          hta::detail::QrLeaves::of(n, sizeof(double)), "column");
    } else if (settings.side == "tournament") {
      hta::lu_factor(A, hta::Pivoting::tournament);
    } else if (settings.side == "mixed") {
      hta::solve_mixed(A, C);
    } else {
      hta::lu_factor(A);
    }
  });
}

double time_peer(example::Program& program, const Settings& settings) {
  const auto n = static_cast<int>(settings.size);
  peers::Peer peer(n, program.ranks(), static_cast<int>(settings.peer_block),
                   /*tuned=*/settings.side == "peer");
  const auto prepare = [&] {
    peer.fill(settings.cholesky() ? n : 0);
    if (settings.product()) peer.prepare_product();
  };
  program.report("peer_block", settings.peer_block);
  return median_seconds(program, settings.repeats, prepare, [&] {
    settings.product()    ? peer.matmul()
    : settings.cholesky() ? peer.cholesky()
    : settings.qr()       ? peer.qr()
                          : peer.lu();
  });
}

double time_tall(example::Program& program, hta::Context& ctx, const Settings& settings) {
  const tall::Problem problem{settings.operation, settings.size, settings.columns, settings.sides};
  if (settings.side == "peer") {
    tall::Peer peer(problem);
    return median_seconds(
        program, settings.repeats, [&] { peer.prepare(); }, [&] { peer.run(); });
  }
  tall::Ours ours(ctx, problem);
  return median_seconds(
      program, settings.repeats, [] {}, [&] { ours.run(); });
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("bench-linalg", "Times a dense algorithm, ours or the peer's.");
  Settings settings;
  program.choice("OPERATION", settings.operation,
                 {"lu", "cholesky", "matmul", "qr", "lstsq", "svd", "apply", "project"},
                 "What to time; the last four are of a tall matrix");
  program.choice("--side", settings.side, {"hta", "tournament", "mixed", "peer", "plain-peer"},
                 "Ours; our tournament LU; our whole mixed solve; OpenBLAS, or on ranks ScaLAPACK; "
                 "or those without "
                 "huge pages and padding");
  program.option("--size", settings.size, "Rows of the matrix");
  program.option("--columns", settings.columns, "Columns of a tall matrix");
  program.option("--sides", settings.sides, "Columns of the thin matrix beside it");
  program.option("--repeats", settings.repeats, "Runs to take the median of");
  program.option("--peer-block", settings.peer_block, "ScaLAPACK's block size");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    if ((settings.side == "mixed" || settings.side == "tournament") && settings.operation != "lu") {
      hta::detail::fail("--side ", settings.side, " is for lu only");
    }
    const auto n = static_cast<double>(settings.size);
    if (tall::has(settings.operation)) {
      if (settings.columns > settings.size) hta::detail::fail("--columns is more than --size");
      program.require_memory(
          3 * n * static_cast<double>(settings.columns + settings.sides) * sizeof(double),
          "this size");
      program.report("seconds", time_tall(program, ctx, settings));
      return true;
    }
    program.require_memory(2 * n * n * sizeof(double), "this size");
    const double seconds = settings.side.ends_with("peer") ? time_peer(program, settings)
                                                           : time_ours(program, ctx, settings);
    const double thirds = settings.product() ? 6 : settings.cholesky() ? 1 : settings.qr() ? 4 : 2;
    program.report("seconds", seconds);
    program.report("gflops", thirds / 3 * n * n * n / seconds / 1e9);
    return true;
  });
}
