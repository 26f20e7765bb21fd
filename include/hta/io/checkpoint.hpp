#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "hta/array/assign.hpp"
#include "hta/core/bytes.hpp"
#include "hta/io/checkpoint_draft.hpp"
#include "hta/io/checksum.hpp"
#include "hta/io/file_leaves.hpp"
#include "hta/io/hdf5_host.hpp"
#include "hta/io/on_every_rank.hpp"

namespace hta {
namespace detail {

/// The arrays and numbers of one call of `save` or `load`.
class Checkpoint {
 public:
  explicit Checkpoint(std::string path) : path_(std::move(path)) {}

  [[gnu::cold]] void add_array(const std::string& name, NpyType type, const Selection& view) {
    if (context_ == nullptr) context_ = &runtime_of(view).context();
    if (context_ != &runtime_of(view).context()) {
      fail("the arrays of one checkpoint belong to different contexts");
    }
    const index_t* extents = &view.mapping().shape[0];
    add({name, type, {extents, extents + view.mapping().dims}}, {view});
  }

  /// `load` puts the file's value at `target`.
  [[gnu::cold]] void add_number(const std::string& name, NpyType type, const void* value,
                                void* target) {
    std::string bytes(type.size, '\0');
    if (value != nullptr) std::memcpy(bytes.data(), value, type.size);
    add({name, type, {}}, {{}, bytes, target});
  }

  [[gnu::cold]] void save() {
    check_call();
    run_on_every_rank(*context_,
                      [&] { with_file_name("write", path_, [&] { require_closed(path_); }); });
    for (std::size_t k = 0; k < values_.size(); ++k) datasets_[k].checksum = values_[k].checksum();
    std::optional<CheckpointDraft> draft;
    const std::string draft_path =
        agree_on_datasets([&] { return draft.emplace(path_, datasets_).path(); });
    std::optional<File> file;
    run_on_every_rank(*context_, [&] { file.emplace(draft_path, O_WRONLY, path_); });
    for (std::size_t k = 0; k < values_.size(); ++k) write(*file, datasets_[k], values_[k]);
    run_on_every_rank(*context_, [&] { file->flush(); });
    run_on_every_rank(*context_, [&] {
      if (draft) draft->commit();
    });
  }

  /// Everything is read and checked before anything is changed.
  [[gnu::cold]] void load() {
    check_call();
    std::optional<File> file;
    run_on_every_rank(*context_, [&] {
      file.emplace(path_, O_RDONLY, path_).size();
      with_file_name("read", path_, [&] { HostFile(path_).flush(); });
    });
    agree_on_datasets([&] {
      with_file_name("read", path_, [&] {
        const Hdf5File structure(path_, false);
        for (Dataset& each : datasets_) structure.locate(each);
      });
      return path_;
    });
    std::vector<Value> found;
    for (std::size_t k = 0; k < values_.size(); ++k) {
      found.push_back(read(*file, datasets_[k], values_[k]));
    }
    for (std::size_t k = 0; k < values_.size(); ++k) {
      if (values_[k].is_array()) {
        copy_values(values_[k].view, found[k].view);
      } else {
        std::memcpy(values_[k].target, found[k].bytes.data(), found[k].bytes.size());
      }
    }
  }

 private:
  /// An array, or the bytes of a number.
  struct Value {
    Selection view;
    std::string bytes{};
    void* target = nullptr;

    bool is_array() const { return static_cast<bool>(view); }
    std::uint64_t checksum() const {
      return is_array() ? detail::checksum(view)
                        : checksum_of_run(bytes.data(), 0, 1, std::ssize(bytes));
    }
  };

  void add(Dataset dataset, Value value) {
    datasets_.push_back(std::move(dataset));
    values_.push_back(std::move(value));
  }

  /// Comes before any statement that depends on the arguments.
  void check_call() const {
    if (context_->is_dry_run()) fail("a dry run has no values to save or load in ", path_);
    runtime_of(*context_).require_unfused("a checkpoint");
    require_same_path(*context_, path_);
    require_same(*context_, text("datasets of ", path_), description());
    for (const Dataset& each : datasets_) {
      if (each.name.empty()) fail("a name in the checkpoint ", path_, " is empty");
    }
  }

  /// Rank 0 alone opens the file in HDF5, in `find`. All ranks get the path that it returns, and
  /// the offsets and checksums that it has set.
  std::string agree_on_datasets(FunctionRef<std::string()> find) {
    const std::string answer = on_every_rank(*context_, [&]() -> std::string {
      if (context_->rank() != 0) return "";
      ByteWriter out;
      out.text(find());
      for (const Dataset& each : datasets_) {
        out.number(each.offset).number(each.checksum.has_value()).number(each.checksum.value_or(0));
      }
      return out.bytes();
    });
    ByteReader in(answer);
    std::string path = in.text();
    for (Dataset& each : datasets_) {
      each.offset = static_cast<index_t>(in.number());
      const bool known = in.number() != 0;
      const std::uint64_t checksum = in.number();
      if (known) each.checksum = checksum;
    }
    return path;
  }

  std::string description() const {
    std::string result;
    for (const Dataset& each : datasets_) {
      result += text(result.empty() ? "\"" : ", \"", each.name, "\" ", npy_type_name(each.type),
                     npy_shape_text(each.shape));
    }
    return result;
  }

  void write(const File& file, const Dataset& dataset, const Value& value) const {
    if (!value.is_array()) {
      return run_on_every_rank(*context_, [&] {
        if (context_->rank() == 0) file.write(dataset.offset, value.bytes.data(), dataset.bytes());
      });
    }
    const FileArray elements(file, dataset.offset, value.view.box(), dataset.type.size);
    write_leaves(value.view, elements);
    run_on_every_rank(*context_, [&] { elements.check(); });
  }

  Value read(const File& file, const Dataset& dataset, const Value& model) const {
    const std::string title = text(path_, ": \"", dataset.name, '"');
    Value value{model.is_array() ? staging_array(model.view) : Selection{}, model.bytes};
    std::optional<std::uint64_t> in_file;
    if (value.is_array()) {
      const FileArray elements(file, dataset.offset, value.view.box(), dataset.type.size);
      const auto repair = [&](std::vector<char>& bytes) {
        if (dataset.type.kind == 'b') repair_bools(bytes);
      };
      read_leaves(value.view, elements, repair, title);
      if (value.view.layout().compressor) in_file = checksum_in_file(value.view, elements, repair);
      run_on_every_rank(*context_, [&] { elements.check(); });
    } else {
      value.bytes = on_every_rank(*context_, [&] {
        if (context_->rank() == 0) file.read(dataset.offset, value.bytes.data(), dataset.bytes());
        if (dataset.type.kind == 'b') value.bytes[0] = static_cast<char>(value.bytes[0] != 0);
        return value.bytes;
      });
    }
    const std::uint64_t found = in_file ? *in_file : value.checksum();
    if (found != dataset.checksum.value_or(found)) {
      fail(title, " is damaged: its values do not match its attribute hta_checksum");
    }
    return value;
  }

  std::string path_;
  const Context* context_ = nullptr;
  std::vector<Dataset> datasets_;
  std::vector<Value> values_;
};

template <class... Arguments>
constexpr void check_names_and_values() {
  static_assert(sizeof...(Arguments) % 2 == 0, "hta: each value of a checkpoint follows its name");
  static_assert((Shaped<Arguments> || ...), "hta: a checkpoint holds at least one array");
}

template <class First, class... Rest>
Runtime& first_runtime(const First& first, const Rest&... rest) {
  if constexpr (Shaped<First> || sizeof...(Rest) == 0) {
    return runtime_in(first);
  } else {
    return first_runtime(rest...);
  }
}

template <bool Loading, class Value, class... Rest>
void add_values(Checkpoint& checkpoint, const std::string& name, Value&& value, Rest&&... rest) {
  using Plain = std::remove_cvref_t<Value>;
  if constexpr (!Shaped<Plain>) {
    static_assert(Number<Plain>, "hta: a checkpoint holds arrays and numbers");
    if constexpr (Loading) {
      static_assert(std::is_same_v<Value, Plain&>, "hta: load needs a variable for each number");
      checkpoint.add_number(name, npy_type<Plain>, nullptr, &value);
    } else {
      checkpoint.add_number(name, npy_type<Plain>, &value, nullptr);
    }
  } else if constexpr (Loading) {
    checkpoint.add_array(name, npy_type<typename Plain::value_type>,
                         written_selection<Value>(value));
  } else {
    checkpoint.add_array(name, npy_type<typename Plain::value_type>, readable(value));
  }
  if constexpr (sizeof...(Rest) > 0) add_values<Loading>(checkpoint, std::forward<Rest>(rest)...);
}

}  // namespace detail

/// `save(path, "u", U, "step", step)` stores arrays, views, expressions and numbers as datasets of
/// an HDF5 file, all or none, and keeps its other contents. Collective and blocking.
template <class... NamesAndValues>
void save(const std::string& path, const NamesAndValues&... names_and_values) {
  detail::check_names_and_values<NamesAndValues...>();
  detail::as_call(detail::first_runtime(names_and_values...), "save()", [&] {
    detail::Checkpoint checkpoint(path);
    detail::add_values<false>(checkpoint, names_and_values...);
    checkpoint.save();
  });
}

/// `load(path, "u", U, "step", step)` sets arrays, views and numbers, all or none, from datasets of
/// exactly their types and shapes. Collective and blocking.
template <class... NamesAndValues>
void load(const std::string& path, NamesAndValues&&... names_and_values) {
  detail::check_names_and_values<NamesAndValues...>();
  detail::as_call(detail::first_runtime(names_and_values...), "load()", [&] {
    detail::Checkpoint checkpoint(path);
    detail::add_values<true>(checkpoint, std::forward<NamesAndValues>(names_and_values)...);
    checkpoint.load();
  });
}

}  // namespace hta
