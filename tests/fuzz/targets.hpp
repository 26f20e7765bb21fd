#pragma once

#include <complex>
#include <cstdint>
#include <hta/io.hpp>
#include <hta/sparse.hpp>
#include <map>
#include <stdexcept>
#include <string>

#include "tce/orbitals.hpp"

// Each target reads one file and says whether it was accepted. A refusal is an hta::Error; any
// other exception, like a crash or a huge allocation, is a finding.

namespace fuzz {

template <class Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const hta::TaskError& error) {
    throw std::logic_error(error.what());
  } catch (const hta::Error&) {
    return false;
  }
}

/// The sparse and the dense reader must agree on what they accept.
inline bool matrix_market(hta::Context& ctx, const std::string& path) {
  hta::Index<2> shape;
  const bool sparse = accepts([&] { shape = hta::read_matrix_market<double>(ctx, path).shape(); });
  if (sparse && shape[0] <= 64 && shape[1] <= 64) {
    hta::HTA<double, 2> dense(ctx, hta::Tiling<2>::by_size(shape, {16, 16}));
    if (!accepts([&] { hta::read_matrix_market(path, dense); })) {
      throw std::logic_error("only the sparse reader accepts the file");
    }
  }
  return sparse || accepts([&] { hta::read_matrix_market<std::complex<float>>(ctx, path); });
}

inline bool npy(hta::Context& ctx, const std::string& path) {
  return accepts([&] { hta::read_npy<double, 2>(ctx, path); }) ||
         accepts([&] { hta::read_npy<std::complex<float>, 1>(ctx, path); }) ||
         accepts([&] { hta::read_npy<bool, 3>(ctx, path); });
}

inline bool fcidump(hta::Context& ctx, const std::string& path) {
  return accepts([&] {
    const tce::Orbitals orbitals{tce::Fcidump(ctx, path)};
    // The search takes time of order NORB^3, which says nothing about the reader.
    if (orbitals.count() <= 32 && orbitals.likely_occupations().empty()) {
      throw std::logic_error("no occupation");
    }
  });
}

using Target = bool (*)(hta::Context&, const std::string&);

/// By the name of their folder in seeds/.
inline std::map<std::string, Target> targets() {
  return {{"matrix_market", matrix_market}, {"npy", npy}, {"fcidump", fcidump}};
}

}  // namespace fuzz
