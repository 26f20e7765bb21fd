// The library's side of the round trip with NumPy: for each element type, reads FOLDER/TYPE.K.npy
// and writes twice its values to FOLDER/TYPE.K.doubled.npy.

#include <complex>
#include <cstdint>
#include <hta/hta.hpp>
#include <hta/io.hpp>
#include <hta/mpi.hpp>
#include <string>

namespace {

template <class T, int N>
void double_files(hta::Context& ctx, const std::string& prefix) {
  for (const char* variant : {"native", "fortran", "swapped", "version2", "version3", "empty"}) {
    const std::string name = prefix + '.' + variant;
    auto A = hta::read_npy<T, N>(ctx, name + ".npy");
    if constexpr (!std::is_same_v<T, bool>) A += A;
    hta::write_npy(name + ".doubled.npy", A);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string folder = argv[1];
  hta::Context ctx(hta::default_executor());
  double_files<double, 2>(ctx, folder + "/float64");
  double_files<std::complex<float>, 3>(ctx, folder + "/complex64");
  double_files<std::int16_t, 1>(ctx, folder + "/int16");
  double_files<bool, 2>(ctx, folder + "/bool");
}
