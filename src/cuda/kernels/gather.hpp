// Gradients for any rank and size. A thread visits every window that holds its cell, and adds up
// what each passes on: the window's gradient, which goes to a saved index or to all its cells, or a
// share that an earlier launch has computed.
#pragma once

#include "cuda/kernels/accumulators.hpp"
#include "cuda/kernels/input.hpp"
#include "cuda/kernels/readers.hpp"

namespace ndpool::cuda {

template <class Accumulator>
class Gather {
 public:
  using Args = WalkArgs;
  static constexpr int kPhases = 1;
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kResidentBlocks = 3;

  static NDPOOL_HOST_DEVICE void run(int /*phase*/, const Args& args, const Pointers& pointers,
                                     const Thread& thread) {
    int64_t number = int64_t{thread.block} * kBlockThreads + thread.index;
    if (number >= args.places) return;
    const OpParams& params = args.params;
    Readers readers[kMaxRank];  // One for each pooled axis.
    Offsets own;
    bool has_more = true;
    NDPOOL_DEVICE_LOOP
    for (int i = 0, pooled = 0; i < args.axis_count; ++i) {
      const Args::Axis& axis = args.axes[i];
      const int64_t position = axis.size.take_from(number);
      Offsets stride = axis.stride;
      if (axis.is_pooled) {
        stride.source = stride.side = 0;
        has_more = readers[pooled++].start(axis, position) && has_more;
      }
      own.advance(stride, position);
    }
    const InputCell input =
        pointers.input != nullptr ? read_input(params.input, pointers, own) : InputCell{};

    Cell total = Accumulator::identity();
    has_more = has_more && input.is_valid;
    while (has_more) {
      Reader window{own, 1, static_cast<double>(params.divisor)};
      has_more = false;
      NDPOOL_DEVICE_LOOP
      for (int i = 0; i < args.pooled_count; ++i) {
        const Args::Axis& axis = args.axes[args.pooled_axes[i]];
        const int64_t position = readers[i].window();
        window.at.advance({.source = axis.stride.source, .side = axis.stride.side}, position);
        window.copies *= static_cast<double>(readers[i].copies());
        if (params.varying == Varying::on_read) {
          window.divisor *=
              static_cast<double>(axis.divisors.divisor(position, params.divisor_kind));
        }
        if (!has_more) has_more = readers[i].advance(axis);
      }
      total = Accumulator::combine(total, passed_by(window, params, pointers));
    }
    const double gradient =
        Accumulator::gradient(total, real_of(params.input.type, input.bits), params);
    // A cell that is passed nothing has no gradient, even if its weight is NaN.
    store_bits(params.dest.bytes, pointers.dest, own.dest,
               bits_of(params.dest, gradient == 0 ? gradient : gradient * input.weight));
  }

 private:
  using Cell = typename Accumulator::Cell;

  struct Reader {
    /// `source` and `side` are the window's, and the rest the cell's.
    Offsets at;
    double copies;
    double divisor;
  };

  static NDPOOL_HOST_DEVICE Cell passed_by(const Reader& window, const OpParams& params,
                                           const Pointers& pointers) {
    if constexpr (std::is_same_v<Accumulator, Total<double>>) {
      if (!params.reads_cells)
        return Accumulator::prepare(part_of_gradient(window, params, pointers), 0, params);
    }
    return Accumulator::scaled(at<Cell>(pointers.source, window.at.source),
                               window.copies / window.divisor);
  }

  /// Without saved indices, the op is a sum or an average.
  static NDPOOL_HOST_DEVICE double part_of_gradient(const Reader& window, const OpParams& params,
                                                    const Pointers& pointers) {
    const double gradient = load(params.source, pointers.source, window.at.source);
    const bool routes = pointers.side != nullptr;
    const double averaged = routes ? params.blend : 1;
    double part = 0;
    if (routes && load_index(params.side, pointers.side, window.at.side) == window.at.index) {
      part = (1 - averaged) * gradient;
    }
    if (averaged == 0) return part;
    const double share = pointers.shares != nullptr ? at<double>(pointers.shares, window.at.side)
                                                    : gradient / window.divisor;
    return part + averaged * share * window.copies;
  }
};

}  // namespace ndpool::cuda
