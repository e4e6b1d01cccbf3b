# The one list of instruction sets. The kernels' targets, the choice at run time and the engine's
# tests all follow it.
set(NDPOOL_ISAS "" CACHE STRING
  "Instruction sets to build kernels for, such as sse2;avx2, or native. Empty means all")

# Each family is ordered from worst to best.
set(isas_of_x86 sse2 avx2 avx512)
set(isas_of_arm neon)
set(isas_of_others portable)

# What each needs beyond its family's baseline, named as in -mFEATURE and platform::has_feature.
set(NDPOOL_FEATURES_avx2 avx2 f16c bmi bmi2)
set(NDPOOL_FEATURES_avx512 ${NDPOOL_FEATURES_avx2} avx512f avx512bw avx512dq avx512vl)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(offered ${isas_of_x86})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(offered ${isas_of_arm})
else()
  set(offered ${isas_of_others})
endif()

# Sets `result` to the best of the instruction sets that follow it which this machine runs.
function(ndpool_best_native_isa result)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=native -dM -E -x c++ /dev/null
    OUTPUT_VARIABLE macros ERROR_QUIET)
  foreach(isa IN LISTS ARGN)
    foreach(feature IN LISTS NDPOOL_FEATURES_${isa})
      string(TOUPPER "__${feature}__" macro)
      if(NOT macros MATCHES "${macro}")
        return()
      endif()
    endforeach()
    set(${result} ${isa} PARENT_SCOPE)
  endforeach()
endfunction()

set(wanted_isas "${NDPOOL_ISAS}")
if(wanted_isas STREQUAL "native")
  ndpool_best_native_isa(wanted_isas ${offered})
endif()

# Another family's names are ignored, so that one preset serves every processor.
set(unknown ${wanted_isas})
list(REMOVE_ITEM unknown ${isas_of_x86} ${isas_of_arm} ${isas_of_others})
set(NDPOOL_BUILT_ISAS "")
foreach(isa IN LISTS offered)
  if(wanted_isas STREQUAL "" OR isa IN_LIST wanted_isas)
    list(APPEND NDPOOL_BUILT_ISAS ${isa})
  endif()
endforeach()
if(unknown OR NOT NDPOOL_BUILT_ISAS)
  message(FATAL_ERROR "NDPOOL_ISAS is \"${NDPOOL_ISAS}\"; leave it empty or choose native, or from ${offered}")
endif()
