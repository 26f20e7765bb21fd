#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <hta/hdf5.hpp>
#include <string>

#include "faults/checkpoint_cases.hpp"
#include "io/replacing.hpp"

// Checkpoints whose file is not the call's alone.

namespace test::checkpoint {

using hta::detail::Hdf5Id;

TEST_CASE("a file that the host has open in HDF5 loads, and is not saved to") {
  hta::Context ctx(hta::serial_executor());
  const Folder folder(ctx);
  const std::string path = folder / "host.h5";
  const Matrix A = numbered(ctx, {1, 2}, {1, 1});
  Matrix B = hta::like(A);
  const auto refused = Catch::Contains("has it open in HDF5");

  const Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
#ifdef HTA_HDF5_SETS_LOCKING
  H5Pset_file_locking(access, GENERATE(false, true), true);
#endif
  if (GENERATE(false, true)) H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
  Hdf5Id file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, access));
  const hsize_t extents[]{1, 2};
  Hdf5Id dataset(H5Dcreate2(file, "host", H5T_NATIVE_DOUBLE,
                            Hdf5Id(H5Screate_simple(2, extents, nullptr)), H5P_DEFAULT, H5P_DEFAULT,
                            H5P_DEFAULT));
  const auto host_writes = [&](double value) {
    const double values[]{0, value};
    REQUIRE(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
  };
  const auto loaded = [&] {
    hta::load(path, "host", B);
    return B.get({0, 1});
  };
  std::filesystem::create_symlink("host.h5", folder / "link");

  host_writes(7);
  CHECK_THROWS_WITH(hta::save(folder / "link", "a", A), refused);
  CHECK(loaded() == 7);
  hta::save(folder / "other.h5", "a", A);
  file.close();  // the dataset keeps it open
  CHECK_THROWS_WITH(hta::save(path, "a", A), refused);
  host_writes(8);
  CHECK(loaded() == 8);
  host_writes(9);
  dataset.close();
  CHECK(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL) == 0);
  hta::save(path, "a", A);

  const Hdf5Id reading(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
  CHECK(loaded() == 9);
  CHECK_THROWS_WITH(hta::save(path, "a", A), refused);
}

TEST_CASE("a save is refused on all ranks if one has the file open, or locked", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    const Folder folder(ctx);
    const std::string path = folder / "a";
    const Matrix A = numbered(ctx, {4, 4}, {2, 2});
    Matrix B = hta::like(A);
    hta::save(path, "a", A);
    const hid_t file = ctx.rank() == 2 ? H5Fopen(path.c_str(), H5F_ACC_RDWR, H5P_DEFAULT) : -1;
    EXPECT_ERROR("close it first", hta::save(path, "a", B));
    hta::load(path, "a", B);
    EXPECT(same(A, B));
    if (ctx.rank() == 2) H5Fclose(file);
    ctx.wait();

    // As HDF5 locks it in another process.
    const int descriptor = open(path.c_str(), O_RDONLY);
    if (ctx.rank() == 1) EXPECT(flock(descriptor, LOCK_EX) == 0);
    EXPECT_ERROR("it is locked", hta::save(path, "a", A));
    close(descriptor);
  });
}

TEST_CASE("ranks that name different checkpoints or datasets all throw", "[distributed]") {
  on_ranks(3, [](hta::Context& ctx) {
    const Folder folder(ctx);
    Matrix A = numbered(ctx, {4, 4}, {2, 2});
    const bool odd = ctx.rank() == 1;
    for (const char* name : {"a", "b"}) hta::save(folder / name, "u", A, "v", A);
    EXPECT_ERROR("different files", hta::save(folder / (odd ? "b" : "a"), "u", A));
    EXPECT_ERROR("different files", hta::load(folder / (odd ? "b" : "a"), "u", A));
    const std::string path = folder / "a";
    EXPECT_ERROR("different datasets", hta::load(path, odd ? "v" : "u", A));
    EXPECT_ERROR("different datasets", hta::save(path, odd ? "" : "u", A));
    EXPECT_ERROR("different datasets",
                 odd ? hta::save(path, "u", A, "v", A) : hta::save(path, "u", A));
    ctx.wait();
  });
}

TEST_CASE("a save follows links, and keeps a file's permissions and group") {
  hta::Context ctx(hta::serial_executor());
  const Matrix A(ctx, {2, 2});
  check_replacing(ctx, [&](const std::string& path) { hta::save(path, "a", A); });
}

}  // namespace test::checkpoint
