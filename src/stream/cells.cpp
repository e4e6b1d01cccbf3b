#include "stream/cells.hpp"

#include "cpu/isa.hpp"
#include "stream/placement.hpp"

namespace ndpool::stream {

void Reduction::write(const Block& cells, const Block& dst, const Block& indices,
                      Scratch scratch) const {
  recipe_.write.apply(
      cells, dst,
      recipe_.divisors ? recipe_.divisors->tabulate(dst.box, scratch) : cpu::SideOperand{});
  if (recipe_.write_indices) recipe_.write_indices->apply(cells, indices.part(dst.box));
}

CellReader::CellReader(const Reduction& reduction, const cpu::Axes& axes)
    : axes_(axes),
      read_(reduction.recipe().read),
      has_keys_(reduction.recipe().write_indices.has_value()) {
  const auto is_identity = [](const geometry::Windows& axis) { return axis.is_identity(); };
  if (std::all_of(axes.windows.begin(), axes.windows.end(), is_identity)) return;
  cpu::Recipe open = reduction.recipe();
  open.fused = nullptr;
  open.divisors.reset();
  open.write = {nullptr, reduction.cell_bytes(), reduction.cell_bytes()};
  // Keys are made only if there is a way to write indices, so that is a plain copy as well.
  if (has_keys_) open.write_indices = open.write;
  pooling_.emplace(cpu::best_kernels(), axes, cpu::Recipes{open},
                   cpu::BlockStrides{&kAnyStrides, &kAnyStrides});
}

void CellReader::run(const Block& src, const Block& cells, Scratch scratch) const {
  if (pooling_) return pooling_->run(src, cells, scratch, cells);
  read_.apply(src.part(cells.box), cells,
              has_keys_ ? cpu::SideOperand::indices(axes_, cells.box) : cpu::SideOperand{});
}

}  // namespace ndpool::stream
