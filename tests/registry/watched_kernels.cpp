#include "registry/watched_kernels.hpp"

#include <map>
#include <utility>

#include "core/dtype.hpp"
#include "cpu/isa.hpp"
#include "cpu/passes/registry.hpp"
#include "cpu/select_api.hpp"

namespace ndpool::test {
namespace {

using cpu::Kernels;
using cpu::KernelSet;

/// More than any enum of the lookups has.
constexpr int kMostEnumerators = 100;

std::vector<Watched> all_watched;

/// Plain function pointers have no context, so each watched function gets one of its own.
template <std::size_t kCapacity, class... Args>
class Trampolines {
 public:
  using Function = void (*)(const Args&...);

  static Function watch(Function real, Watched watched) {
    static constexpr auto kAll = []<std::size_t... I>(std::index_sequence<I...>) {
      return std::array<Function, kCapacity>{call<I>...};
    }
    (std::make_index_sequence<kCapacity>{});
    targets.emplace_back(real, all_watched.size());
    all_watched.push_back(std::move(watched));
    return kAll.at(targets.size() - 1);
  }

 private:
  template <std::size_t I>
  static void call(const Args&... args) {
    forward(I, args...);
  }
  static void forward(std::size_t number, const Args&... args) {
    ++all_watched[targets[number].second].calls;
    targets[number].first(args...);
  }

  static inline std::vector<std::pair<Function, std::size_t>> targets;
};

/// `name` counts only when a set is first seen.
const KernelSet* watched_set(const KernelSet* real, const std::string& name = "") {
  static std::map<const KernelSet*, KernelSet> copies;
  if (real == nullptr) return nullptr;
  const auto [place, is_new] = copies.try_emplace(real, *real);
  KernelSet& copy = place->second;
  if (!is_new) return &copy;
  for (cpu::Kernel& kernel : std::span(copy.kernels, copy.count)) {
    const auto [taps, stride, before, dilation] = kernel.pattern;
    const std::string title = concat(name, ": ", info_of(kernel.algorithm).name, " {", +taps, ", ",
                                     +stride, ", ", +before, ", ", +dilation, '}');
    kernel.function = Trampolines<1024, cpu::PoolArgs>::watch(
        kernel.function, {title, &copy, kernel.algorithm, kernel.pattern});
  }
  if (copy.slide != nullptr) {
    copy.slide = Trampolines<64, cpu::SlideArgs>::watch(
        copy.slide, {name + ": slide", &copy, cpu::Algorithm::slide});
  }
  return &copy;
}

cpu::MapFn watched_map(cpu::MapKind kind, DType dtype) {
  static std::map<std::pair<cpu::MapKind, DType>, cpu::MapFn> copies;
  const cpu::MapFn real = cpu::best_kernels().map(kind, dtype);
  cpu::MapFn& copy = copies[{kind, dtype}];
  if (real != nullptr && copy == nullptr) {
    copy = Trampolines<512, cpu::MapArgs>::watch(
        real, {concat("map ", static_cast<int>(kind), " of ", name_of(dtype))});
  }
  return copy;
}

cpu::MapFn watched_key_map(cpu::KeyMap kind, DType dtype) {
  static std::map<std::pair<cpu::KeyMap, DType>, cpu::MapFn> copies;
  const cpu::MapFn real = cpu::best_kernels().select->map(kind, dtype);
  cpu::MapFn& copy = copies[{kind, dtype}];
  if (real != nullptr && copy == nullptr) {
    copy = Trampolines<512, cpu::MapArgs>::watch(
        real, {.name = concat("key map ", static_cast<int>(kind), " of ", name_of(dtype)),
               .selects = true});
  }
  return copy;
}

cpu::SelectKernels watch_selection() {
  cpu::SelectKernels copy = *cpu::best_kernels().select;
  for (int size = 0; size < 4; ++size) {
    cpu::NetworkKernels& kernels = copy.networks[size];
    const auto named = [&](const std::string& name) {
      return Watched{.name = concat(name, " of ", 8 << size, "-bit keys"), .selects = true};
    };
    const auto watch = [&](cpu::InstructionFn& run, const std::string& name) {
      run = Trampolines<224, cpu::Instruction, cpu::NetworkFrame>::watch(run, named(name));
    };
    for (int m = 0; m < cpu::kMaxShortList; ++m) {
      watch(kernels.sort[m], concat("sort ", m + 1));
      for (int n = 0; n <= m; ++n) watch(kernels.merge[m][n], concat("merge ", m + 1, '+', n + 1));
    }
    watch(kernels.zip, "zip");
    watch(kernels.select, "select");
    watch(kernels.pick, "pick");
    watch(kernels.mode, "mode");
    watch(kernels.pick_balanced, "pick_balanced");
    for (auto& side : kernels.square) {
      for (cpu::InstructionFn& run : side) watch(run, "a square's median");
    }
    kernels.balance = Trampolines<4, cpu::BalanceArgs>::watch(kernels.balance, named("balance"));
    kernels.survey = Trampolines<4, cpu::SurveyArgs>::watch(kernels.survey, named("survey"));
  }
  for (auto& median : copy.float_median) {
    median = Trampolines<2, cpu::FloatMedianArgs>::watch(median,
                                                         {.name = "float_median", .selects = true});
  }
  for (auto& pivot : copy.pivot)
    pivot = Trampolines<2, cpu::PivotArgs>::watch(pivot, {.name = "pivot", .selects = true});
  for (int code = 0; code < kDTypeCount; ++code) {
    for (int number = 0; number < kMostEnumerators; ++number)
      watched_key_map(static_cast<cpu::KeyMap>(number), static_cast<DType>(code));
  }
  copy.map = watched_key_map;
  return copy;
}

Kernels watch_all() {
  const Kernels& real = cpu::best_kernels();
  for (int number = 0; number < kMostEnumerators; ++number) {
    watched_set(real.accumulator(static_cast<cpu::Accumulator>(number)),
                concat("accumulator ", number));
  }
  for (int code = 0; code < kDTypeCount; ++code) {
    const auto dtype = static_cast<DType>(code);
    watched_set(real.extreme(dtype, false), concat(name_of(dtype), " max"));
    watched_set(real.extreme(dtype, true), concat(name_of(dtype), " min"));
    watched_set(real.fused_sum(dtype), concat(name_of(dtype), " sum"));
    for (int number = 0; number < kMostEnumerators; ++number)
      watched_map(static_cast<cpu::MapKind>(number), dtype);
  }
  watched_set(real.argmax(false), "argmax");
  watched_set(real.argmax(true), "argmin");
  watched_set(real.argmax_gradient(), "argmax gradient");

  Kernels copy = real;
  copy.accumulator = [](cpu::Accumulator a) {
    return watched_set(cpu::best_kernels().accumulator(a));
  };
  copy.extreme = [](DType dtype, bool is_min) {
    return watched_set(cpu::best_kernels().extreme(dtype, is_min));
  };
  copy.fused_sum = [](DType dtype) { return watched_set(cpu::best_kernels().fused_sum(dtype)); };
  copy.argmax = [](bool is_min) { return watched_set(cpu::best_kernels().argmax(is_min)); };
  copy.argmax_gradient = [] { return watched_set(cpu::best_kernels().argmax_gradient()); };
  copy.map = watched_map;
  static const cpu::SelectKernels selection = watch_selection();
  copy.select = &selection;
  return copy;
}

}  // namespace

const cpu::Machine& watched_machine() {
  static const Kernels kernels = watch_all();
  static const cpu::Machine machine = [] {
    cpu::Machine usual = cpu::current_machine();
    usual.kernels = &kernels;
    return usual;
  }();
  return machine;
}

const std::vector<Watched>& watched_kernels() {
  watched_machine();
  return all_watched;
}

}  // namespace ndpool::test
