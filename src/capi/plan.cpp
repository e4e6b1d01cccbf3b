// The C functions for shapes, threads and plans.
#include <string>

#include "capi/arguments.hpp"
#include "capi/status.hpp"

using namespace ndpool;
using namespace ndpool::capi;

struct ndpool_plan {
  Plan plan;
  std::string description;
};

namespace {

template <class Factory>
ndpool_status create(const ndpool_plan_options* options, ndpool_plan** handle, Factory factory) {
  return guarded([&] {
    ndpool_plan*& result = cleared("plan", handle);
    const Plan plan = factory(read_plan_options(options));
    result = new ndpool_plan{plan, plan.describe()};
  });
}

/// For the factories that take no masks.
template <class Factory>
ndpool_status create_unmasked(const ndpool_plan_options* options, ndpool_plan** handle,
                              Factory factory) {
  return create(options, handle, [&](const PlanOptions& given) {
    if (given.masks.where || given.masks.weights) {
      fail(given.masks.where ? "options.where" : "options.weights",
           " is set, but this kind of plan takes no mask; leave it NULL");
    }
    return factory(given.device);
  });
}

SegmentLayouts read_segments(const ndpool_layout* starts, const ndpool_layout* ends) {
  return {read_layout("starts", starts), read_optional_layout("ends", ends)};
}

}  // namespace

ndpool_status ndpool_output_layout(const ndpool_spec* spec, const ndpool_layout* input,
                                   ndpool_layout* output, size_t* bytes) {
  return guarded([&] {
    write_layout(read_spec(spec).output_layout(read_layout("input", input)), output, bytes);
  });
}

ndpool_status ndpool_set_num_threads(int64_t count) {
  return guarded([&] { set_num_threads(read_threads(count)); });
}

int64_t ndpool_get_num_threads() { return get_num_threads(); }

ndpool_status ndpool_plan_forward(const ndpool_spec* spec, const ndpool_layout* input,
                                  const ndpool_layout* output, const ndpool_layout* indices,
                                  const ndpool_plan_options* options, ndpool_plan** plan) {
  return create(options, plan, [&](const PlanOptions& given) {
    const Spec pooling = read_spec(spec);
    const Layout from = read_layout("input", input);
    const Layout to = read_layout("output", output);
    if (indices == nullptr) return Plan::forward(pooling, from, to, given.device, given.masks);
    return Plan::forward(pooling, from, to, read_layout("indices", indices), given.device,
                         given.masks);
  });
}

ndpool_status ndpool_plan_backward(const ndpool_spec* spec, const ndpool_layout* input,
                                   const ndpool_layout* grad_output,
                                   const ndpool_layout* grad_input,
                                   const ndpool_plan_options* options, ndpool_plan** plan) {
  return create(options, plan, [&](const PlanOptions& given) {
    return Plan::backward(read_spec(spec), read_layout("input", input),
                          read_layout("grad_output", grad_output),
                          read_layout("grad_input", grad_input), given.device, given.masks);
  });
}

ndpool_status ndpool_plan_backward_from_indices(
    const ndpool_spec* spec, const ndpool_layout* saved_indices, const ndpool_layout* grad_output,
    const ndpool_layout* grad_input, const ndpool_plan_options* options, ndpool_plan** plan) {
  return create_unmasked(options, plan, [&](Device device) {
    return Plan::backward_from_indices(read_spec(spec), read_layout("saved_indices", saved_indices),
                                       read_layout("grad_output", grad_output),
                                       read_layout("grad_input", grad_input), device);
  });
}

ndpool_status ndpool_plan_unpool(int32_t axis_count, const int64_t* axes,
                                 const ndpool_layout* input, const ndpool_layout* saved_indices,
                                 const ndpool_layout* output, const ndpool_plan_options* options,
                                 ndpool_plan** plan) {
  return create_unmasked(options, plan, [&](Device device) {
    return Plan::unpool(read_list("axes", axis_count, axes), read_layout("input", input),
                        read_layout("saved_indices", saved_indices), read_layout("output", output),
                        device);
  });
}

ndpool_status ndpool_plan_unpool_backward(int32_t axis_count, const int64_t* axes,
                                          const ndpool_layout* saved_indices,
                                          const ndpool_layout* grad_output,
                                          const ndpool_layout* grad_input,
                                          const ndpool_plan_options* options, ndpool_plan** plan) {
  return create_unmasked(options, plan, [&](Device device) {
    return Plan::unpool_backward(
        read_list("axes", axis_count, axes), read_layout("saved_indices", saved_indices),
        read_layout("grad_output", grad_output), read_layout("grad_input", grad_input), device);
  });
}

ndpool_status ndpool_plan_segments(const ndpool_spec* spec, const ndpool_layout* input,
                                   const ndpool_layout* starts, const ndpool_layout* ends,
                                   const ndpool_layout* output, const ndpool_layout* indices,
                                   const ndpool_plan_options* options, ndpool_plan** plan) {
  return create(options, plan, [&](const PlanOptions& given) {
    return Plan::segments(read_spec(spec), read_layout("input", input), read_segments(starts, ends),
                          read_layout("output", output), read_optional_layout("indices", indices),
                          given.device, given.masks);
  });
}

ndpool_status ndpool_plan_segments_backward(const ndpool_spec* spec, const ndpool_layout* input,
                                            const ndpool_layout* starts, const ndpool_layout* ends,
                                            const ndpool_layout* grad_output,
                                            const ndpool_layout* grad_input,
                                            const ndpool_plan_options* options,
                                            ndpool_plan** plan) {
  return create(options, plan, [&](const PlanOptions& given) {
    return Plan::segments_backward(
        read_spec(spec), read_layout("input", input), read_segments(starts, ends),
        read_layout("grad_output", grad_output), read_layout("grad_input", grad_input),
        given.device, given.masks);
  });
}

ndpool_status ndpool_plan_rois(const ndpool_roi_spec* spec, const ndpool_layout* input,
                               const ndpool_layout* boxes, const ndpool_layout* output,
                               const ndpool_layout* indices, const ndpool_plan_options* options,
                               ndpool_plan** plan) {
  return create_unmasked(options, plan, [&](Device device) {
    return Plan::rois(read_roi_spec(spec), read_layout("input", input), read_layout("boxes", boxes),
                      read_layout("output", output), read_optional_layout("indices", indices),
                      device);
  });
}

ndpool_status ndpool_plan_rois_backward(const ndpool_roi_spec* spec, const ndpool_layout* input,
                                        const ndpool_layout* boxes,
                                        const ndpool_layout* grad_output,
                                        const ndpool_layout* grad_input,
                                        const ndpool_plan_options* options, ndpool_plan** plan) {
  return create_unmasked(options, plan, [&](Device device) {
    return Plan::rois_backward(read_roi_spec(spec), read_layout("input", input),
                               read_layout("boxes", boxes), read_layout("grad_output", grad_output),
                               read_layout("grad_input", grad_input), device);
  });
}

ndpool_status ndpool_plan_fractional_max(int32_t axis_count, const int64_t* kernel,
                                         const ndpool_layout* input, const ndpool_layout* samples,
                                         const ndpool_layout* output, const ndpool_layout* indices,
                                         const ndpool_plan_options* options, ndpool_plan** plan) {
  return create_unmasked(options, plan, [&](Device device) {
    return Plan::fractional_max(read_list("kernel", axis_count, kernel),
                                read_layout("input", input), read_layout("samples", samples),
                                read_layout("output", output),
                                read_optional_layout("indices", indices), device);
  });
}

void ndpool_plan_destroy(ndpool_plan* plan) { delete plan; }

ndpool_status ndpool_plan_workspace_size(const ndpool_plan* plan, int64_t threads, size_t* bytes) {
  return guarded([&] {
    required("bytes", bytes) = required("plan", plan).plan.workspace_size(read_threads(threads));
  });
}

ndpool_status ndpool_plan_run(const ndpool_plan* plan, const ndpool_buffers* buffers,
                              void* workspace, size_t workspace_bytes,
                              const ndpool_executor* executor) {
  return guarded([&] {
    if (workspace == nullptr && workspace_bytes > 0) {
      fail("workspace is NULL but workspace_bytes is ", workspace_bytes, "; allocate that many");
    }
    if (workspace_bytes > PTRDIFF_MAX) {
      fail("workspace_bytes is ", workspace_bytes, "; give the size of the workspace");
    }
    required("plan", plan)
        .plan.run(read_buffers(buffers), {static_cast<std::byte*>(workspace), workspace_bytes},
                  read_executor(executor));
  });
}

const char* ndpool_plan_describe(const ndpool_plan* plan) {
  return plan == nullptr ? "" : plan->description.c_str();
}
