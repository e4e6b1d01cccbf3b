// What the planner knows about the processor: its kernels, the cycles that they take and the sizes
// that suit its caches. machine.cpp has one description for each instruction set.
//
// The numbers were fitted to measurements with data in cache, and only comparisons between them
// matter. `scripts/bench --alternatives` shows the layers for which they choose badly.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "cpu/kernel_api.hpp"

namespace ndpool::cpu {

/// Cycles. A line is a row of outputs along the innermost axis that a kernel pools, and a load is
/// one vector of one tap. passes/registry.cpp has the formulas.
struct Costs {
  double per_call = 150;
  double map_per_vector = 3;
  double divide_per_vector = 0.5;
  double unaligned_load = 0.7;
  /// How much longer a kernel takes if it converts the cells that it loads and stores.
  double converting_factor = 1.3;
  /// The extra cost of part of a vector over a whole one.
  double partial_load = 15, partial_store = 4;
  /// Memory idles during a second pass, which a single one would have overlapped with its work.
  double idle_per_vector = 3;
  /// An addition in a chain of many, by which `KernelSet::combine_cost` is multiplied.
  double addition = 1;
  /// To rearrange the lanes of a vector in any way, for lanes of 1, 2 and more bytes.
  std::array<double, 3> permute{0.5, 0.5, 0.5};

  struct {
    double per_load = 0.8, per_vector = 1, per_tap = 0.5, per_output = 6;
    double per_lone_load = 0.3;
    /// The share of the last two that is left where windows are reduced several at a time.
    double narrow_share = 0.4;
  } fold;
  struct {
    double per_load = 0.8, per_vector = 4, per_tap = 1, per_output = 30;
  } long_fold;
  struct {
    double per_load = 1.5, per_tap = 4;
  } long_fold_argmax;
  struct {
    double per_input = 3.5, per_output = 4;
    /// A group of vectors takes as long as a full one, and a partial vector as long as several.
    double least_vectors = 4, partial_vectors = 3;
  } scan;
  struct {
    double per_load = 1, per_output = 2, per_group = 8;
    /// Without masked stores, partial vectors go one at a time.
    double partial_factor = 5;
  } short_scan;
  struct {
    double per_tap = 1.0 / 3, per_vector = 0.5, per_output = 3;
    /// Rows beyond this many take twice as long to load.
    double cheap_rows = 3;
  } carry;
  struct {
    double per_line = 15, per_strided_line = 25, per_step = 1, per_strided_step = 1.5;
    double per_end = 20, per_end_tap = 1.5;
    /// A strided window of more taps is bound by its arithmetic, not by its loads.
    double most_overlapped_taps = 9;
  } sweep;
  struct {
    double per_line = 12, per_tap = 0.5, per_step = 1;
  } rows;
  struct {
    double per_output = 14, per_short_output = 4;
  } runs;
  struct {
    double per_line = 10, per_step = 5, per_whole_vector = 0.5;
  } doubling;
  struct {
    double setup = 100, per_line = 60, per_round = 1;
  } row_scan;
  struct {
    double per_load = 1.5, per_tap = 1, per_other_strip = 0.5;
  } strips;
  struct {
    double per_tap = 2, per_strip = 8;
  } strips_argmax;
  struct {
    double setup = 400, per_stream = 10, per_tap = 0.5, per_step = 1;
  } flat;
  struct {
    double per_line = 12, per_copy = 2, scan_per_vector = 12;
    double strided_per_line = 10, strided_per_step = 3;
    /// A store, counted in loads: to a level, and to the result.
    double level_store = 1, last_store = 2;
  } slide;
  struct {
    double per_group = 400, per_vector = 3, per_vector_of_long_rows = 6;
  } transposed;
  struct {
    double per_vector = 8, per_slice = 100;
    /// The two ends of a row take as long as this many slices.
    double slices_per_row = 8;
  } rolling;

  struct {
    double per_line = 3, per_output = 2;
  } repeat;
  struct {
    double per_output = 6;
  } disjoint;
  struct {
    double per_tap = 0.5, per_load = 1, per_window = 4;
  } carry_gradient;
  struct {
    double per_match = 1.0 / 3, per_strip = 6;
  } strips_gradient;
  struct {
    double per_value = 3, clear_per_vector = 2;
    /// How much longer a kernel that follows indices takes than its cost says.
    double gather_factor = 2;
  } scatter;

  /// A stream's running fold, against a tap of the ordinary kernels. Only the ratio matters.
  struct {
    double per_frame = 20, per_vector = 4, per_vector_of_tap = 2;
  } running;

  /// The quantile and the mode. The methods under select/ have the formulas.
  struct {
    double per_tile = 2500, per_staged_byte = 0.08, per_staged_run = 40;
    // Networks.
    std::array<double, 4> per_stored_vector{1.2, 1.2, 1.2, 1.5};
    double per_generated_store = 8, outputs_per_plan = 1 << 22;
    double per_transposed_vector = 2, per_network_row = 30;
    double stores_per_window = 3;
    // The methods that rank a tile. The cost for each cell depends on its key's size.
    std::array<double, 4> per_ranked_cell{20, 35, 60, 60};
    double per_lattice = 1500, per_line = 100, per_slid_window = 30;
    double per_tracked_rank = 14, per_tracked_value = 50;
    double per_pivot_window = 50, per_counted_vector = 2, per_tested_vector = 3;
    // One window at a time.
    double per_window = 100, per_selected_key = 12, per_sorted_key = 25;
  } selection;
};

/// Bytes that a step aims to keep in a cache.
struct CacheBudgets {
  int64_t first_level = 32 << 10;
  /// A share of the second level, and about all of it. Tiles with long halos may take more.
  int64_t second_level = 128 << 10;
  int64_t whole_second_level = 512 << 10;
  int64_t third_level = 2 << 20;
  /// What a tile's buffers should fit in, and what they may grow to before its rows are cut short.
  int64_t buffers = 32 << 10;
  int64_t buffers_of_long_rows = 128 << 10;
  /// The input rows that a line of outputs shares with the next.
  int64_t shared_rows = 32 << 10;
  // These two share the first level with the buffers that are made from them.
  int64_t transposed_group = 20 << 10;
  int64_t slide_group = 6 << 10;
};

struct Machine {
  const Kernels* kernels = nullptr;
  Costs cycles{};
  CacheBudgets cache{};
  /// Part of a vector loads as fast as a whole one if its cells have at least this many bytes.
  int masked_cell_bytes = kMaxCellBytes + 1;
  /// Tests and the benchmark set this. The planner then takes it wherever it applies.
  std::optional<Algorithm> favoured{};
  /// Likewise for the quantile and the mode, by the name that a plan's description gives.
  std::string_view favoured_selection{};

  /// The cost by which the planner compares a pass that takes `estimate` cycles.
  [[nodiscard]] double weigh(std::optional<Algorithm> algorithm, double estimate) const {
    return favoured && algorithm != favoured ? estimate * 1e6 : estimate;
  }
  /// Likewise for a kernel that converts its cells. Where an algorithm is favoured, such a
  /// kernel of it is preferred to separate steps.
  [[nodiscard]] double weigh_converting(double cost) const {
    return cost * (favoured ? 0.01 : cycles.converting_factor);
  }
};

/// The one for which this thread makes plans: by default, that of `best_kernels()`.
const Machine& current_machine();

/// While it lives, this thread makes plans for `machine`, which must outlive them.
class ScopedMachine {
 public:
  explicit ScopedMachine(const Machine& machine);
  ScopedMachine(const ScopedMachine&) = delete;
  ScopedMachine& operator=(const ScopedMachine&) = delete;
  ~ScopedMachine();

 private:
  const Machine* outer_;
};

}  // namespace ndpool::cpu
