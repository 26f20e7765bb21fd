#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hta/io/hdf5_host.hpp"
#include "hta/io/hdf5_types.hpp"

// The structure of a checkpoint file. HDF5 only lays datasets out and finds them again: each is one
// row-major stretch of the file, which the ranks read and write for themselves.

// The releases that have H5Pset_file_locking.
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
#define HTA_HDF5_SETS_LOCKING
#endif

namespace hta::detail {

struct Dataset {
  std::string name;
  NpyType type;
  std::vector<index_t> shape;  ///< Empty for a single number.
  index_t offset = 0;
  /// A dataset that another program wrote has none.
  std::optional<std::uint64_t> checksum{};

  index_t bytes() const {
    index_t total = type.size;
    for (const index_t extent : shape) total *= extent;
    return total;
  }
};

/// An open HDF5 file of a format version that we know. Its errors do not name the file.
class Hdf5File {
 public:
  static constexpr std::uint64_t version = 1;

  [[gnu::cold]] Hdf5File(const std::string& path, bool writable)
      : links_(H5Pcreate(H5P_DATASET_ACCESS)), file_(open(path, writable)) {
    // An offset in another file would be of no use, and that file is not ours to change.
    const auto refuse = [](const char*, const char*, const char*, const char*, unsigned*, hid_t,
                           void*) -> herr_t { return -1; };
    checked_hdf5(H5Pset_elink_cb(links_, refuse, nullptr));
    const std::uint64_t found = attribute(file_, version_name).value_or(version);
    if (found != version) fail("found format version ", found, ", and this HTA knows ", version);
  }

  [[gnu::cold]] static void create_empty(const std::string& path) {
    const Hdf5Silence silence;
    const Hdf5Id creation(H5Pcreate(H5P_FILE_CREATE));
    checked_hdf5(H5Pset_obj_track_times(creation, false));
    Hdf5Id(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation, file_access())).close();
  }

  /// Whether nothing of this file would be left if these datasets were replaced.
  [[gnu::cold]] bool holds_only(const std::vector<Dataset>& datasets) const {
    H5G_info_t root;
    checked_hdf5(H5Gget_info(file_, &root));
    const auto replaced = std::count_if(datasets.begin(), datasets.end(), [&](const Dataset& each) {
      return holds(each.name) && each.name.find('/') == std::string::npos;
    });
    const auto is_foreign = [](hid_t, const char* name, const H5A_info_t*, void*) -> herr_t {
      return std::string_view(name) != version_name ? 1 : 0;
    };
    return static_cast<hsize_t>(replaced) == root.nlinks &&
           H5Aiterate2(file_, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, is_foreign, nullptr) == 0;
  }

  /// Makes room for the datasets in place of any of the same names, sets their offsets, and closes
  /// the file.
  [[gnu::cold]] void lay_out(std::vector<Dataset>& datasets) {
    if (!attribute(file_, version_name)) set_attribute(file_, version_name, version);
    for (const Dataset& each : datasets) {
      if (holds(each.name)) checked_hdf5(H5Ldelete(file_, each.name.c_str(), links_));
    }
    for (Dataset& each : datasets) create(each);
    file_.close();
  }

  /// Sets the offset and checksum of a dataset that must have the wanted type and shape.
  [[gnu::cold]] void locate(Dataset& wanted) const {
    if (!holds(wanted.name)) fail("it has no dataset \"", wanted.name, '"');
    const Hdf5Id dataset(H5Dopen2(file_, wanted.name.c_str(), links_));
    const Hdf5Id type(H5Dget_type(dataset));
    const Hdf5Id space(H5Dget_space(dataset));
    std::vector<hsize_t> extents(checked_hdf5(H5Sget_simple_extent_ndims(space)));
    checked_hdf5(H5Sget_simple_extent_dims(space, extents.data(), nullptr));
    const std::vector<index_t> shape(extents.begin(), extents.end());
    if (shape != wanted.shape || H5Tequal(type, hdf5_type(wanted.type)) <= 0) {
      fail('"', wanted.name, "\" holds ", hdf5_type_name(type), " of shape ", npy_shape_text(shape),
           ", wanted ", npy_type_name(wanted.type), " of shape ", npy_shape_text(wanted.shape));
    }
    wanted.checksum = attribute(dataset, checksum_name);
    if (wanted.bytes() == 0) return;
    const haddr_t offset = H5Dget_offset(dataset);
    if (offset == HADDR_UNDEF || H5Dget_storage_size(dataset) == 0) {
      fail('"', wanted.name, "\" is chunked, compressed or unwritten, wanted a contiguous dataset ",
           "such as h5repack -l CONTI makes");
    }
    wanted.offset = static_cast<index_t>(offset);
  }

 private:
  static constexpr const char* version_name = "hta_format";
  static constexpr const char* checksum_name = "hta_checksum";

  /// HDF5 1.8's format is the oldest with checksums on its own records. No locks are needed, since
  /// a file is never changed in place, and parallel file systems often refuse them.
  static Hdf5Id file_access() {
    Hdf5Id access(H5Pcreate(H5P_FILE_ACCESS));
    checked_hdf5(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST));
#ifdef HTA_HDF5_SETS_LOCKING
    checked_hdf5(H5Pset_file_locking(access, false, true));
#endif
    return access;
  }

  static Hdf5Id open(const std::string& path, bool writable) {
    if (writable) return Hdf5Id(H5Fopen(path.c_str(), H5F_ACC_RDWR, file_access()));
    if (std::optional<Hdf5Id> shared = HostFile(path).reopen()) return std::move(*shared);
    return Hdf5Id(H5Fopen(path.c_str(), H5F_ACC_RDONLY, file_access()));
  }

  static std::optional<std::uint64_t> attribute(hid_t object, const char* name) {
    if (checked_hdf5(H5Aexists(object, name)) == 0) return std::nullopt;
    const Hdf5Id found(H5Aopen(object, name, H5P_DEFAULT));
    std::uint64_t value = 0;
    if (H5Sget_simple_extent_npoints(Hdf5Id(H5Aget_space(found))) != 1 ||
        H5Aread(found, H5T_NATIVE_UINT64, &value) < 0) {
      fail("the attribute ", name, " is not one integer");
    }
    return value;
  }

  static void set_attribute(hid_t object, const char* name, std::uint64_t value) {
    const Hdf5Id made(H5Acreate2(object, name, H5T_STD_U64LE, Hdf5Id(H5Screate(H5S_SCALAR)),
                                 H5P_DEFAULT, H5P_DEFAULT));
    checked_hdf5(H5Awrite(made, H5T_NATIVE_UINT64, &value));
  }

  /// Throws if the name is taken by anything but a dataset of this file.
  bool holds(const std::string& name) const {
    for (std::size_t end = 0; end != std::string::npos;) {
      end = name.find('/', end + 1);
      const std::string part = name.substr(0, end);
      if (checked_hdf5(H5Lexists(file_, part.c_str(), links_)) == 0) return false;
      H5L_info_t link{};
      if (H5Lget_info(file_, part.c_str(), &link, links_) >= 0 && link.type == H5L_TYPE_EXTERNAL) {
        fail('"', part, "\" is an external link, to another file");
      }
    }
    if (H5Iget_type(Hdf5Id(H5Oopen(file_, name.c_str(), links_))) != H5I_DATASET) {
      fail('"', name, "\" is not a dataset");
    }
    return true;
  }

  void create(Dataset& wanted) const {
    if (holds(wanted.name)) fail("the name \"", wanted.name, "\" is given twice");
    const std::vector<hsize_t> extents(wanted.shape.begin(), wanted.shape.end());
    const Hdf5Id space(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
    const Hdf5Id naming(H5Pcreate(H5P_LINK_CREATE));
    checked_hdf5(H5Pset_create_intermediate_group(naming, 1));
    checked_hdf5(H5Pset_char_encoding(naming, H5T_CSET_UTF8));
    const Hdf5Id storage(H5Pcreate(H5P_DATASET_CREATE));
    checked_hdf5(H5Pset_alloc_time(storage, H5D_ALLOC_TIME_EARLY));
    checked_hdf5(H5Pset_fill_time(storage, H5D_FILL_TIME_NEVER));
    checked_hdf5(H5Pset_obj_track_times(storage, false));
    Hdf5Id dataset(H5Dcreate2(file_, wanted.name.c_str(), hdf5_type(wanted.type), space, naming,
                              storage, links_));
    set_attribute(dataset, checksum_name, wanted.checksum.value());
    if (wanted.bytes() > 0) wanted.offset = static_cast<index_t>(H5Dget_offset(dataset));
    dataset.close();
  }

  Hdf5Silence silence_;
  Hdf5Id links_;
  Hdf5Id file_;
};

}  // namespace hta::detail
