// What is said here of a runtime was seen by running the versions named. docs/networks/porting.md
// has an example of each rule.
#include "porting/lint.hpp"

#include <algorithm>
#include <utility>

#include "dialects/dialects.hpp"

namespace ndpool::porting {
namespace {

using Mode = Padding::Mode;

/// A fix that ends so is completed by the steps of a translation.
constexpr std::string_view kAsksForSteps = "replace the node with";
constexpr const char* kKeepRuntime = "To keep ONNX Runtime's result, replace the node with";
constexpr const char* kKeepStandard = "To get the standard's result, replace the node with";
constexpr const char* kLeaveOverhangOut = "To leave the overhang out, replace the node with";

/// An error's message is its cause, a semicolon and its fix.
Finding invalid(const Error& error) {
  const std::string message = error.what();
  const std::size_t split = message.rfind("; ");
  if (split == std::string::npos) return {"invalid", message + '.', "Correct the node."};
  return {"invalid", "ndpool refuses this node: " + message.substr(0, split) + '.',
          "Correct the node: " + message.substr(split + 2) + '.'};
}

int64_t outputs_with(Axis axis, Rounding rounding, int64_t length) {
  axis.rounding = rounding;
  return axis.sizes(length).outputs;
}

/// How far the last window ends past the padding.
int64_t overhang(const Axis& axis, int64_t length) {
  const auto [outputs, before, after] = axis.sizes(length);
  return (outputs - 1) * axis.rule.stride + axis.rule.span() - (before + length + after);
}

bool overhangs(const Axis& axis, int64_t length) { return overhang(axis, length) > 0; }

class Linter {
 public:
  Linter(NamedLayer node, const PartialShape& input, bool is_in_qdq_form)
      : opset_(dialects::onnx_opset(node.version)),
        node_(std::move(node)),
        is_qlinear_(node_.name.starts_with("QLinear")),
        becomes_qlinear_(is_in_qdq_form && node_.name == "AveragePool"),
        source_(read(input)) {}

  std::vector<Finding> run() {
    if (source_.spec.kernel.is_set()) {
      // Only ONNX Runtime has the QLinear operators, so nothing disagrees with it on their sizes.
      if (!is_qlinear_) {
        check_ceil_mode();
        check_overhang();
      }
      if (is_qlinear_ || becomes_qlinear_) check_quantized_overhang();
      if (becomes_qlinear_) check_quantized_dilations();
      check_same_dilation();
      check_same_negative();
      check_padding();
      add_replacement();
    }
    check_runtime_has_it();
    return findings_;
  }

 private:
  /// No finding depends on the scales, which need not be constants.
  void complete_qlinear_node(const PartialShape& input) {
    node_.attributes.insert(node_.attributes.end(), {{"x_scale", 1}, {"y_scale", 1}});
    if (input && node_.name == "QLinearGlobalAveragePool")
      node_.attributes.emplace_back("rank", input->size());
  }

  /// Where runtimes agree with each other against the standard, this follows them. A QLinear
  /// operator is read as the float one that it stands for.
  Source read(const PartialShape& input) {
    if (is_qlinear_) complete_qlinear_node(input);
    dialects::Fields fields(node_.attributes);
    const auto auto_pad = fields.find("auto_pad");
    const auto* mode = auto_pad ? auto_pad->get_if<std::string>() : nullptr;
    const bool is_automatic = mode != nullptr && *mode != "NOTSET";
    is_valid_ = is_automatic && *mode == "VALID";
    ceil_mode_ = fields.flag("ceil_mode", false);
    if (const auto pads = fields.find("pads"); pads && is_automatic && !is_qlinear_) {
      const auto amounts = pads->elements();
      const auto is_zero = [](const auto& amount) { return amount.integer(0) == 0; };
      if (!is_valid_ || !std::all_of(amounts.begin(), amounts.end(), is_zero)) {
        findings_.push_back({"pads-with-auto-pad",
                             "Both pads and auto_pad are set, which the standard forbids. Shape "
                             "inference goes by pads; ONNX Runtime and OpenVINO go by auto_pad.",
                             kKeepRuntime});
      }
    }
    std::erase_if(node_.attributes, [&](const auto& field) {
      return (is_automatic && field.first == "pads") || (is_valid_ && field.first == "auto_pad");
    });
    Source source = Source::read(node_, input);
    if (source.spec.rounding == Rounding::ceil_keep) source.spec.rounding = Rounding::ceil;
    if (source.spec.divisor == Divisor::kernel) source.spec.divisor = Divisor::padded;
    source.spec.quantization.reset();
    return source;
  }

  /// Adds a finding for the first axis and length at which `applies`. `reason` continues a
  /// sentence.
  template <class Test>
  bool check(const char* rule, const char* fix, const std::string& reason, Test applies) {
    for (int position = 0; position < source_.axes.size(); ++position) {
      const Axis axis = Axis::of(source_, position);
      for (const int64_t length : axis.telling_lengths()) {
        // That an unknown length might be shorter than one window is not worth a finding.
        const bool is_usual = axis.lengths.is_known() || length >= axis.rule.span();
        if (!is_usual || !applies(axis, length)) continue;
        const char* which = axis.lengths.is_known() ? " of length " : " at lengths such as ";
        findings_.push_back(
            {rule, concat("On axis ", source_.axes[position], which, length, ", ", reason), fix});
        return true;
      }
    }
    return false;
  }

  void check_ceil_mode() {
    if (source_.spec.rounding == Rounding::floor) return;
    if (is_valid_) {
      check("valid-with-ceil-mode", kKeepRuntime,
            "ceil_mode adds a window. The standard's text ignores it when auto_pad is VALID; shape "
            "inference, ONNX Runtime and OpenVINO obey it.",
            [](const Axis& axis, int64_t length) {
              return axis.sizes(length).outputs != outputs_with(axis, Rounding::floor, length);
            });
    }
    check(
        "ceil-mode-short-input", kKeepRuntime,
        "the padded input is shorter than a window. With ceil_mode, ONNX Runtime gives one output; "
        "OpenVINO 2026.5 refuses the model.",
        [](const Axis& axis, int64_t length) {
          return outputs_with(axis, Rounding::floor, length) < 1;
        });
    const std::string verdict =
        opset_ < 22 ? concat("Shape inference keeps it at opset ", opset_,
                             " and drops it from opset 22; ONNX Runtime always drops it.")
                    : "Shape inference drops it from opset 22 and keeps it before; ONNX Runtime "
                      "always drops it, and the MaxPool of OpenVINO 2026.5 always keeps it.";
    check("ceil-mode-last-window", kKeepRuntime,
          "ceil_mode adds a last window that starts past the input. " + verdict,
          [](const Axis& axis, int64_t length) {
            return axis.sizes(length).outputs != outputs_with(axis, Rounding::ceil_keep, length);
          });
  }

  void check_overhang() {
    const std::string start = "the last window of ceil_mode hangs over the padded end. ";
    if (source_.spec.op == Op::avg && source_.spec.divisor == Divisor::padded) {
      check(
          "ceil-mode-overhang", kLeaveOverhangOut,
          start + "With count_include_pad, ONNX Runtime " +
              (opset_ < 19 ? "1.32 leaves the overhang out of the divisor, while ONNX Runtime 1.26 "
                             "(up to opset 18) and OpenVINO 2026.5 count it."
                           : "leaves the overhang out of the divisor, while OpenVINO 2026.5 counts "
                             "it, as ONNX Runtime 1.26 does up to opset 18."),
          overhangs);
    } else if (source_.spec.op == Op::lp) {
      check("ceil-mode-overhang", kKeepRuntime,
            start + "ONNX Runtime gives the norm of the cells that are there; OpenVINO 2026.5 " +
                "scales it up to a whole window.",
            overhangs);
    }
  }

  void check_quantized_overhang() {
    if (source_.spec.divisor != Divisor::padded) return;
    check(
        "quantized-overhang", kLeaveOverhangOut,
        concat("the last window of ceil_mode hangs over the padded end. With count_include_pad, ",
               "QLinearAveragePool counts the overhang in the divisor, while the float "
               "AveragePool of ONNX Runtime 1.32 leaves it out.",
               is_qlinear_ ? "" : " Its graph optimiser turns this node into QLinearAveragePool."),
        overhangs);
  }

  void check_quantized_dilations() {
    if (!dialects::Fields(node_.attributes).has("dilations")) return;
    findings_.push_back(
        {"quantized-dilations",
         "The graph optimiser of ONNX Runtime 1.32 turns this node into QLinearAveragePool, which "
         "has no attribute dilations, and then refuses the model.",
         is_dilated() ? "Leave this node out of the quantisation."
                      : "Remove the attribute, whose entries are all 1."});
  }

  [[nodiscard]] bool is_dilated() const {
    return source_.spec.dilation != dialects::repeated(source_.axes.size(), 1);
  }

  void check_same_dilation() {
    check(
        "same-with-dilation", kKeepStandard,
        "auto_pad must pad for the dilated window. ONNX Runtime pads as if there were no dilation, "
        "which shifts the windows or gives fewer of them.",
        [](const Axis& axis, int64_t length) {
          const auto sizes = axis.sizes(length);
          return axis.mode != Mode::given && axis.rule.dilation > 1 &&
                 sizes.before + sizes.after > 0;
        });
  }

  void check_same_negative() {
    const Op op = source_.spec.op;
    // Only ONNX Runtime's vector kernels check the padding.
    const bool is_plain = !is_dilated() && !is_qlinear_ && !source_.has_indices &&
                          source_.spec.index_base != IndexBase::tensor_column_major;
    const bool is_refused = is_plain && (op == Op::max || (op == Op::avg && opset_ < 19));
    check("same-with-large-stride", kKeepStandard,
          concat("the stride makes auto_pad's padding negative. ",
                 is_qlinear_ ? "ndpool takes" : "Shape inference and OpenVINO take",
                 " it as zero; ", is_refused ? "ONNX Runtime 1.32 fails, and 1.26" : "ONNX Runtime",
                 " crops the input.",
                 ceil_mode_ ? " With ceil_mode the number of windows varies too." : ""),
          [&](Axis axis, int64_t length) {
            if (axis.mode == Mode::given) return false;
            // ONNX Runtime pads as if there were no dilation, and then crops taps.
            const bool loses_tap = std::exchange(axis.rule.dilation, 1) > 1;
            const int64_t total = overhang(axis, length);
            const bool moves_start = total + (axis.mode == Mode::same_lower ? 1 : 0) < -1;
            return total < 0 && (is_refused || moves_start || loses_tap || ceil_mode_);
          });
  }

  void check_padding() {
    const bool is_refused = check(
        "pads-reach-kernel", kKeepStandard,
        "a pad is not less than the kernel. The standard allows that; ONNX Runtime refuses it.",
        [](const Axis& axis, int64_t /*length*/) {
          return std::max(axis.rule.before, axis.rule.after) >= axis.rule.kernel;
        });
    if (is_refused || source_.spec.op == Op::lp) return;
    check("empty-window", "Use less dilation or less padding, or a longer input.",
          concat("a window's taps all miss the input. The standard does not say what that gives: ",
                 "runtimes give ",
                 source_.spec.op == Op::max ? "-inf or the lowest finite value." : "0 or NaN."),
          [&](const Axis& axis, int64_t length) {
            const bool counts_padding =
                source_.spec.op == Op::avg && source_.spec.divisor == Divisor::padded;
            return !counts_padding && axis.windows(length).first_empty() >= 0;
          });
  }

  void check_runtime_has_it() {
    const auto lacks = [&](const std::string& what, const char* fix) {
      findings_.push_back({"no-kernel", "ONNX Runtime 1.26 and 1.32 lack " + what + '.', fix});
    };
    const std::string at_opset = concat(node_.name, " at opset ", opset_);
    if (node_.name == "GlobalLpPool" && opset_ >= 22) {
      lacks(at_opset, "Use opset 21, or ReduceL1 or ReduceL2 over the spatial axes.");
    } else if ((source_.spec.op == Op::lp && opset_ < 2) ||
               (node_.name == "AveragePool" && opset_ < 7)) {
      lacks(at_opset, "Convert the model to opset 7 or later.");
    } else if (source_.axes.size() > 3 && node_.name != "QLinearGlobalAveragePool") {
      lacks("pooling over more than three axes", "Reshape the input, and pool in two steps.");
    }
  }

  /// One replacement mends all the findings that ask for one.
  void add_replacement() {
    const auto asks = [](const Finding& finding) { return finding.fix.ends_with(kAsksForSteps); };
    if (std::none_of(findings_.begin(), findings_.end(), asks)) return;
    const auto target = Target::named("onnx", node_.version);
    const Attempt attempt = find_replacement(source_, *target, source_.shape);
    for (Finding& finding : findings_) {
      if (!asks(finding)) continue;
      if (attempt.obstacles.empty() && attempt.replacement) {
        finding.replacement = attempt.replacement->steps;
        if (is_qlinear_) finding.fix.insert(0, "Dequantise the input and quantise the result. ");
      } else {
        finding.fix =
            "Use explicit pads below the kernel size, without auto_pad or ceil_mode. No "
            "such node gives the same result on this input shape.";
      }
    }
  }

  int opset_;
  NamedLayer node_;
  bool is_qlinear_;
  /// Whether ONNX Runtime fuses it with its neighbours into QLinearAveragePool.
  bool becomes_qlinear_;
  bool is_valid_ = false;
  bool ceil_mode_ = false;
  std::vector<Finding> findings_;
  /// Last, since reading it sets the others.
  Source source_;
};

}  // namespace

std::vector<Finding> lint_pool(const NamedLayer& node, const PartialShape& input,
                               bool is_in_qdq_form) {
  try {
    return Linter(node, input, is_in_qdq_form).run();
  } catch (const Error& error) {
    return {invalid(error)};
  }
}

std::vector<Finding> lint_unpool(const Attributes& attributes, const PartialShape& input,
                                 const PartialShape& requested) {
  const auto known = [](const PartialShape& shape) {
    std::optional<Shape> lengths;
    if (!shape || std::count(shape->begin(), shape->end(), std::nullopt) > 0) return lengths;
    lengths.emplace();
    for (const auto& length : *shape) lengths->push_back(length.value().to_i64());
    return lengths;
  };
  std::string which = "output_shape may differ from the default shape";
  try {
    if (const auto wanted = known(requested), given = known(input); wanted && given) {
      const Shape usual = dialects::onnx_unpooled_shape(attributes, *given);
      if (usual == *wanted) return {};
      which = concat("output_shape is ", *wanted, " and the default shape ", usual);
    }
  } catch (const Error& error) {
    return {invalid(error)};
  }
  return {
      {"unpool-output-shape",
       which + ". ONNX Runtime, and onnx from 1.24, count the indices in output_shape; the " +
           "standard's tests and reference up to onnx 1.23 count them in the default shape.",
       "Replace the node with ScatterElements on flattened zeros, and Reshape to output_shape."}};
}

}  // namespace ndpool::porting
