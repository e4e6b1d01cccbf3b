#include "geometry/edges.hpp"

#include "core/arithmetic.hpp"

namespace ndpool::geometry {
namespace {

Range overlap_of(Range a, Range b) {
  const Range both{std::max(a.begin, b.begin), std::min(a.end, b.end)};
  return both.size() > 0 ? both : Range{};
}

int64_t copied_by(PadMode mode, int64_t padding) {
  switch (mode) {
    case PadMode::none:
    case PadMode::constant:
    case PadMode::wrap: break;
    case PadMode::edge: return std::min<int64_t>(padding, 1);
    case PadMode::reflect: return padding == 0 ? 0 : padding + 1;
    case PadMode::symmetric: return padding;
  }
  return 0;
}

/// Whether any of `outputs` may read one of `cells`.
bool may_read_through_edges(const Windows& windows, Range outputs, Range cells) {
  if (outputs.size() == 0) return false;
  const Range sources = sources_of(windows, outputs);
  if (sources.size() == 0) return false;
  // Sources that wrap are an arc of a circle, so one of the two ranges starts within the other.
  return floor_mod(cells.begin - sources.begin, windows.inputs()) < sources.size() ||
         floor_mod(sources.begin - cells.begin, windows.inputs()) < cells.size();
}

}  // namespace

Range Section::sources() const {
  if (is_constant) return {};
  const int64_t last = source + (positions.size() - 1) * step;
  return {std::min(source, last), std::max(source, last) + 1};
}

Section Section::copying(Range cells) const {
  const Range kept = overlap_of(sources(), cells);
  if (kept.size() == 0) return {{}, 0, 0};
  if (step == 0) return *this;
  const int64_t first = step > 0 ? kept.begin : kept.end - 1;
  const int64_t begin = positions.begin + (first - source) * step;
  return {{begin, begin + kept.size()}, first, step};
}

Section first_section(const Windows& windows, Range positions) {
  const int64_t length = windows.inputs();
  const PadMode mode = windows.rule().mode;
  const int64_t cell = positions.begin - windows.rule().before;
  const auto next = [&](int64_t count) {
    return Range{positions.begin, std::min(positions.begin + count, positions.end)};
  };
  if (cell >= 0 && cell < length) return {next(length - cell), cell, 1};
  const Range this_side = cell < 0 ? next(-cell) : positions;
  if (mode == PadMode::constant) return {this_side, 0, 0, /*is_constant=*/true};
  if (mode == PadMode::edge || length == 1) return {this_side, cell < 0 ? 0 : length - 1, 0};

  // The other modes repeat the input, followed by as many of its cells backwards as they mirror.
  const int64_t mirrored = mode == PadMode::wrap      ? 0
                           : mode == PadMode::reflect ? length - 2
                                                      : length;
  const int64_t period = length + mirrored;
  const int64_t phase = floor_mod(cell, period);
  if (phase < length) return {next(length - phase), phase, 1};
  return {next(period - phase), period - phase - (mode == PadMode::symmetric ? 1 : 0), -1};
}

Range sources_of(const Windows& windows, Range outputs) {
  if (!windows.has_edges()) return windows.reach(outputs);
  const Sliding& rule = windows.rule();
  const Range whole{0, windows.inputs()};
  Range positions = windows.padded().reach(outputs);
  if (positions.size() == 0) return {};
  if (rule.mode == PadMode::wrap) {
    if (positions.size() >= whole.size()) return whole;
    return {positions.begin - rule.before, positions.end - rule.before};
  }
  Range found;
  while (positions.size() > 0 && found != whole) {
    const Section section = first_section(windows, positions);
    positions.begin = section.positions.end;
    if (section.is_constant) continue;
    const Range sources = section.sources();
    found = found.size() == 0
                ? sources
                : Range{std::min(found.begin, sources.begin), std::max(found.end, sources.end)};
  }
  return found;
}

std::array<Range, 3> readers_of(const Windows& windows, Range cells) {
  const Range direct = windows.transposed().reach(cells);
  if (!windows.has_edges()) return {direct};
  const Range interior = windows.interior();
  const auto if_read = [&](Range border) {
    return may_read_through_edges(windows, border, cells) ? border : Range{};
  };
  return {if_read({0, interior.begin}), overlap_of(direct, interior),
          if_read({interior.end, windows.outputs()})};
}

int64_t max_readers(const Windows& windows, int64_t cell_count) {
  const int64_t direct = windows.transposed().max_reach(cell_count);
  if (!windows.has_edges()) return direct;
  return std::min(direct + windows.outputs() - windows.interior().size(), windows.outputs());
}

int64_t copied_at_start(const Sliding& rule) { return copied_by(rule.mode, rule.before); }
int64_t copied_at_end(const Sliding& rule) { return copied_by(rule.mode, rule.after); }

}  // namespace ndpool::geometry
