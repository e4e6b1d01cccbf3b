#include "porting/drawing.hpp"

#include <algorithm>
#include <set>

#include "core/arithmetic.hpp"

namespace ndpool::porting {
namespace {

using geometry::Range;
using geometry::Windows;

constexpr int64_t kWindowsAtEachEnd = 3;
/// A stretch in which nothing starts or ends is drawn in full up to this length.
constexpr int64_t kLongestStretch = 6;

/// With the padding and the overhang.
Range extent(const Windows& windows, int64_t output) {
  if (!windows.is_sliding()) return windows.reach({output, output + 1});
  const int64_t start = output * windows.rule().stride - windows.rule().before;
  return {start, start + windows.rule().span()};
}

/// The position of each column; nothing where a stretch is left out.
std::vector<std::optional<int64_t>> columns_of(const Windows& windows) {
  const int64_t length = windows.inputs();
  std::set<int64_t> bounds{-windows.rule().before, 0, length, length + windows.rule().after};
  for (const int64_t output : edge_windows(windows)) {
    bounds.insert({extent(windows, output).begin, extent(windows, output).end});
  }
  std::vector<std::optional<int64_t>> columns;
  int64_t cell = *bounds.begin();
  for (const int64_t bound : bounds) {
    if (bound - cell > kLongestStretch) {
      columns.insert(columns.end(), {cell, std::nullopt});
      cell = bound - 1;
    }
    while (cell < bound) columns.emplace_back(cell++);
  }
  return columns;
}

char symbol_at(const Windows& windows, int64_t cell) {
  if (cell >= windows.inputs() + windows.rule().after) return 'o';
  return cell < 0 || cell >= windows.inputs() ? 'p' : 'x';
}

/// The cells of `range`, of which every `step`-th is read.
std::string row(const Windows& windows, const std::vector<std::optional<int64_t>>& columns,
                Range range, int64_t step) {
  std::string text;
  bool is_inside = false;
  for (const auto& cell : columns) {
    char symbol = is_inside ? '~' : ' ';
    if (cell) {
      const bool is_tap = (*cell - range.begin) % step == 0;
      symbol = *cell < range.begin || *cell >= range.end ? ' '
               : is_tap                                  ? symbol_at(windows, *cell)
                                                         : '.';
      is_inside = symbol != ' ' && *cell + 1 < range.end;
    }
    text += {' ', symbol};
  }
  return text;
}

std::string cells_text(const Windows& windows, int64_t output) {
  const auto [first, count] = windows.taps(output);
  if (count == 0) return "no input cell";
  if (count == 1) return concat("cell ", first);
  return concat("cells ", first, "..", first + (count - 1) * windows.step());
}

std::string widened(std::string text, std::size_t width) {
  text.resize(std::max(text.size(), width), ' ');
  return text;
}

}  // namespace

std::vector<int64_t> edge_windows(const Windows& windows) {
  std::vector<int64_t> outputs;
  for (int64_t output = 0; output < windows.outputs(); ++output) {
    if (output == kWindowsAtEachEnd)
      output = std::max(output, windows.outputs() - kWindowsAtEachEnd);
    outputs.push_back(output);
  }
  return outputs;
}

std::vector<std::string> draw(const Windows& windows, std::optional<Divisor> divisor) {
  const auto columns = columns_of(windows);
  const std::vector<int64_t> outputs = edge_windows(windows);
  const std::size_t label_width = concat("window ", outputs.back(), ' ').size();
  std::size_t cells_width = 0;
  for (const int64_t output : outputs) {
    cells_width = std::max(cells_width, cells_text(windows, output).size() + 2);
  }

  const Range all{columns.front().value_or(0), columns.back().value_or(0) + 1};
  std::vector<std::string> lines{widened("cells", label_width) + row(windows, columns, all, 1)};
  for (const int64_t output : outputs) {
    const std::string cells = cells_text(windows, output);
    lines.push_back(concat(
        widened(concat("window ", output), label_width),
        row(windows, columns, extent(windows, output), windows.step()), "   ",
        divisor ? concat(widened(cells, cells_width), "divisor ", windows.divisor(output, *divisor))
                : cells));
  }
  return lines;
}

}  // namespace ndpool::porting
