#pragma once

#include <hdf5.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "hta/core/error.hpp"
#include "hta/io/npy_header.hpp"

// HDF5's identifiers and errors in C++ terms, and the element types that h5py uses.

namespace hta::detail {

/// Throws the deepest cause on HDF5's error stack if `status` is negative.
template <class Status>
Status checked_hdf5(Status status) {
  if (status >= 0) return status;
  std::string cause = "HDF5 failed";
  const auto keep = [](unsigned /*depth*/, const H5E_error2_t* error, void* out) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &cause);
  throw Error(cause);
}

/// Owns an identifier of any kind.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id) : id_(checked_hdf5(id)) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  ~Hdf5Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }

  /// Closing writes, so unlike the destructor this reports failure.
  void close() { checked_hdf5(H5Idec_ref(std::exchange(id_, -1))); }

 private:
  hid_t id_;
};

/// Stops HDF5 from printing errors, and gives the host its own handler back.
class Hdf5Silence {
 public:
  Hdf5Silence() {
    H5Eget_auto2(H5E_DEFAULT, &handler_, &argument_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Hdf5Silence(const Hdf5Silence&) = delete;
  Hdf5Silence& operator=(const Hdf5Silence&) = delete;
  ~Hdf5Silence() { H5Eset_auto2(H5E_DEFAULT, handler_, argument_); }

 private:
  H5E_auto2_t handler_ = nullptr;
  void* argument_ = nullptr;
};

[[gnu::cold]] inline Hdf5Id hdf5_type(NpyType type) {
  const auto size = static_cast<std::size_t>(type.size);
  if (type.kind == 'c') {
    const Hdf5Id part = hdf5_type({'f', type.size / 2});
    Hdf5Id pair(H5Tcreate(H5T_COMPOUND, size));
    checked_hdf5(H5Tinsert(pair, "r", 0, part));
    checked_hdf5(H5Tinsert(pair, "i", size / 2, part));
    return pair;
  }
  if (type.kind == 'b') {
    Hdf5Id truth(H5Tenum_create(H5T_NATIVE_INT8));
    for (const std::int8_t value : {0, 1}) {
      checked_hdf5(H5Tenum_insert(truth, value == 0 ? "FALSE" : "TRUE", &value));
    }
    return truth;
  }
  const std::pair<char, hid_t> numbers[] = {
      {'f', H5T_NATIVE_FLOAT},  {'f', H5T_NATIVE_DOUBLE}, {'f', H5T_NATIVE_LDOUBLE},
      {'i', H5T_NATIVE_INT8},   {'i', H5T_NATIVE_INT16},  {'i', H5T_NATIVE_INT32},
      {'i', H5T_NATIVE_INT64},  {'u', H5T_NATIVE_UINT8},  {'u', H5T_NATIVE_UINT16},
      {'u', H5T_NATIVE_UINT32}, {'u', H5T_NATIVE_UINT64}};
  for (const auto& [kind, native] : numbers) {
    if (kind == type.kind && H5Tget_size(native) == size) return Hdf5Id(H5Tcopy(native));
  }
  return Hdf5Id(H5Tcreate(H5T_OPAQUE, size));
}

/// As NumPy would call it, for messages.
[[gnu::cold]] inline std::string hdf5_type_name(hid_t stored) {
  const auto size = static_cast<index_t>(H5Tget_size(stored));
  for (const char kind : std::string_view("fiubcV")) {
    if (kind == 'c' && size % 2 != 0) continue;
    const Hdf5Id known = hdf5_type({kind, size});
    const bool stands_in = kind != 'V' && H5Tget_class(known) == H5T_OPAQUE;
    if (!stands_in && H5Tequal(stored, known) > 0) return npy_type_name({kind, size});
  }
  const bool swapped =
      H5Tget_order(stored) == (npy_native_order == '<' ? H5T_ORDER_BE : H5T_ORDER_LE);
  return swapped ? "elements in the other byte order" : text("another type of ", size, " bytes");
}

}  // namespace hta::detail
