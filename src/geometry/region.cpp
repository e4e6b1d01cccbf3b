#include "geometry/region.hpp"

#include "core/arithmetic.hpp"
#include "geometry/edges.hpp"

namespace ndpool::geometry {
namespace {

/// How many outputs have their own position before the input at `position`.
int64_t outputs_before(const Windows& windows, int64_t position) {
  if (position >= windows.inputs()) return windows.outputs();
  if (!windows.is_sliding()) return windows_starting_before(windows, position);
  return std::min(ceil_div(position, windows.rule().stride), windows.outputs());
}

}  // namespace

Region Region::at_origin(const Shape& shape) {
  Region region{shape, shape};
  for (int axis = 0; axis < shape.size(); ++axis) region.begin[axis] = 0;
  return region;
}

Region input_region(const Geometry& geometry, const Region& outputs) {
  Region inputs = outputs;
  for (int axis = 0; axis < geometry.rank; ++axis) {
    const Windows& windows = geometry.windows[axis];
    if (!windows.is_identity()) inputs.set(axis, sources_of(windows, outputs.range(axis)));
  }
  return inputs;
}

int64_t windows_ending_by(const Windows& windows, int64_t received) {
  if (!windows.is_sliding()) {
    if (received >= windows.inputs()) return windows.outputs();
    return static_cast<int64_t>(Int128{received} * windows.outputs() / windows.inputs());
  }
  const Sliding& rule = windows.rule();
  const int64_t spare = received + rule.before - rule.span();
  if (spare < 0 || received < copied_at_start(rule)) return 0;
  return std::min((rule.stride == 1 ? spare : spare / rule.stride) + 1, windows.outputs());
}

int64_t windows_starting_before(const Windows& windows, int64_t position) {
  if (position <= 0) return 0;
  if (!windows.is_sliding()) {
    const Int128 scaled = Int128{std::min(position, windows.inputs())} * windows.outputs();
    return static_cast<int64_t>((scaled + windows.inputs() - 1) / windows.inputs());
  }
  const Sliding& rule = windows.rule();
  const int64_t cells = position + rule.before;
  return std::min(rule.stride == 1 ? cells : ceil_div(cells, rule.stride), windows.outputs());
}

int64_t first_needed(const Windows& windows, int64_t output) {
  if (output >= windows.outputs()) return windows.inputs();
  if (!windows.is_sliding()) return windows.reach({output, output + 1}).begin;
  return std::max<int64_t>(output * windows.rule().stride - windows.rule().before, 0);
}

int64_t lookahead(const Windows& windows) {
  const Sliding& rule = windows.rule();
  const int64_t ahead = windows.is_sliding() ? rule.span() - rule.before : windows.max_reach(1);
  return std::max<int64_t>(ahead - 1, 0);
}

int64_t overlap(const Windows& windows) {
  if (!windows.is_sliding()) return 1;
  const int64_t sharing = ceil_div(windows.max_reach(1), windows.rule().stride);
  return std::max<int64_t>(std::min(sharing, windows.outputs()), 1);
}

bool is_sparse(const Windows& windows) {
  return !windows.has_edges() && windows.step() > 1 &&
         windows.max_reach(1) / 4 > windows.outputs() + 1024;
}

bool may_read(const Windows& windows, Range outputs, Range inputs) {
  if (inputs.size() == 0 || !windows.is_sliding() || windows.has_edges()) return inputs.size() > 0;
  // Tap j of all these windows lies from `first` to `last`, plus j dilations.
  const Sliding& rule = windows.rule();
  const int64_t first = outputs.begin * rule.stride - rule.before;
  const int64_t last = (outputs.end - 1) * rule.stride - rule.before;
  const int64_t tap = std::max<int64_t>(ceil_div(inputs.begin - last, rule.dilation), 0);
  return tap < rule.kernel && first + tap * rule.dilation < inputs.end;
}

std::optional<Windows> window_within(const Windows& windows, int64_t output, Range piece) {
  Taps taps{};
  windows.tabulate({output, output + 1}, piece, &taps);
  if (taps.count == 0) return std::nullopt;
  return Windows::sliding(
      piece.end, 1,
      {.kernel = taps.count, .dilation = windows.step(), .before = -(piece.begin + taps.first)});
}

Grid output_grid(const Windows& windows) {
  if (!windows.is_sliding())
    return {0, static_cast<double>(windows.inputs()) / static_cast<double>(windows.outputs())};
  const Sliding& rule = windows.rule();
  // A lone window has no stride, and stands for all that it spans.
  const int64_t step = windows.outputs() == 1 ? rule.span() : rule.stride;
  return {static_cast<double>(rule.span() - step - 2 * rule.before) / 2, static_cast<double>(step)};
}

std::vector<int64_t> output_chunks(const Windows& windows, std::span<const int64_t> input_chunks) {
  if (windows.is_identity()) return {input_chunks.begin(), input_chunks.end()};
  std::vector<int64_t> chunks;
  int64_t position = 0;
  int64_t done = 0;
  for (const int64_t length : input_chunks) {
    position += length;
    const int64_t end = outputs_before(windows, position);
    if (end > done) chunks.push_back(end - done);
    done = end;
  }
  return chunks;
}

bool is_worth_splitting(const Windows& windows, int64_t chunk) {
  return !windows.has_edges() && overlap(windows) <= 2 && windows.max_reach(1) > chunk + chunk / 2;
}

}  // namespace ndpool::geometry
