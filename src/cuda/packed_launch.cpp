// Lays the threads of a packed patch kernel over the arrays.
#include "cuda/patch_layout.hpp"

namespace ndpool::cuda {
namespace {

/// The accesses of one slice of the channels. It is all of them unless patches share cells, and
/// whole cache lines divide the channels.
int64_t slice_accesses(const PatchLayout& layout, int64_t accesses) {
  const bool shares =
      layout.axes[kColumns].windows.halo() > 0 || layout.axes[kRows].windows.halo() > 0;
  for (const int64_t bytes : {256, 128}) {
    const int64_t slice = bytes / (layout.shape.lanes * layout.value_bytes);
    if (shares && accesses % slice == 0) return slice;
  }
  return accesses;
}

/// Sets the pitches of one array, unless they are not whole accesses or its offsets are too large.
bool set_pitches(const PatchLayout& layout, bool is_source, PatchArgs& args) {
  const auto array = is_source ? &Offsets::source : &Offsets::dest;
  const int64_t lanes = layout.shape.lanes;
  if (layout.channels.stride.*array != 1 || layout.batch.stride.*array % lanes != 0) return false;
  Int128 end = layout.channels.windows.inputs() / lanes;
  for (int i = 0; i < kPatchAxes; ++i) {
    PatchAxis& axis = args.axes[i];
    const int64_t stride = layout.axes[i].stride.*array;
    end += Int128{stride / lanes} * ((is_source ? axis.sources : axis.results) - 1);
    if (stride < 0 || stride % lanes != 0 || end > kOutside) return false;
    (is_source ? axis.source_pitch : axis.result_pitch) = static_cast<uint32_t>(stride / lanes);
  }
  return true;
}

}  // namespace

std::optional<Launch> packed_launch(const PatchLayout& layout) {
  const int64_t channels = layout.channels.windows.inputs();
  PackedArgs args;
  args.patch = layout.args;
  if (channels % layout.shape.lanes != 0 || !set_pitches(layout, true, args.patch) ||
      !set_pitches(layout, false, args.patch)) {
    return std::nullopt;
  }
  const int64_t accesses = channels / layout.shape.lanes;
  int64_t threads = saturating_product(accesses, layout.batch.windows.inputs());
  for (PatchAxis& axis : args.patch.axes) {
    axis.patches = Divider(axis.patch_count);
    threads = saturating_product(threads, axis.patch_count);
  }
  if (threads > INT32_MAX - kBlockThreads) return std::nullopt;
  args.threads = static_cast<int32_t>(threads);
  args.slice_accesses = Divider(slice_accesses(layout, accesses));
  args.slices = Divider(accesses / args.slice_accesses.value());
  args.source_stride = layout.batch.stride.source;
  args.result_stride = layout.batch.stride.dest;
  return Launch{layout.kernel, args, ceil_div(threads, layout.shape.threads), 0,
                layout.shape.threads};
}

}  // namespace ndpool::cuda
