// The geometry of a stream, whose length may be known only once it ends.
#pragma once

#include <optional>

#include "geometry/resolve.hpp"
#include "ndpool/stream.hpp"

namespace ndpool::stream {

class Timeline {
 public:
  /// Throws `Error` if the spec does not apply, or needs a length that `options` lacks.
  Timeline(const Spec& spec, const Layout& chunk, int axis, const StreamOptions& options);

  /// Not negative.
  [[nodiscard]] int axis() const { return axis_; }
  /// That of the whole stream. Without a length it is that of one too long ever to end, whose
  /// complete windows are those of any other.
  [[nodiscard]] const geometry::Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const geometry::Windows& windows() const { return geometry_.windows[axis_]; }
  /// A length that no stream of such frames reaches.
  [[nodiscard]] std::int64_t endless() const { return endless_; }

  /// Throws `Error` unless the stream may grow from `received` by `frames`.
  void check_room(std::int64_t received, std::int64_t frames) const {
    if (frames > limit_ - received) refuse_growth(received, frames);
  }
  /// The outputs of a stream that ends here; none if no window fits.
  [[nodiscard]] std::int64_t outputs_ending_at(std::int64_t received) const;
  /// Its geometry, or null if no window fits. Throws `Error` if it may not end here.
  [[nodiscard]] std::optional<geometry::Geometry> ending_at(std::int64_t received) const;

 private:
  void check_needs_no_length() const;
  void limit_to_index_type();
  [[noreturn]] void refuse_growth(std::int64_t received, std::int64_t frames) const;

  Spec spec_;
  Shape shape_;
  StreamOptions options_;
  int axis_;
  int position_ = -1;  ///< Of the axis among the pooled ones.
  std::int64_t endless_ = 0;
  std::int64_t limit_ = 0;
  geometry::Geometry geometry_;
};

}  // namespace ndpool::stream
