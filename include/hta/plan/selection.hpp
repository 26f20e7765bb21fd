#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "hta/core/linkage.hpp"
#include "hta/core/share.hpp"
#include "hta/layout/mapping.hpp"
#include "hta/plan/geometry.hpp"
#include "hta/plan/key.hpp"

namespace hta::detail {

/// A view without its element type: an array, which it keeps alive, and a mapping into it. It is a
/// value, but copies share their memory, since every operator of an expression makes some.
class Selection {
 public:
  /// Of no array. It has only `operator bool`.
  Selection() = default;

  HTA_ONCE Selection(std::shared_ptr<Geometry> array, const Mapping& mapping)
      : body_(new Body{{}, std::move(array), mapping}) {}

  explicit operator bool() const { return static_cast<bool>(body_); }

  const std::shared_ptr<Geometry>& array() const { return body_->array; }
  const Layout& layout() const { return array()->layout(); }
  const Mapping& mapping() const { return body_->mapping; }

  /// The mapping, to change at once.
  HTA_ONCE Mapping& edit() {
    if (!body_.unique()) *this = {array(), mapping()};
    body_->described = false;
    return body_->mapping;
  }

  /// All of the view, in its own indices.
  AnyBox box() const { return {mapping().dims, {}, mapping().shape}; }
  bool is_whole() const { return mapping().is_whole(layout().shape); }

  bool same_as(const Selection& other) const {
    return body_.get() == other.body_.get() ||
           (array() == other.array() && mapping().same_as(other.mapping()));
  }

  // These two are for the thread that is using the array's context.

  /// The array's geometry and the mapping, but not which array it is.
  const PlanKey& form() const { return described().form; }

  /// Of the mapping alone, and so the same on all ranks.
  std::uint64_t mapping_hash() const { return described().mapping_hash; }

 private:
  struct Body : Counted {
    std::shared_ptr<Geometry> array;
    Mapping mapping;
    bool described = false;
    std::uint64_t array_hash = 0;  ///< When it was described; `redistribute` changes it.
    PlanKey form{};
    std::uint64_t mapping_hash = 0;
  };

  const Body& described() const {
    if (!body_->described || body_->array_hash != array()->hash()) describe(*body_);
    return *body_;
  }

  HTA_ONCE static void describe(Body& body) {
    const Mapping& mapping = body.mapping;
    PlanKey key;
    for (int d = 0; d < mapping.dims; ++d) {
      key.add(mapping.shape[d] * 8 + mapping.axis(d));
      if (mapping.shape[d] == 0) key.add(mapping.first(d));
      for (index_t at = 0; at < mapping.shape[d];) {
        const Segment next = mapping.segment(d, at, mapping.shape[d]);
        at += next.count;
        key.add(next.first).add(next.step).add(next.count);
      }
    }
    body.mapping_hash = key.hash();
    body.array_hash = body.array->hash();
    body.form = key.add(body.array_hash);
    body.described = true;
  }

  Shared<Body> body_;
};

/// All of `array`.
HTA_ONCE Selection whole_of(std::shared_ptr<Geometry> array) {
  const Mapping whole(array->layout().shape, array->layout().dims);
  return {std::move(array), whole};
}

}  // namespace hta::detail
