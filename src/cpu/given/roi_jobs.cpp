// RoIPool, RoIAlign and their gradients. A thread takes a few vectors of channels through many
// boxes, and stages the image with those channels innermost unless it can read them in place.
#include "cpu/given/jobs.hpp"
#include "cpu/given/roi_bins.hpp"

namespace ndpool::cpu {
namespace {

/// What both directions have in common.
class RoiJob : public Job {
 protected:
  /// `images` and `bins` are the input and the output, or their gradients.
  RoiJob(const Problem& problem, const RoiSpec& spec, const Layout& boxes, const Operand& images,
         const Operand& bins)
      : Job(problem),
        real_(wide_type(images.dtype)),
        cell_bytes_(bytes_of(real_)),
        widen_(to_wide_type(problem.kernels(), images.dtype)),
        narrow_(from_wide_type(problem.kernels(), images.dtype)),
        tables_(problem.kernels(), spec, boxes, images.size, real_, shared_, layout_),
        pixels_(volume(images.size, kHeightAxis, kChannel)),
        bin_count_(volume(bins.size, kHeightAxis, kChannel)),
        channels_(channels_at_once(images)) {}

  [[nodiscard]] Buffer reserve(int64_t pixels) {
    return layout_.reserve(saturating_product(pixels, channels_), cell_bytes_);
  }

  /// About what the job amounts to, if a bin reads a few cells on each axis.
  [[nodiscard]] int64_t work_bytes(const Operand& bins) const {
    constexpr int64_t kTapsInBin = 8;
    return saturating_product(bins.bytes(), kTapsInBin);
  }

  [[nodiscard]] bool suits_kernels(const Block& block) const {
    return widen_.function == nullptr && (channels_ == 1 || block.stride[kChannel] == cell_bytes_);
  }

  [[nodiscard]] Block staged(const Block& block, const Buffer& buffer, Workspace workspace) const {
    const Block cells = workspace.block(buffer, block.box, cell_bytes_);
    rearrange(problem_.kernels(), widen_, block, cells);
    return cells;
  }

  /// The part of `array` that has one entry of its first axis, and the channels of `tile`.
  static Block entry_of(const Block& array, int64_t entry, const Box& tile) {
    Box box = array.box;
    box.set(kImageAxis, {entry, entry + 1});
    box.set(kChannel, tile.range(kChannel));
    return array.part(box);
  }

  [[nodiscard]] std::string description(std::string_view kernel) const {
    return concat(kernel, " of bins, ", channels_, " channels at a time in ", name_of(real_));
  }

  DType real_;
  int64_t cell_bytes_;
  Map widen_;
  Map narrow_;
  WorkspaceLayout layout_;
  RoiBins tables_;
  int64_t pixels_;
  int64_t bin_count_;
  int64_t channels_;

 private:
  /// Four of the widest vectors hide the loops over taps. A large image gets fewer, down to one, so
  /// that it stays in a cache. With too few to be worth a transpose, each plane is taken alone.
  [[nodiscard]] int64_t channels_at_once(const Operand& images) const {
    constexpr int64_t kCachedImage = 4 << 20;
    constexpr int64_t kLargestImage = 64 << 20;
    constexpr int64_t kLeastTransposed = 4;
    const int64_t plane_bytes = std::max<int64_t>(saturating_product(pixels_, cell_bytes_), 1);
    const int64_t vector = kMaxVectorBytes / cell_bytes_;
    const int64_t vectors = kCachedImage / plane_bytes >= 4 * vector ? 4 : 1;
    const int64_t channels =
        std::min({vectors * vector, kLargestImage / plane_bytes, images.size[kChannel]});
    const bool is_interleaved = images.stride[kChannel] == bytes_of(images.dtype);
    return channels < kLeastTransposed && !is_interleaved ? 1 : std::max<int64_t>(channels, 1);
  }
};

class RoiForward final : public RoiJob {
 public:
  RoiForward(const Problem& problem, const RoiSpec& spec, const Layout& boxes)
      : RoiJob(problem, spec, boxes, problem.input, problem.output),
        has_indices_(problem.indices.bytes() > 0),
        is_max_(spec.method != RoiMethod::bilinear_avg),
        kernel_(problem.kernels().bins(kernel_for(spec.method), real_)),
        store_indices_(convert_indices(cell_bytes_, bytes_of(problem.indices.dtype))),
        image_(reserve(pixels_)),
        bins_(reserve(bin_count_)),
        indices_(reserve(has_indices_ ? bin_count_ : 0)) {
    // Each group of boxes stages its image anew, so groups are small only where threads would
    // otherwise have too few tiles.
    Extents tile = problem.output.size;
    constexpr int64_t kFewTiles = 4;
    tile[kImageAxis] = tile[kChannel] / channels_ < kFewTiles ? 128 : 1024;
    tile[kChannel] = channels_;
    tiling_ = {problem.output.size, tile, work_bytes(problem.output)};
    workspace_bytes_ = layout_.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const std::span<const Roi> rois = tables_.read(buffers.boxes, workers);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      for (auto rest = rois.subspan(tile.begin[kImageAxis], tile.size[kImageAxis]);
           !rest.empty();) {
        const auto end = std::partition_point(
            rest.begin(), rest.end(), [&](const Roi& roi) { return roi.image == rest[0].image; });
        pool_image({rest.begin(), end}, tile, buffers, workspace);
        rest = {end, rest.end()};
      }
    });
  }

  [[nodiscard]] std::string describe() const override {
    return description(is_max_ ? "max" : "weighted sum");
  }

 private:
  [[nodiscard]] BinKernel kernel_for(RoiMethod method) const {
    if (method == RoiMethod::max)
      return has_indices_ ? BinKernel::argmax_number : BinKernel::max_number;
    return method == RoiMethod::bilinear_avg ? BinKernel::weighted_sum : BinKernel::weighted_max;
  }

  static Box reach_in(Box image, const std::array<geometry::Range, 2>& reach) {
    image.set(kHeightAxis, reach[0]);
    image.set(kWidthAxis, reach[1]);
    return image;
  }

  /// `rois` all lie in one image.
  void pool_image(std::span<const Roi> rois, const Box& tile, const Buffers& buffers,
                  Workspace workspace) const {
    Block image = entry_of(problem_.input.at(buffers.input), rois[0].image, tile);
    std::array<geometry::Range, 2> all{};
    double pixels_read = 0;
    for (const Roi& roi : rois) {
      all = {hull(all[0], roi.reach[0]), hull(all[1], roi.reach[1])};
      pixels_read += static_cast<double>(roi.reach[0].size() * roi.reach[1].size());
    }
    // The channels of a tile use only some sets of the caches while others lie between them. That
    // is worth a copy if each pixel is read many times.
    constexpr double kManyReads = 8;
    const double reads =
        pixels_read / static_cast<double>(std::max<int64_t>(all[0].size() * all[1].size(), 1));
    const bool is_spread = image.stride[kWidthAxis] > channels_ * cell_bytes_;
    if (suits_kernels(image) ? is_spread && reads > kManyReads : reads > 1)
      image = staged(image.part(reach_in(image.box, all)), image_, workspace);
    const bool stages_boxes = !suits_kernels(image) && image.data != workspace.bytes(image_, 0);
    for (const Roi& roi : rois) {
      check_cancellation();
      pool_box(roi,
               stages_boxes ? staged(image.part(reach_in(image.box, roi.reach)), image_, workspace)
                            : image,
               buffers, workspace);
    }
  }

  void pool_box(const Roi& roi, const Block& image, const Buffers& buffers,
                Workspace workspace) const {
    const Block output = entry_of(problem_.output.at(buffers.output), roi.number, image.box);
    if (suits_kernels(output) && !has_indices_)
      return kernel_(tables_.arguments(roi, image, output, workspace));
    const Block bins = workspace.block(bins_, output.box, cell_bytes_);
    const Block indices =
        has_indices_ ? workspace.block(indices_, output.box, cell_bytes_) : kNoBlock;
    BinArgs args = tables_.arguments(roi, image, bins, workspace);
    args.indices = indices.data;
    kernel_(args);
    rearrange(problem_.kernels(), narrow_, bins, output);
    if (!has_indices_) return;
    rearrange(problem_.kernels(), store_indices_, indices,
              problem_.indices.at(buffers.indices).part(output.box));
  }

  bool has_indices_;
  bool is_max_;
  BinFn kernel_;
  Map store_indices_;
  Buffer image_;
  Buffer bins_;
  Buffer indices_;
};

/// Adds each gradient to the pixel that its index names. All three are dense, and have `channels`.
template <class Real, class Index>
void scatter_to_pixels(const Block& gradients, const Block& indices, const Block& sums) {
  const int64_t channels = sums.box.size[kChannel];
  const auto* gradient = reinterpret_cast<const Real*>(gradients.data);
  const auto* index = reinterpret_cast<const Index*>(indices.data);
  auto* const pixels = reinterpret_cast<Real*>(sums.data);
  for (int64_t bin = volume(gradients.box.size, 0, kChannel); bin > 0; --bin) {
    for (int64_t channel = 0; channel < channels; ++channel, ++gradient, ++index) {
      if (*index >= 0) pixels[*index * channels + channel] += *gradient;
    }
  }
}

/// A tile is some channels of one image, to which one thread adds its boxes in order. So the result
/// has the same bits on every run.
class RoiBackward final : public RoiJob {
 public:
  RoiBackward(const Problem& problem, const RoiSpec& spec, const Layout& boxes)
      : RoiJob(problem, spec, boxes, problem.grad_input, problem.grad_output),
        is_max_(spec.method == RoiMethod::max),
        kernel_(problem.kernels().bins(
            is_max_ ? BinKernel::argmax_number : BinKernel::weighted_sum_gradient, real_)),
        sums_(reserve(pixels_)),
        gradients_(reserve(bin_count_)),
        image_(reserve(is_max_ ? pixels_ : 0)),
        indices_(reserve(is_max_ ? bin_count_ : 0)) {
    Extents tile = problem.grad_input.size;
    tile[kImageAxis] = 1;
    tile[kChannel] = channels_;
    tiling_ = {problem.grad_input.size, tile,
               problem.grad_input.bytes() + work_bytes(problem.grad_output)};
    workspace_bytes_ = layout_.bytes();
  }

  void run(const Buffers& buffers, const Workers& workers) const override {
    const std::span<const Roi> rois = tables_.read(buffers.boxes, workers);
    workers.for_each(tiling_, [&](const Box& tile, Workspace workspace) {
      const Block sums = workspace.block(sums_, tile, cell_bytes_);
      std::memset(sums.data, 0, volume(tile.size) * cell_bytes_);
      const auto [first, end] =
          std::equal_range(rois.begin(), rois.end(), Roi{0, tile.begin[kImageAxis], {}, {}},
                           [](const Roi& a, const Roi& b) { return a.image < b.image; });
      const Block image =
          is_max_ && first != end
              ? staged(problem_.input.at(buffers.input).part(tile), image_, workspace)
              : kNoBlock;
      for (const Roi& roi : std::span(first, end)) {
        check_cancellation();
        add_box(roi, image,
                entry_of(problem_.grad_output.at(buffers.grad_output), roi.number, tile), sums,
                workspace);
      }
      rearrange(problem_.kernels(), narrow_, sums,
                problem_.grad_input.at(buffers.grad_input).part(tile));
    });
  }

  [[nodiscard]] std::string describe() const override {
    return description(is_max_ ? "scatter to the max" : "weighted scatter");
  }

 private:
  void add_box(const Roi& roi, const Block& image, const Block& gradients, const Block& sums,
               Workspace workspace) const {
    if (!is_max_) {
      const Block bins =
          suits_kernels(gradients) ? gradients : staged(gradients, gradients_, workspace);
      return kernel_(tables_.arguments(roi, sums, bins, workspace));
    }
    // The maxima are not wanted, so the gradients then take their place.
    const Block indices = workspace.block(indices_, gradients.box, cell_bytes_);
    BinArgs args = tables_.arguments(
        roi, image, workspace.block(gradients_, gradients.box, cell_bytes_), workspace);
    args.indices = indices.data;
    kernel_(args);
    const auto scatter = real_ == DType::float32 ? scatter_to_pixels<float, std::int32_t>
                                                 : scatter_to_pixels<double, int64_t>;
    scatter(staged(gradients, gradients_, workspace), indices, sums);
  }

  bool is_max_;
  BinFn kernel_;
  Buffer sums_;
  Buffer gradients_;
  Buffer image_;
  Buffer indices_;
};

}  // namespace

JobPtr make_roi_forward(const Problem& problem, const RoiSpec& spec, const Layout& boxes) {
  return std::make_unique<RoiForward>(problem, spec, boxes);
}

JobPtr make_roi_backward(const Problem& problem, const RoiSpec& spec, const Layout& boxes) {
  return std::make_unique<RoiBackward>(problem, spec, boxes);
}

}  // namespace ndpool::cpu
