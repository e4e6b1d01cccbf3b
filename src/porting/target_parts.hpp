// What the targets share: questions about the layer to be written, and common ways to write it.
#pragma once

#include <algorithm>

#include "porting/targets.hpp"

namespace ndpool::porting {

inline bool all_are(const Dims& sizes, int64_t value) {
  return std::all_of(sizes.begin(), sizes.end(), [&](int64_t size) { return size == value; });
}

/// One number if all are the same, as people write it.
inline Attribute brief(const Dims& sizes) {
  return all_are(sizes, sizes[0]) ? Attribute(sizes[0]) : to_attribute(sizes);
}

inline Attribute both_sides(const LayerRequest& request) {
  Attribute::List list(request.before.begin(), request.before.end());
  list.insert(list.end(), request.after.begin(), request.after.end());
  return list;
}

inline bool averages(const LayerRequest& request) {
  return request.op != Op::max && request.op != Op::lp;
}
inline bool is_padded(const LayerRequest& request) {
  return !all_are(request.before, 0) || !all_are(request.after, 0);
}
inline bool has_ceil_mode(const LayerRequest& request) {
  return geometry::rounds_up(request.form.rounding);
}

/// Whether adaptive windows leave an axis of unknown length as it is.
inline bool keeps_an_axis(const LayerRequest& request) {
  return std::count(request.output_size.begin(), request.output_size.end(), PerAxis::kNone) > 0;
}

/// Whether `same` padding could come out negative, which not every implementation clamps.
inline bool skips_cells(const LayerRequest& request) {
  for (int i = 0; i < request.kernel.size(); ++i) {
    if (request.stride[i] > request.kernel[i]) return true;
  }
  return false;
}

/// Each of `forms` with each of `divisors`, if the op has one.
inline std::vector<Form> with_divisors(const LayerRequest& request, const std::vector<Form>& forms,
                                       const std::vector<Divisor>& divisors) {
  if (!averages(request)) return forms;
  std::vector<Form> result;
  for (const Divisor divisor : divisors) {
    for (Form form : forms) {
      form.divisor = divisor;
      result.push_back(form);
    }
  }
  return result;
}

// Each is in a file of its own. A dialect without versions is given an empty one.
std::unique_ptr<Target> make_torch_target(const std::string& version);
std::unique_ptr<Target> make_keras_target(const std::string& version);
std::unique_ptr<Target> make_onnx_target(const std::string& version);
std::unique_ptr<Target> make_burn_target(const std::string& version);
std::unique_ptr<Target> make_tract_target(const std::string& version);
std::unique_ptr<Target> make_tensorrt_target(const std::string& version);
std::unique_ptr<Target> make_tflite_target(const std::string& version);

}  // namespace ndpool::porting
