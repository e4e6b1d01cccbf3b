// The C functions for streams.
#include "capi/arguments.hpp"
#include "capi/status.hpp"

using namespace ndpool;
using namespace ndpool::capi;

struct ndpool_stream : Stream {
  using Stream::Stream;
};

namespace {

View read_indices(void* indices, const ndpool_layout* layout) {
  if (indices == nullptr && layout == nullptr) return {};
  return {indices, read_layout("indices_layout", layout)};
}

}  // namespace

ndpool_status ndpool_stream_create(const ndpool_spec* spec, const ndpool_layout* chunk,
                                   int32_t axis, const ndpool_stream_options* options,
                                   ndpool_stream** stream) {
  return guarded([&] {
    ndpool_stream*& result = cleared("stream", stream);
    result = new ndpool_stream(read_spec(spec), read_layout("chunk", chunk), axis,
                               read_stream_options(options));
  });
}

void ndpool_stream_destroy(ndpool_stream* stream) { delete stream; }

ndpool_status ndpool_stream_push(ndpool_stream* stream, const void* chunk,
                                 const ndpool_layout* chunk_layout, void* output,
                                 const ndpool_layout* output_layout, void* indices,
                                 const ndpool_layout* indices_layout, int64_t* count) {
  return ndpool_stream_push_masked(stream, chunk, chunk_layout, nullptr, output, output_layout,
                                   indices, indices_layout, count);
}

ndpool_status ndpool_stream_push_masked(ndpool_stream* stream, const void* chunk,
                                        const ndpool_layout* chunk_layout,
                                        const ndpool_masks* masks, void* output,
                                        const ndpool_layout* output_layout, void* indices,
                                        const ndpool_layout* indices_layout, int64_t* count) {
  return guarded([&] {
    // Checked first: once the frames are in, there is no way back.
    int64_t& result = required("count", count);
    result = required("stream", stream)
                 .push({chunk, read_layout("chunk_layout", chunk_layout)},
                       {output, read_layout("output_layout", output_layout)},
                       read_indices(indices, indices_layout), read_masks(masks));
  });
}

ndpool_status ndpool_stream_flush(ndpool_stream* stream, void* output,
                                  const ndpool_layout* output_layout, void* indices,
                                  const ndpool_layout* indices_layout, int64_t* count) {
  return guarded([&] {
    int64_t& result = required("count", count);
    result = required("stream", stream)
                 .flush({output, read_layout("output_layout", output_layout)},
                        read_indices(indices, indices_layout));
  });
}

ndpool_status ndpool_stream_reset(ndpool_stream* stream) {
  return guarded([&] { required("stream", stream).reset(); });
}

ndpool_status ndpool_stream_outputs_for(const ndpool_stream* stream, int64_t frames,
                                        int64_t* count) {
  return guarded(
      [&] { required("count", count) = required("stream", stream).outputs_for(frames); });
}

ndpool_status ndpool_stream_outputs_left(const ndpool_stream* stream, int64_t* count) {
  return guarded([&] { required("count", count) = required("stream", stream).outputs_left(); });
}

ndpool_status ndpool_stream_max_outputs(const ndpool_stream* stream, int64_t frames,
                                        int64_t* count) {
  return guarded(
      [&] { required("count", count) = required("stream", stream).max_outputs(frames); });
}

ndpool_status ndpool_stream_output_layout(const ndpool_stream* stream, int64_t count,
                                          ndpool_layout* output, size_t* bytes) {
  return guarded(
      [&] { write_layout(required("stream", stream).output_layout(count), output, bytes); });
}

ndpool_status ndpool_stream_latency(const ndpool_stream* stream, int64_t* frames) {
  return guarded([&] { required("frames", frames) = required("stream", stream).latency(); });
}
