# Builds this folder once for an instruction set, in a namespace of that name.
function(ndpool_add_isa isa)
  set(target ndpool_${isa})
  add_library(${target} OBJECT
    float32_tables.cpp fused_tables.cpp map_tables.cpp reducer_tables.cpp
    winner_tables.cpp rearrange.cpp survey.cpp table.cpp)
  ndpool_project_options(${target})
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE NDPOOL_ISA=${isa})
  # Kernels rely on exact IEEE arithmetic. They are unrolled by hand, so -O3 only slows the build.
  target_compile_options(${target} PRIVATE ${ARGN}
    -fno-fast-math -ffp-contract=off -fno-math-errno -Wno-psabi $<$<CONFIG:Release>:-O2>
    # So do these passes.
    $<$<CXX_COMPILER_ID:GNU>:-fno-tree-vrp -fno-gcse -fno-schedule-insns2>
    # The intrinsics headers of g++ 12 trip these.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  target_sources(ndpool PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# Keep in step with ../isa.cpp.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2_flags -mavx2 -mf16c -mbmi -mbmi2)
  ndpool_add_isa(sse2)
  # Processors without AVX2 are too rare to earn the build time of more.
  target_compile_options(ndpool_sse2 PRIVATE $<$<CONFIG:Release>:-O1>)
  ndpool_add_isa(avx2 ${avx2_flags})
  ndpool_add_isa(avx512 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  ndpool_add_isa(neon)
else()
  ndpool_add_isa(portable)
endif()
