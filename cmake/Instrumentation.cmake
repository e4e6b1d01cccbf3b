# The Clang builds behind the presets `sanitize`, `threads` and `coverage`.
set(NDPOOL_INSTRUMENT "" CACHE STRING "For ndpool's own tests: sanitize, threads or coverage")
mark_as_advanced(NDPOOL_INSTRUMENT)
if(NOT NDPOOL_INSTRUMENT)
  return()
endif()

# Unoptimised kernels keep every access that the source makes, and build several times faster if
# inlining is not forced on them either.
set(NDPOOL_KERNEL_OPTIONS -O0 -Dalways_inline=unused)

if(NDPOOL_INSTRUMENT STREQUAL "sanitize")
  string(APPEND CMAKE_CXX_FLAGS
    " -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS")
  # libFuzzer follows the library's branches, not the tests'. In the kernels, tracing comparisons
  # and the lifetimes of vectors would cost much and find little.
  set(NDPOOL_FUZZ ON)
  set(NDPOOL_LIBRARY_OPTIONS -fsanitize=fuzzer-no-link)
  list(APPEND NDPOOL_KERNEL_OPTIONS -fsanitize-coverage=inline-8bit-counters,pc-table
    -fno-sanitize-address-use-after-scope -fsanitize-address-use-after-return=never)
elseif(NDPOOL_INSTRUMENT STREQUAL "threads")
  # ThreadSanitizer ignores vectors wider than 16 bytes. The preset's are no wider, and unoptimised
  # code keeps any others as memcpy, which it does see.
  string(APPEND CMAKE_CXX_FLAGS " -O0 -g1 -fsanitize=thread")
elseif(NDPOOL_INSTRUMENT STREQUAL "coverage")
  string(APPEND CMAKE_CXX_FLAGS " -O0 -fprofile-instr-generate -fcoverage-mapping")
else()
  message(FATAL_ERROR "NDPOOL_INSTRUMENT is ${NDPOOL_INSTRUMENT}; use sanitize, threads or coverage")
endif()
