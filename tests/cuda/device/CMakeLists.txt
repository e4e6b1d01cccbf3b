# cuda_check for a real GPU: the library as users get it, and no test library. See scripts/gpu-check.
cmake_minimum_required(VERSION 3.21)
project(ndpool_cuda_check LANGUAGES CXX)

get_filename_component(tests ../.. ABSOLUTE)
set(NDPOOL_CUDA ON CACHE STRING "")
set(NDPOOL_JSON OFF CACHE STRING "")
add_subdirectory(${tests}/.. ndpool EXCLUDE_FROM_ALL)

set(sources
  cuda/cases cuda/check_main cuda/device
  engine/check engine/data engine/families engine/generate engine/guarded engine/problem
  oracle/elements oracle/oracle oracle/values oracle/windows)
list(TRANSFORM sources REPLACE ".+" "${tests}/\\0.cpp")
add_executable(cuda_check ${sources})
target_include_directories(cuda_check PRIVATE ${tests})
target_compile_options(cuda_check PRIVATE -O1)
target_link_libraries(cuda_check PRIVATE ndpool::ndpool ${CMAKE_DL_LIBS})

# For a rehearsal.
add_library(cuda_simulator SHARED EXCLUDE_FROM_ALL ../simulator.cpp)
target_compile_features(cuda_simulator PRIVATE cxx_std_20)
target_compile_options(cuda_simulator PRIVATE -O1 -ffp-contract=off)
target_include_directories(cuda_simulator PRIVATE ${tests} ${tests}/../include ${tests}/../src)
set_target_properties(cuda_simulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY simulator)
