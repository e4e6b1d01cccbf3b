// Feeds a trial's input to a stream in random chunks.
#pragma once

#include "stream/trial.hpp"

namespace ndpool::test {

class StreamTrial {
 public:
  StreamTrial(Trial& trial, int axis) : trial_(trial), axis_(axis), stream_(open()) {}

  [[nodiscard]] bool knows_length() const { return knows_length_; }

  /// Empty if every count and every result is right.
  std::string fault() {
    if (trial_.random.one_in(4)) {
      push_all(trial_.random.between(0, length()));
      stream_.reset();
    }
    const int64_t done = push_all(length());
    const int64_t left = trial_.problem.pooled.shape()[axis_] - done;
    if (stream_.outputs_left() != left) return "outputs_left is wrong";
    if (left > stream_.max_outputs(0)) return "the flush passes max_outputs";
    if (stream_.flush(slice(trial_.values(), axis_, done, left),
                      slice(trial_.indices(), axis_, done, left)) != left) {
      return "the flush does not give outputs_left";
    }
    return miscount_.empty() ? trial_.fault() : miscount_;
  }

 private:
  [[nodiscard]] int64_t length() const { return trial_.problem.full.shape()[axis_]; }

  /// A stream cannot wrap along its own axis, so that one reflects instead.
  [[nodiscard]] PadModes without_wrap(const Spec& spec, int rank) const {
    std::vector<PadMode> modes;
    bool wraps = false;
    for (const int64_t axis : oracle::pooled_axes(spec, rank)) {
      modes.push_back(spec.pad_mode.get(static_cast<int>(modes.size())));
      if (axis != axis_ || modes.back() != PadMode::wrap) continue;
      modes.back() = PadMode::reflect;
      wraps = true;
    }
    return wraps ? PadModes(modes) : spec.pad_mode;
  }

  /// Without the length where that is accepted, for the most part.
  Stream open() {
    Problem& problem = trial_.problem;
    problem.spec.pad_mode = without_wrap(problem.spec, problem.full.rank());
    StreamOptions options{.index_type = trial_.index_type(), .masks = problem.mask_types()};
    try {
      if (!trial_.random.one_in(4)) return {problem.spec, problem.full, axis_, options};
    } catch (const Error& error) {
      if (!std::string_view(error.what()).starts_with("length is not given")) throw;
    }
    knows_length_ = true;
    options.length = length();
    return {problem.spec, problem.full, axis_, options};
  }

  /// Pushes the frames before `end`, and returns how many outputs came.
  int64_t push_all(int64_t end) {
    Random& random = trial_.random;
    const int64_t usual = random.pick<int64_t>({1, 1, 3, 20, end});
    int64_t done = 0;
    for (int64_t at = 0; at < end;) {
      const int64_t most = random.one_in(100) ? end : usual;
      const int64_t frames = std::min(random.between(0, most), end - at);
      const int64_t count = stream_.outputs_for(frames);
      if (count > stream_.max_outputs(frames)) miscount_ = "a push passes max_outputs";
      if (stream_.push(
              slice(trial_.input(), axis_, at, frames), slice(trial_.values(), axis_, done, count),
              slice(trial_.indices(), axis_, done, count),
              slice(trial_.masks(), trial_.problem.full.rank(), axis_, at, frames)) != count) {
        miscount_ = "a push does not give outputs_for";
      }
      at += frames;
      done += count;
    }
    return done;
  }

  Trial& trial_;
  int axis_;
  bool knows_length_ = false;
  Stream stream_;
  std::string miscount_;
};

}  // namespace ndpool::test
