# This folder is built once for each instruction set, in a namespace of that name.
foreach(isa IN LISTS NDPOOL_BUILT_ISAS)
  set(target ndpool_${isa})
  add_library(${target} OBJECT
    tables/float32.cpp tables/extremes.cpp tables/fused.cpp tables/accumulators.cpp tables/argmax.cpp
    tables/skipping_nan.cpp maps/table.cpp maps/rearrange.cpp maps/survey.cpp select/table.cpp
    maps/tap_numbers.cpp gradient/tap_numbers.cpp tables/quantized.cpp tables/areas.cpp
    bins/bins.cpp tables/entry.cpp)
  ndpool_project_options(${target})
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${target} PRIVATE NDPOOL_ISA=${isa}
    $<$<CONFIG:MinSizeRel>:NDPOOL_FEW_PATTERNS>)
  list(TRANSFORM NDPOOL_FEATURES_${isa} PREPEND -m OUTPUT_VARIABLE features)
  # Kernels rely on exact IEEE arithmetic. They are unrolled by hand, so -O3 only slows the build.
  target_compile_options(${target} PRIVATE ${features}
    -fno-fast-math -fno-math-errno -Wno-psabi $<$<CONFIG:Release,MinSizeRel>:-O2>
    # So do these passes.
    $<$<CXX_COMPILER_ID:GNU>:-fno-tree-vrp -fno-gcse -fno-schedule-insns2>
    # The intrinsics headers of g++ 12 trip these.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>)
  if(isa STREQUAL "sse2")  # Processors without AVX2 are too rare to earn the build time of more.
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  target_compile_options(${target} PRIVATE ${NDPOOL_KERNEL_OPTIONS})
  target_sources(ndpool PRIVATE $<TARGET_OBJECTS:${target}>)
endforeach()

# Tells ../isa.cpp what was built: NDPOOL_ISA_ROW(name, whether the processor runs it), worst first.
set(rows "")
foreach(isa IN LISTS NDPOOL_BUILT_ISAS)
  list(TRANSFORM NDPOOL_FEATURES_${isa} REPLACE ".+" "NDPOOL_HAS(\\0)" OUTPUT_VARIABLE checks)
  list(JOIN checks " && " condition)
  if(NOT condition)
    set(condition true)
  endif()
  string(APPEND rows " NDPOOL_ISA_ROW(${isa}, ${condition})")
endforeach()
set_source_files_properties(../isa.cpp TARGET_DIRECTORY ndpool PROPERTIES
  COMPILE_DEFINITIONS "NDPOOL_BUILT_ISAS=${rows}")
