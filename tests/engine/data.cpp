#include "engine/data.hpp"

#include <cmath>

#include "oracle/valid_cells.hpp"

namespace ndpool::test {
namespace {

using oracle::kInfinity;
using oracle::Real;

/// Draws the cells of one array, which share a few random traits.
class Source {
 public:
  Source(Data data, DType dtype, int64_t count, Random& random)
      : data_(data),
        dtype_(dtype),
        count_(count),
        random_(random),
        low_(oracle::lowest(dtype)),
        high_(oracle::highest(dtype)),
        sign_(random.pick({-1, -1, 1})),
        rarity_(random.pick({3, 20, 20, 300, 5000})),
        has_nan_(!random.one_in(3)),
        has_infinity_(!has_nan_ || random.one_in(2)) {}

  Real next_float(int64_t cell) {
    const double fraction = random_.fraction();
    const double sign = random_.one_in(2) ? -1 : 1;
    switch (data_) {
      case Data::uniform: break;
      case Data::ties: return sign * std::floor(3 * fraction);
      case Data::one_sign: return sign_ * (1 + fraction);
      case Data::ramp: return sign_ * (8 * progress(cell) - 4);
      case Data::scattered: {
        const int64_t exponent = dtype_ == DType::float16  ? random_.between(-24, 12)
                                 : random_.one_in(rarity_) ? 40
                                                           : random_.between(-20, 0);
        return sign * std::ldexp(1 + fraction, static_cast<int>(exponent));
      }
      case Data::extreme: return (is_rare() ? sign : sign_) * high_ * std::min(1.0, 0.5 + fraction);
      case Data::unbeaten: return is_rare() ? sign * high_ : sign_ * kInfinity;
      case Data::special:
        if (!is_rare()) return sign * std::floor(16 * fraction);
        return has_nan_ && (!has_infinity_ || random_.one_in(2)) ? std::copysign(oracle::kNaN, sign)
                                                                 : sign * kInfinity;
      case Data::distant: return sign_ * (far_from_zero() + 8 * fraction);
    }
    return sign * 4 * fraction;
  }

  Real next_integer(int64_t cell) {
    const Real range = high_ - low_;
    switch (data_) {
      case Data::uniform: break;
      case Data::ties:
      case Data::special: return clamped(random_.between(-2, 3));
      case Data::one_sign: return clamped((low_ < 0 ? sign_ : 1) * random_.between(1, 100));
      case Data::ramp:
        return clamped(std::floor((sign_ < 0 ? high_ : low_) + sign_ * range * progress(cell)));
      case Data::scattered:
        return clamped(static_cast<int64_t>(random_.bits()) >> (64 - width_in_use()));
      case Data::extreme: return random_.pick({low_, low_ + 1, high_ - 1, high_});
      case Data::unbeaten:
        if (!is_rare()) return sign_ < 0 ? low_ : high_;
        break;
      case Data::distant:
        return clamped(sign_ < 0 ? low_ + random_.between(0, 9) : high_ - random_.between(0, 9));
    }
    if (dtype_ == DType::uint64) return random_.bits();
    if (dtype_ == DType::int64) return static_cast<int64_t>(random_.bits());
    return random_.between(static_cast<int64_t>(low_), static_cast<int64_t>(high_));
  }

 private:
  bool is_rare() { return random_.one_in(rarity_); }
  int64_t width_in_use() { return random_.between(1, 8 * static_cast<int64_t>(size_of(dtype_))); }
  /// Neighbouring floats are still less than 1 apart there.
  [[nodiscard]] Real far_from_zero() const {
    if (size_of(dtype_) == 2) return 100;
    return dtype_ == DType::float32 ? 1e6L : 1e14L;
  }
  [[nodiscard]] Real clamped(Real value) const { return std::clamp(value, low_, high_); }
  [[nodiscard]] Real progress(int64_t cell) const { return static_cast<Real>(cell) / count_; }

  Data data_;
  DType dtype_;
  int64_t count_;
  Random& random_;
  Real low_;
  Real high_;
  int sign_;
  int rarity_;
  bool has_nan_;
  bool has_infinity_;
};

}  // namespace

std::string_view name_of(Data data) {
  constexpr std::array kNames{"uniform", "ties",     "one_sign", "ramp",   "scattered",
                              "extreme", "unbeaten", "special",  "distant"};
  return kNames.at(static_cast<std::size_t>(data));
}

std::string_view name_of(Holes holes) {
  constexpr std::array kNames{"none", "few", "many", "most", "runs", "all"};
  return kNames.at(static_cast<std::size_t>(holes));
}

std::string_view name_of(Weighting weighting) {
  constexpr std::array kNames{"counts", "positive", "any_sign", "with_nans"};
  return kNames.at(static_cast<std::size_t>(weighting));
}

oracle::Values make_values(Data data, DType dtype, const Shape& shape, Random& random) {
  oracle::Values values = oracle::Values::filled(dtype, shape);
  Source source(data, dtype, std::ssize(values.cells), random);
  const bool is_float = oracle::is_float(dtype);
  for (int64_t i = 0; i < std::ssize(values.cells); ++i) {
    values.cells[i] = is_float ? source.next_float(i) : source.next_integer(i);
  }
  return values;
}

oracle::Values with_holes(oracle::Values values, Holes holes, const Spec& spec, Random& random) {
  const std::optional<Real> missing = oracle::missing_value(spec, values.dtype);
  if (!missing || holes == Holes::none) return values;
  const bool has_twin = std::isnan(*missing) || *missing == 0;
  const int64_t run_length = 2 + std::ssize(values.cells) / random.pick({4, 30});
  bool is_hole = false;
  for (Real& cell : values.cells) {
    switch (holes) {
      case Holes::none: break;
      case Holes::few: is_hole = random.one_in(20); break;
      case Holes::many: is_hole = random.one_in(2); break;
      case Holes::most: is_hole = !random.one_in(20); break;
      case Holes::runs: is_hole = is_hole != random.one_in(run_length); break;
      case Holes::all: is_hole = true; break;
    }
    if (is_hole) cell = has_twin && random.one_in(2) ? -*missing : *missing;
  }
  return values;
}

oracle::Values make_where(Holes skipped, const Shape& shape, Random& random) {
  return with_holes(oracle::Values::filled(DType::boolean, shape, 1), skipped, {.missing = 0},
                    random);
}

oracle::Values make_weights(Weighting weighting, DType dtype, const Shape& shape, Random& random) {
  oracle::Values weights = make_values(Data::uniform, dtype, shape, random);
  const bool has_nans = weighting == Weighting::with_nans && oracle::is_float(dtype);
  for (Real& weight : weights.cells) {
    if (weighting == Weighting::counts) weight = random.pick({0, 0, 1, 2, 3});
    weight = weighting == Weighting::any_sign ? random.between(-2, 3) : std::abs(weight);
    weight = std::clamp(weight, oracle::lowest(dtype), oracle::highest(dtype));
    if (has_nans && random.one_in(30)) weight = oracle::kNaN;
  }
  return weights;
}

oracle::Values make_indices(DType dtype, const Shape& shape, int64_t plane_size, Random& random) {
  oracle::Values indices = oracle::Values::filled(dtype, shape, -1);
  if (plane_size == 0) return indices;
  for (Real& index : indices.cells) {
    index = random.one_in(8) ? random.pick<int64_t>({-1, -1, 0, plane_size - 1})
                             : random.between(0, plane_size - 1);
  }
  return indices;
}

}  // namespace ndpool::test
