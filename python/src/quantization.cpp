#include "quantization.hpp"

#include "core/fail.hpp"
#include "field_values.hpp"
#include "ops/quantization.hpp"

namespace ndpool::python {
namespace {

using namespace nb::literals;

constexpr const char* kQuantizationDoc =
    R"(What int8 or uint8 elements stand for: the real number scale * (element - zero_point).

avg, max and min take it as `quantization`. Padding that an average counts is then a real zero. It
is immutable and hashable, and it pickles. Each argument is also an attribute.

output_scale, output_zero_point: those of the result. None means the input's.
rounding: where a result goes that lies halfway between two elements: "half_even", or "half_away"
    from zero. The output's zero point is added afterwards.

>>> x = np.array([131, 134, 140, 140], np.uint8)
>>> avg_pool(x, (3,), padding=1, quantization=Quantization(0.5, 128))
array([131, 136], dtype=uint8)
>>> max_pool(x, (2,), quantization=Quantization(0.5, 128, 0.25, 0))
array([12, 24], dtype=uint8)
)";

void construct_quantization(Quantization* self, nb::handle scale, nb::handle zero_point,
                            nb::handle output_scale, nb::handle output_zero_point,
                            nb::handle rounding) {
  Quantization made{.scale = to_real("scale", scale),
                    .zero_point = to_integer("zero_point", zero_point),
                    .rounding = static_cast<Quantization::Rounding>(
                        to_choice("rounding", rounding, kQuantizationRoundingNames))};
  if (!output_scale.is_none()) made.output_scale = to_real("output_scale", output_scale);
  read_field("output_zero_point", output_zero_point, made.output_zero_point);
  check_quantization(made);
  new (self) Quantization(made);
}

/// In the order of the constructor's.
nb::tuple arguments_of(const Quantization& self) {
  return nb::make_tuple(
      self.scale, self.zero_point,
      self.output_scale ? field_to_python(*self.output_scale) : nb::none(),
      field_to_python(self.output_zero_point),
      to_python(kQuantizationRoundingNames.at(static_cast<std::size_t>(self.rounding))));
}

}  // namespace

void bind_quantization(nb::module_& module) {
  nb::class_<Quantization> type(module, "Quantization", kQuantizationDoc, nb::is_final());
  type.attr("__module__") = "ndpool";
  type.def("__init__", construct_quantization, "scale"_a.none(), "zero_point"_a.none(),
           "output_scale"_a = nb::none(), "output_zero_point"_a = nb::none(),
           "rounding"_a.none() = "half_even");
  int position = 0;
  for (const char* name :
       {"scale", "zero_point", "output_scale", "output_zero_point", "rounding"}) {
    type.def_prop_ro(name, [own = position++](const Quantization& self) {
      return nb::object(arguments_of(self)[own]);
    });
  }
  type.def(
      "__eq__", [](const Quantization& a, const Quantization& b) { return a == b; },
      nb::is_operator());
  type.def("__hash__", [](const Quantization& self) { return nb::hash(arguments_of(self)); });
  type.def("__repr__", [](const Quantization& self) { return to_python(concat(self)); });
  type.def("__reduce__", [](const Quantization& self) {
    return nb::make_tuple(nb::type<Quantization>(), arguments_of(self));
  });
}

}  // namespace ndpool::python
