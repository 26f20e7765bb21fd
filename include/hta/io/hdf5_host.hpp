#pragma once

#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hta/io/draft.hpp"
#include "hta/io/hdf5_types.hpp"

// Files that the host program, or another one, has open in HDF5.

namespace hta::detail {

/// The host's handle on a file, under whatever name it opened it.
class HostFile {
 public:
  [[gnu::cold]] explicit HostFile(const std::string& path) {
    struct stat wanted {};
    if (::stat(path.c_str(), &wanted) != 0) return;
    // An open dataset, group or attribute keeps its file open after `H5Fclose`.
    std::vector<hid_t> objects(checked_hdf5(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL)));
    if (objects.empty()) return;
    objects.resize(
        checked_hdf5(H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_ALL, objects.size(), objects.data())));
    for (const hid_t object : objects) {
      const hid_t file = H5Iget_file_id(object);
      if (file < 0) continue;  // a type that is in no file
      file_.emplace(file);
      struct stat found {};
      if (find(found) && found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino) return;
      file_.reset();
    }
    H5Eclear2(H5E_DEFAULT);
  }

  bool is_open() const { return file_.has_value(); }

  /// Puts on disk what the host has written. A parallel file is left to the host, since flushing
  /// it is collective over ranks that we do not know.
  [[gnu::cold]] void flush() const {
    if (uses(H5FD_SEC2) || uses(H5FD_STDIO) || uses(H5FD_CORE)) {
      checked_hdf5(H5Fflush(*file_, H5F_SCOPE_LOCAL));
    }
  }

  /// A handle of our own, if the host uses the default driver. HDF5 then refuses to open the file
  /// again with other settings than the host's.
  [[gnu::cold]] std::optional<Hdf5Id> reopen() const {
    if (!uses(H5FD_SEC2)) return std::nullopt;
    return Hdf5Id(H5Freopen(*file_));
  }

 private:
  bool uses(hid_t driver) const {
    return file_ && H5Pget_driver(Hdf5Id(H5Fget_access_plist(*file_))) == driver;
  }

  /// By the descriptor where there is one, since a name may be relative to an earlier folder.
  bool find(struct stat& status) const {
    if (uses(H5FD_SEC2)) {
      void* descriptor = nullptr;
      checked_hdf5(H5Fget_vfd_handle(*file_, H5P_DEFAULT, &descriptor));
      return ::fstat(*static_cast<int*>(descriptor), &status) == 0;
    }
    std::string name(checked_hdf5(H5Fget_name(*file_, nullptr, 0)) + 1, '\0');
    checked_hdf5(H5Fget_name(*file_, name.data(), name.size()));
    return ::stat(name.c_str(), &status) == 0;
  }

  /// Ranks may be threads, and HDF5 need not be thread-safe.
  static std::mutex& mutex() {
    static std::mutex only;
    return only;
  }

  std::lock_guard<std::mutex> turn_{mutex()};
  Hdf5Silence silence_;
  std::optional<Hdf5Id> file_;
};

/// A save replaces the file, so whatever is written through an older handle would be lost.
[[gnu::cold]] inline void require_closed(const std::string& path) {
  if (HostFile(path).is_open()) fail("this program has it open in HDF5; close it first");
  if (is_stream(path)) return;
  // HDF5 holds this lock while it has a file open for writing, unless told not to.
  const FileHandle file(std::fopen(path.c_str(), "rbe"));
  if (file && ::flock(::fileno(file.get()), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail("it is locked, as a file is that is open for writing in HDF5; close it first");
  }
}

}  // namespace hta::detail
