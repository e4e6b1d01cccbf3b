# The programs of scripts/gpu-check: the library as users get it, and no test library.
cmake_minimum_required(VERSION 3.21)
project(ndpool_cuda_check LANGUAGES CXX)

get_filename_component(tests ../.. ABSOLUTE)
set(NDPOOL_CUDA ON CACHE STRING "")
set(NDPOOL_JSON OFF CACHE STRING "")
set(NDPOOL_BENCH ON CACHE STRING "")
add_subdirectory(${tests}/.. ndpool EXCLUDE_FROM_ALL)

set(sources
  cuda/device engine/check engine/data engine/families engine/generate engine/guarded
  engine/mask_arrays engine/problem)
list(TRANSFORM sources REPLACE ".+" "${tests}/\\0.cpp")
file(GLOB oracle CONFIGURE_DEPENDS ${tests}/oracle/*.cpp)
list(FILTER oracle EXCLUDE REGEX "_test.cpp$")
add_library(harness STATIC ${sources} ${oracle})
target_include_directories(harness PUBLIC ${tests} ${tests}/../src)
target_compile_options(harness PUBLIC -O1)
target_link_libraries(harness PUBLIC ndpool::ndpool ${CMAKE_DL_LIBS})

add_executable(cuda_check ../cases.cpp ../check_main.cpp ../every_method.cpp ../keyword_cases.cpp
  ../patch_families.cpp)
target_link_libraries(cuda_check PRIVATE harness)
add_executable(cuda_time_methods ../time_methods.cpp)
target_link_libraries(cuda_time_methods PRIVATE harness)

add_custom_target(cpu_benchmark ALL DEPENDS bench_ndpool bench_floor)
install(TARGETS cuda_check cuda_time_methods DESTINATION .)
install(FILES $<TARGET_FILE:bench_ndpool> $<TARGET_FILE:bench_floor>
  ${CMAKE_CURRENT_BINARY_DIR}/ndpool/src/cuda/kernels.fatbin DESTINATION .)

if(WITH_SIMULATOR)
  add_library(cuda_simulator SHARED ../simulator.cpp)
  target_compile_features(cuda_simulator PRIVATE cxx_std_20)
  target_compile_options(cuda_simulator PRIVATE -Og -ffp-contract=off)
  target_include_directories(cuda_simulator PRIVATE ${tests} ${tests}/../include ${tests}/../src)
  set_target_properties(cuda_simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  install(TARGETS cuda_simulator DESTINATION .)
endif()
