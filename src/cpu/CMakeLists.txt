target_sources(ndpool PRIVATE
  cancellation.cpp
  divisors.cpp
  fork.cpp
  isa.cpp
  jobs/backward.cpp
  jobs/backward_from_indices.cpp
  jobs/bands.cpp
  jobs/forward.cpp
  jobs/gather.cpp
  jobs/indexed.cpp
  jobs/scatter.cpp
  jobs/split.cpp
  jobs/unpool.cpp
  map.cpp
  passes/catalogue.cpp
  passes/choose.cpp
  passes/kernel_call.cpp
  passes/sequence.cpp
  passes/slide_pass.cpp
  passes/transposed_pass.cpp
  recipe.cpp
  route.cpp
  threads.cpp
  tiles.cpp
  workers.cpp)

add_subdirectory(kernels)
