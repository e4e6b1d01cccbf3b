// All of a stream's memory and kernels, sized for the frames up to a horizon.
//
// The windows that lie within a chunk are pooled where they are. Those that began earlier are
// pooled from the history, to which enough of the chunk is added first.
#pragma once

#include "cpu/tile_program.hpp"
#include "stream/history.hpp"
#include "stream/running.hpp"

namespace ndpool::stream {

/// Where a call's outputs go.
struct Results {
  const Block& values;
  const Block& indices;
  bool is_packed;
};

/// The bytes of a cell of each `cpu::Input`; 0 for a mask that the stream does not have.
using InputBytes = std::array<int64_t, 3>;

class Pipeline {
 public:
  /// `axes` are the whole stream's, with its own at `slot`, and `program` is for them. `endless`
  /// is a length that no stream reaches. It can take the first `frames` frames at least.
  Pipeline(const cpu::Program& program, const cpu::Axes& axes, int slot,
           const InputBytes& cell_bytes, int64_t endless, int64_t frames);

  /// It can take the frames before this one.
  [[nodiscard]] int64_t horizon() const { return horizon_; }
  /// Carries on from where `earlier` is.
  void take_over(const Pipeline& earlier);

  /// Computes `outputs`, which are those that `chunk` completes.
  void push(const cpu::Inputs& chunk, bool is_packed, const Results& results,
            geometry::Range outputs);
  /// Computes the last `outputs`, now that `axes` and their `program` have the true length.
  void flush(const cpu::Program& program, const cpu::Axes& axes, const Results& results,
             geometry::Range outputs) const;
  void reset();

 private:
  void pool(const cpu::Inputs& src, bool is_packed, const Results& results,
            geometry::Range outputs);
  [[nodiscard]] cpu::Inputs held() const;
  /// Makes the histories hold the frames up to `end` that `output` and later ones may read, if the
  /// stream has at least `received` frames.
  void remember(const cpu::Inputs& chunk, int64_t output, int64_t received, int64_t end);
  [[nodiscard]] Block part(const Block& block, geometry::Range positions) const;

  geometry::Windows windows_;
  int slot_;
  int64_t horizon_;
  /// The stream's axes, as if it ended at the horizon.
  cpu::Axes planned_;
  cpu::TileProgram packed_;
  cpu::TileProgram strided_;
  std::array<std::optional<History>, 3> histories_;  ///< One for each `cpu::Input`.
  std::optional<RunningFold> running_;
  int64_t running_limit_ = 0;
  /// The windows before this one read padding that holds cells.
  int64_t first_running_ = 0;
  cpu::AlignedBytes workspace_;
};

}  // namespace ndpool::stream
