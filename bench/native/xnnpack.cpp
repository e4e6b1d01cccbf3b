// XNNPACK, through operators that are created and set up once. Its pooling is 2-D and
// channels-last, so channels-first planes go in as a batch of one-channel images.
#include <xnnpack.h>

#include <limits>
#include <map>
#include <stdexcept>
#include <utility>

#include "contender.hpp"

namespace bench {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

void check(xnn_status status) {
  if (status != xnn_status_success) {
    throw std::runtime_error("XNNPACK returned status " + std::to_string(status));
  }
}

/// Null for one thread. A pool lasts as long as the process, as an application's would.
pthreadpool_t pool_of(std::int64_t threads) {
  static std::map<std::int64_t, pthreadpool_t> pools;
  pthreadpool_t& pool = pools[threads];
  if (pool == nullptr && threads > 1) pool = pthreadpool_create(threads);
  return pool;
}

/// The problem as XNNPACK sees it.
struct Images {
  std::size_t count, channels;
  Axis y, x;
  bool bytes;
  void* input;
  void* output;

  explicit Images(const Problem& problem)
      : count(problem.batch * (problem.channels_last ? 1 : problem.channels)),
        channels(problem.channels_last ? problem.channels : 1),
        y(problem.rank == 1 ? Axis{1, 1, 1, 1, 1, 0, 0} : problem.axes[problem.rank - 2]),
        x(problem.axes[problem.rank - 1]),
        bytes(problem.type == Type::uint8),
        input(problem.full.data),
        output(problem.pooled.data) {
    if (problem.rank == 3) count *= problem.axes[0].input;
  }

  [[nodiscard]] std::size_t cells() const { return y.input * x.input; }
  [[nodiscard]] bool padded() const { return y.before + y.after + x.before + x.after > 0; }
  [[nodiscard]] bool dilated() const { return y.dilation * x.dilation > 1; }
  [[nodiscard]] bool global() const {
    return y.kernel == y.input && x.kernel == x.input && !padded();
  }
};

class Xnnpack final : public Contender {
 public:
  explicit Xnnpack(std::int64_t threads) : pool_(pool_of(threads)) {
    check(xnn_initialize(nullptr));
  }
  Xnnpack(const Xnnpack&) = delete;
  Xnnpack& operator=(const Xnnpack&) = delete;
  ~Xnnpack() override {
    if (operator_ != nullptr) xnn_delete_operator(operator_);
  }

  void make_max(const Images& images) {
    label_ = "max_pooling2d_nhwc";
    const auto create = [&](auto function, auto lowest, auto highest) {
      create_sliding(function, images, images.y.dilation, images.x.dilation, images.channels,
                     images.channels, images.channels, lowest, highest);
    };
    if (images.bytes) {
      create(xnn_create_max_pooling2d_nhwc_u8, 0, 255);
      return set_up<std::uint8_t>(xnn_setup_max_pooling2d_nhwc_u8, images, images.y.input,
                                  images.x.input);
    }
    create(xnn_create_max_pooling2d_nhwc_f32, -kInfinity, kInfinity);
    set_up<float>(xnn_setup_max_pooling2d_nhwc_f32, images, images.y.input, images.x.input);
  }

  void make_average(const Images& images) {
    label_ = "average_pooling2d_nhwc";
    const std::size_t c = images.channels;
    if (images.bytes) {
      create_sliding(xnn_create_average_pooling2d_nhwc_qu8, images, c, c, c, 0, 1.0F, 0, 1.0F, 0,
                     255);
      return set_up<std::uint8_t>(xnn_setup_average_pooling2d_nhwc_qu8, images, images.y.input,
                                  images.x.input);
    }
    create_sliding(xnn_create_average_pooling2d_nhwc_f32, images, c, c, c, -kInfinity, kInfinity);
    set_up<float>(xnn_setup_average_pooling2d_nhwc_f32, images, images.y.input, images.x.input);
  }

  void make_global_average(Images images) {
    label_ = "global_average_pooling_nwc";
    const std::size_t c = images.channels;
    if (images.bytes) {
      check(xnn_create_global_average_pooling_nwc_qu8(c, c, c, 0, 1, 0, 1, 0, 255, 0, &operator_));
      return set_up<std::uint8_t>(xnn_setup_global_average_pooling_nwc_qu8, images, images.cells());
    }
    if (c > 1) {
      check(
          xnn_create_global_average_pooling_nwc_f32(c, c, c, -kInfinity, kInfinity, 0, &operator_));
      return set_up<float>(xnn_setup_global_average_pooling_nwc_f32, images, images.cells());
    }
    label_ = "global_average_pooling_ncw";
    const std::size_t planes = std::exchange(images.count, 1);
    check(xnn_create_global_average_pooling_ncw_f32(planes, -kInfinity, kInfinity, 0, &operator_));
    set_up<float>(xnn_setup_global_average_pooling_ncw_f32, images, images.cells());
  }

  void run() override { check(xnn_run_operator(operator_, pool_)); }
  [[nodiscard]] std::string describe() const override { return label_; }

 private:
  template <class Function, class... Rest>
  void create_sliding(Function function, const Images& images, Rest... rest) {
    const Axis& y = images.y;
    const Axis& x = images.x;
    check(function(y.before, x.after, y.after, x.before, y.kernel, x.kernel, y.stride, x.stride,
                   rest..., 0, &operator_));
  }

  template <class T, class Function, class... Sizes>
  void set_up(Function function, const Images& images, Sizes... sizes) {
    check(function(operator_, images.count, sizes..., static_cast<const T*>(images.input),
                   static_cast<T*>(images.output), pool_));
  }

  pthreadpool_t pool_;
  xnn_operator_t operator_ = nullptr;
  std::string label_;
};

}  // namespace

std::unique_ptr<Contender> make_contender(const Problem& problem, int form,
                                          void* /*forward_input*/) {
  const Axis& outer = problem.axes[0];
  const bool pools_depth = problem.rank == 3 && (outer.kernel > 1 || outer.stride > 1);
  if (form != 0 || problem.pass != Pass::forward || problem.type == Type::bfloat16 ||
      outer.kernel == 0 || pools_depth) {
    return nullptr;
  }
  const Images images(problem);
  auto contender = std::make_unique<Xnnpack>(problem.threads);
  if (problem.reduction == Reduction::max) {
    contender->make_max(images);
  } else if (images.global()) {
    contender->make_global_average(images);
  } else {
    // Its float average leaves padding out of the divisor, and its 8-bit average counts it.
    const bool same_divisor = !images.padded() || images.bytes == (problem.count_include_pad != 0);
    if (images.dilated() || !same_divisor) return nullptr;
    contender->make_average(images);
  }
  return contender;
}

std::string library_version() { return XNNPACK_VERSION; }

}  // namespace bench
