// Times our dense algorithms and their peers alternately, and prints medians in GFLOP/s.

#include <algorithm>
#include <chrono>
#include <functional>
#include <hta/linalg.hpp>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "common/program.hpp"
#include "linalg/peers.hpp"

namespace {

struct Settings {
  std::string operation = "lu";
  std::int64_t size = 2048;
  std::int64_t rounds = 5;
  std::int64_t peer_block = 96;
  bool plain_peer = false;
  bool alone = false;
};

struct Contender {
  std::string name;
  std::function<void()> prepare;
  std::function<void()> run;
  std::vector<double> rates{};
};

void race(example::Program& program, std::int64_t rounds, double operations,
          std::vector<Contender> contenders) {
  for (std::int64_t round = 0; round < rounds; ++round) {
    for (Contender& contender : contenders) {
      // OpenBLAS's threads spin for a while after a call.
      std::this_thread::sleep_for(std::chrono::milliseconds(program.threads() > 1 ? 120 : 0));
      contender.prepare();
      contender.rates.push_back(operations / program.timed(contender.run) / 1e9);
    }
  }
  for (Contender& contender : contenders) {
    std::vector<double>& rates = contender.rates;
    std::sort(rates.begin(), rates.end());
    program.report(contender.name, (rates[(rounds - 1) / 2] + rates[rounds / 2]) / 2);
    program.report(contender.name + "_range",
                   example::format("%.1f to %.1f", rates.front(), rates.back()));
  }
}

void compare(example::Program& program, hta::Context& ctx, const Settings& settings) {
  const hta::index_t n = settings.size;
  const auto size = static_cast<double>(n);
  const bool product = settings.operation == "matmul";
  const bool cholesky = settings.operation == "cholesky";
  program.require_memory(size * size * 8 * (product ? 6 : 4), "this size");
  const hta::index_t tile = program.tile(product ? 256 : hta::detail::factorisation_tile(n));
  hta::HTA<double, 2> A(ctx, hta::Tiling<2>::by_size({n, n}, {tile, tile}),
                        {.distribution = hta::cyclic()});
  hta::HTA<double, 2> C(ctx, hta::Tiling<2>::by_size({n, product ? n : 1}, {tile, tile}),
                        {.distribution = hta::cyclic()});
  const auto fill = [&] {
    lu::load_matrix({.size = n, .cholesky = cholesky}, A);
    C = 1;
  };
  std::vector<Contender> contenders;
  if (product) {
    contenders.push_back({"hta", fill, [&] { C = hta::matmul(A, A); }});
  } else if (cholesky) {
    contenders.push_back({"hta", fill, [&] { hta::cholesky(A); }});
  } else {
    contenders.push_back({"hta", fill, [&] { hta::lu_factor(A); }});
    contenders.push_back({"mixed", fill, [&] { hta::solve_mixed(A, C); }});
  }
  const auto add_peer = [&](const char* name, bool tuned) {
    const auto peer = std::make_shared<peers::Peer>(static_cast<int>(n), ctx.ranks(),
                                                    static_cast<int>(settings.peer_block), tuned);
    const auto prepare = [=] {
      peer->fill(cholesky ? size : 0);
      if (product) peer->prepare_product();
    };
    contenders.push_back({name, prepare, [=] {
                            product ? peer->matmul() : cholesky ? peer->cholesky() : peer->lu();
                          }});
  };
  if (!settings.alone) add_peer("peer", true);
  if (settings.plain_peer) add_peer("plain_peer", false);
  race(program, settings.rounds,
       size * size * size *
           (product    ? 6
            : cholesky ? 1
                       : 2) /
           3,
       contenders);
}

}  // namespace

int main(int argc, char** argv) {
  example::Program program("bench-linalg", "Compares with LAPACK, or on ranks with ScaLAPACK.");
  Settings settings;
  program.choice("OPERATION", settings.operation, {"lu", "cholesky", "matmul"},
                 "What to time; lu includes the mixed solve");
  program.option("--size", settings.size, "Rows of the matrix");
  program.option("--rounds", settings.rounds, "Runs of each side");
  program.option("--peer-block", settings.peer_block, "ScaLAPACK's block size");
  program.flag("--plain-peer", settings.plain_peer,
               "Also time the peer without huge pages or padding");
  program.flag("--alone", settings.alone, "Leave the peer out, for profiling");
  return program.run(argc, argv, [&](hta::Context& ctx) {
    compare(program, ctx, settings);
    return true;
  });
}
