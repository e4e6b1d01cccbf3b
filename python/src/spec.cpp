#include "spec.hpp"

#include <array>
#include <cmath>

#include "arguments.hpp"
#include "attributes.hpp"
#include "core/fail.hpp"
#include "field_values.hpp"
#include "geometry/per_axis.hpp"
#include "ops/masks.hpp"
#include "ops/op_table.hpp"
#include "ops/quantization.hpp"
#include "ops/spec_fields.hpp"
#include "ops/valid_cells.hpp"
#include "porting/source.hpp"
#include "quantization.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;
using geometry::rounds_up;

// Each in the order of its enum.
constexpr std::array<std::string_view, 4> kRoundings{"floor", "ceil", "ceil_keep", "floor_drop"};
constexpr std::array<std::string_view, 5> kDivisors{"padded", "input", "kernel", "constant",
                                                    "input_if_symmetric"};

/// Each of these is one keyword and one attribute, with the field's own name and default. The
/// earlier fields have spellings that only Python has, such as `ceil_mode`, and are written out.
constexpr auto kPlainFields = kFieldsAfter<&Spec::allow_empty_windows>;

constexpr const char* kSpecDoc = R"(Any pooling of any axes, apart from any array.

A spec is immutable and hashable, and it pickles. Each keyword is also an attribute.

op: "max", "min", "avg", "sum", "lp", "blend", "var", "std", "median", "quantile", "mode" or "area".
kernel, stride, padding, dilation, ceil_mode, axes, return_indices: see `max_pool`.
count_include_pad, divisor_override: see `avg_pool`. p: see `lp_pool`. blend: see `blend_pool`.
ddof: see `var_pool`. dtype: see `avg_pool`. q, method: see `quantile_pool`.
missing, min_count, fill_value, pad_mode, pad_value, quantization: see `max_pool`.
output_size: adaptive windows in place of `kernel`. To mix the two, give both as sequences
    with None in one of them for each axis. None in both leaves that axis as it is.
rounding: in place of `ceil_mode`: "floor", "ceil", or "ceil_keep", which also keeps a last
    window that starts past the input.
divisor: in place of `count_include_pad`: "padded", "input", or "kernel" for the whole window.
allow_empty_windows: accept windows that hold no input cell. Their max is the lowest value, at
    index -1, and their average is 0.
index_dtype: int64 or int32, for `return_indices`.
index_base: "plane", or as in ONNX "tensor" or "tensor_column_major".
min_rank, max_rank: inputs with fewer or more axes are refused.

docs/arrays/numpy.md lists further roundings, divisors and paddings that reproduce other frameworks.

>>> stem = Spec("max", kernel=(3, 3), stride=2, padding=1)
>>> stem.output_shape((1, 64, 112, 112))
(1, 64, 56, 56)
>>> stem
Spec('max', kernel=(3, 3), stride=2, padding=1)
)";

template <class Enum, std::size_t kCount>
nb::object name_in(const std::array<std::string_view, kCount>& names, Enum value) {
  return to_python(names.at(static_cast<std::size_t>(value)));
}

Rounding to_rounding(nb::handle ceil_mode, nb::handle rounding) {
  const bool ceil = to_flag("ceil_mode", ceil_mode);
  if (rounding.is_none()) return ceil ? Rounding::ceil : Rounding::floor;
  const auto named = static_cast<Rounding>(to_choice("rounding", rounding, kRoundings));
  if (ceil && !rounds_up(named)) {
    fail("ceil_mode is True but rounding is ", shown(rounding), "; give only one of them");
  }
  return named;
}

void refuse_unless(bool applies, Op op, std::string_view name, nb::handle value) {
  if (applies) return;
  fail(name, " is ", shown(value), ", which ", name_of(op), " pooling does not use; leave it out");
}

void set_divisor(Spec& spec, nb::handle count_include_pad, nb::handle divisor_override,
                 nb::handle divisor) {
  const bool counts_padding = to_flag("count_include_pad", count_include_pad);
  if (info_of(spec.op).divides && !counts_padding) spec.divisor = Divisor::input;
  if (!divisor.is_none()) {
    refuse_unless(info_of(spec.op).divides, spec.op, "divisor", divisor);
    spec.divisor = static_cast<Divisor>(to_choice("divisor", divisor, kDivisors));
    if (!counts_padding && spec.divisor != Divisor::input) {
      fail("count_include_pad is False but divisor is ", shown(divisor), "; give only one of them");
    }
  }
  if (!divisor_override.is_none()) {
    refuse_unless(info_of(spec.op).divides, spec.op, "divisor_override", divisor_override);
    spec.divisor = Divisor::constant;
    spec.divisor_value = to_integer("divisor_override", divisor_override);
  } else if (spec.divisor == Divisor::constant) {
    fail("divisor is 'constant' but divisor_override is None; give the constant there");
  }
}

DType to_index_type(nb::handle value) {
  if (value.is_none()) return DType::int64;
  const std::optional<DType> type = to_dtype("index_dtype", value);
  if (type == DType::int64 || type == DType::int32) return *type;
  fail<TypeError>("index_dtype is ", shown(value), "; use 'int64' or 'int32'");
}

/// `plain` has a value for each of `kPlainFields`.
template <class... Handles>
void construct_spec(PythonSpec* self, nb::handle op, nb::handle kernel, nb::handle stride,
                    nb::handle padding, nb::handle dilation, nb::handle ceil_mode, nb::handle axes,
                    nb::handle output_size, nb::handle return_indices, nb::handle count_include_pad,
                    nb::handle divisor_override, nb::handle p, nb::handle blend,
                    nb::handle rounding, nb::handle divisor, nb::handle allow_empty_windows,
                    nb::handle index_dtype, Handles... plain) {
  Spec spec{.op = static_cast<Op>(to_choice("op", op, kOpNames)),
            .kernel = to_sizes("kernel", kernel),
            .stride = to_per_axis("stride", stride),
            .padding = to_padding(padding),
            .dilation = to_per_axis("dilation", dilation),
            .rounding = to_rounding(ceil_mode, rounding),
            .output_size = to_sizes("output_size", output_size),
            .axes = to_per_axis("axes", axes).values(),
            .p = to_real("p", p),
            .blend = blend.is_none() ? 0.0 : to_real("blend", blend),
            .allow_empty_windows = to_flag("allow_empty_windows", allow_empty_windows)};
  std::apply(
      [&](const auto&... fields) { (read_field(fields.name, plain, spec.*fields.member), ...); },
      kPlainFields);
  const OpInfo& info = info_of(spec.op);
  set_divisor(spec, count_include_pad, divisor_override, divisor);
  refuse_unless(info.parameter == Parameter::p || spec.p == Spec{}.p, spec.op, "p", p);
  refuse_unless(info.parameter == Parameter::blend || spec.blend == 0, spec.op, "blend", blend);
  if (info.parameter == Parameter::blend && blend.is_none()) {
    fail("blend is not given; use a number from 0 (max) to 1 (average)");
  }
  const DType index_type = to_index_type(index_dtype);
  const bool with_indices = to_flag("return_indices", return_indices);
  refuse_unless(!with_indices || info.has_indices, spec.op, "return_indices", return_indices);
  spec.validate();
  new (self) PythonSpec{spec, with_indices ? std::optional(index_type) : std::nullopt};
}

template <class Field>
using HandleFor = nb::handle;

template <class... Fields>
void add_constructor(nb::class_<PythonSpec>& type, const Fields&... plain) {
  type.def("__init__", construct_spec<HandleFor<Fields>...>, "op"_a.none(), "kernel"_a = nb::none(),
           "stride"_a = nb::none(), "padding"_a.none() = 0, "dilation"_a.none() = 1, nb::kw_only(),
           "ceil_mode"_a.none() = false, "axes"_a = nb::none(), "output_size"_a = nb::none(),
           "return_indices"_a.none() = false, "count_include_pad"_a.none() = true,
           "divisor_override"_a = nb::none(), "p"_a.none() = Spec{}.p, "blend"_a = nb::none(),
           "rounding"_a = nb::none(), "divisor"_a = nb::none(),
           "allow_empty_windows"_a.none() = false, "index_dtype"_a = nb::none(),
           (nb::arg(plain.name).none() = field_to_python(plain.default_value()))...);
}

bool has_symbols(nb::handle shape) {
  if (!PyTuple_Check(shape.ptr()) && !PyList_Check(shape.ptr())) return false;
  return std::any_of(shape.begin(), shape.end(),
                     [](nb::handle entry) { return PyUnicode_Check(entry.ptr()); });
}

nb::object output_shape(const PythonSpec& self, nb::handle shape) {
  if (!has_symbols(shape)) return to_python(self.spec.output_shape(to_shape("shape", shape)));
  std::vector<TDim> input;
  for (const nb::handle entry : shape) input.push_back(to_size(entry));
  return nb::tuple(from_attribute(porting::to_attribute(symbolic_output_shape(self.spec, input))));
}

nb::object represent(const PythonSpec& self) {
  std::string text;
  for (const auto [name, value] : keywords(self)) {
    text += text.empty() ? "Spec(" : concat(", ", nb::str(name).c_str(), '=');
    // Python has no literal for NaN or infinity.
    const bool needs_call = PyFloat_Check(value.ptr()) && !std::isfinite(nb::cast<double>(value));
    const std::string printed = nb::repr(value).c_str();
    text += needs_call ? concat("float('", printed, "')") : printed;
  }
  return to_python(text + ')');
}

/// For a spec that has none of the five.
PythonSpec with_valid_cells(const PythonSpec& self, nb::handle missing, nb::handle min_count,
                            nb::handle fill_value, nb::handle pad_mode, nb::handle pad_value) {
  PythonSpec result = self;
  read_field("missing", missing, result.spec.missing);
  read_field("min_count", min_count, result.spec.min_count);
  read_field("fill_value", fill_value, result.spec.fill_value);
  read_field("pad_mode", pad_mode, result.spec.pad_mode);
  read_field("pad_value", pad_value, result.spec.pad_value);
  result.spec.validate();
  return result;
}

PythonSpec with_quantization(const PythonSpec& self, nb::handle quantization) {
  PythonSpec result = self;
  read_field("quantization", quantization, result.spec.quantization);
  result.spec.validate();
  return result;
}

bool preserves_constants(const PythonSpec& self) {
  const Spec& spec = self.spec;
  return info_of(spec.op).preserves_constants &&
         !(spec.quantization && requantizes(*spec.quantization));
}

/// What windows with too few valid cells give in a result of `dtype`. `None` if there can be none.
nb::object fill_value_of(const PythonSpec& self, nb::handle dtype, bool has_masks) {
  const std::optional<DType> type = to_dtype("dtype", dtype);
  if (!type) fail<TypeError>("dtype is ", shown(dtype), "; use the type of the result");
  const Spec spec = with_masks(self.spec, {.has_where = has_masks});
  if (!counts_valid_cells(spec) || least_valid_cells(spec) == 0) return nb::none();
  return field_to_python(std::optional(fill_value_in(spec, *type)));
}

template <class Default>
void add_attribute(nb::class_<PythonSpec>& type, const char* name, Default fallback) {
  type.def_prop_ro(name, [name, fallback](const PythonSpec& self) {
    return keywords(self).attr("get")(name, fallback);
  });
}

void add_attributes(nb::class_<PythonSpec>& type) {
  for (const char* name :
       {"op", "kernel", "output_size", "stride", "axes", "divisor_override", "blend"}) {
    add_attribute(type, name, nb::handle(Py_None));
  }
  for (const char* name : {"ceil_mode", "allow_empty_windows", "return_indices"}) {
    add_attribute(type, name, false);
  }
  add_attribute(type, "count_include_pad", true);
  add_attribute(type, "padding", 0);
  add_attribute(type, "dilation", 1);
  add_attribute(type, "p", Spec{}.p);
  add_attribute(type, "index_dtype", "int64");
  for_each_field(kPlainFields, [&](const auto& field) {
    type.def_prop_ro(field.name, [member = field.member](const PythonSpec& self) {
      return field_to_python(self.spec.*member);
    });
  });
  type.def_prop_ro("rounding",
                   [](const PythonSpec& self) { return name_in(kRoundings, self.spec.rounding); });
  type.def_prop_ro("divisor", [](const PythonSpec& self) {
    return info_of(self.spec.op).divides ? name_in(kDivisors, self.spec.divisor) : nb::none();
  });
}

}  // namespace

nb::dict keywords(const PythonSpec& self) {
  const Spec& spec = self.spec;
  const OpInfo& info = info_of(spec.op);
  nb::dict given;
  const auto add = [&](const char* name, bool differs, const auto& value) {
    if (differs) given[name] = value;
  };
  const nb::object padding = to_python(
      spec.padding, std::max(spec.axes.size(), geometry::size_field(spec).values.values().size()));
  given["op"] = to_python(info.name);
  add("kernel", spec.kernel.is_set(), to_python(spec.kernel));
  add("output_size", spec.output_size.is_set(), to_python(spec.output_size));
  add("stride", spec.stride.is_set(), to_python(spec.stride));
  add("padding", !padding.equal(nb::int_(0)), padding);
  add("dilation", spec.dilation.is_set() && spec.dilation != 1, to_python(spec.dilation));
  add("ceil_mode", rounds_up(spec.rounding), true);
  add("rounding", spec.rounding > Rounding::ceil, name_in(kRoundings, spec.rounding));
  add("axes", !spec.axes.empty(), to_python(spec.axes));
  if (info.divides) {
    add("count_include_pad", spec.divisor == Divisor::input, false);
    add("divisor", spec.divisor > Divisor::input && spec.divisor != Divisor::constant,
        name_in(kDivisors, spec.divisor));
    add("divisor_override", spec.divisor == Divisor::constant, spec.divisor_value);
  }
  add("p", info.parameter == Parameter::p, spec.p);
  add("blend", info.parameter == Parameter::blend, spec.blend);
  add("allow_empty_windows", spec.allow_empty_windows, true);
  add("return_indices", self.index_type.has_value(), true);
  add("index_dtype", self.index_type == DType::int32, "int32");
  for_each_field(kPlainFields, [&](const auto& field) {
    add(field.name, field.is_set_in(spec), field_to_python(spec.*field.member));
  });
  return given;
}

const PythonSpec& to_spec(nb::handle value) {
  const PythonSpec* spec = nullptr;
  if (value.is_none() || !nb::try_cast(value, spec, false)) {
    fail<TypeError>("spec is ", shown(value),
                    "; use an ndpool.Spec, such as Spec('max', kernel=2)");
  }
  return *spec;
}

nb::class_<PythonSpec> bind_spec(nb::module_& module) {
  bind_quantization(module);
  nb::class_<PythonSpec> type(module, "Spec", kSpecDoc, nb::is_final());
  type.attr("__module__") = "ndpool";
  std::apply([&](const auto&... fields) { add_constructor(type, fields...); }, kPlainFields);
  type.def("output_shape", output_shape, "shape"_a,
           "The shape of the result for an input of `shape`.\n\nA length may be a name or an "
           "expression, such as 'T' or '(T+1)//2', and then gives one.");
  type.def(
      "__eq__",
      [](const PythonSpec& a, const PythonSpec& b) { return keywords(a).equal(keywords(b)); },
      nb::is_operator());
  type.def("__hash__",
           [](const PythonSpec& self) { return nb::hash(nb::tuple(keywords(self).items())); });
  type.def("__repr__", represent);
  // A pickle holds only public names, so later releases can read it.
  type.def("__reduce__", [](const PythonSpec& self) {
    const nb::object partial = nb::module_::import_("functools").attr("partial");
    return nb::make_tuple(partial(nb::type<PythonSpec>(), **keywords(self)), nb::tuple());
  });
  add_attributes(type);
  module.def("with_valid_cells", with_valid_cells, "spec"_a, "missing"_a.none(),
             "min_count"_a.none(), "fill_value"_a.none(), "pad_mode"_a.none(),
             "pad_value"_a.none());
  module.def("with_quantization", with_quantization, "spec"_a, "quantization"_a);

  // For the command line.
  nb::list names;
  for (const std::string_view name : kOpNames) names.append(to_python(name));
  module.attr("op_names") = nb::tuple(names);
  module.def("preserves_constants", preserves_constants, "spec"_a);
  module.def(
      "is_mergeable", [](const PythonSpec& self) { return info_of(self.spec.op).is_mergeable; },
      "spec"_a);
  module.def("keywords_of", keywords, "spec"_a);
  module.def("fill_value_of", fill_value_of, "spec"_a, "dtype"_a, "has_masks"_a = false);
  return type;
}

}  // namespace ndpool::python
