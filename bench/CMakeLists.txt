# One loadable module for each contender that has no Python package. docs/development/benchmarks.md has the method.
function(ndpool_contender name)
  add_library(bench_${name} MODULE native/contender.cpp native/${name}.cpp)
  ndpool_project_options(bench_${name})
  target_link_libraries(bench_${name} PRIVATE ${ARGN})
  set_target_properties(bench_${name} PROPERTIES PREFIX "")
  add_dependencies(bench_shims bench_${name})
endfunction()

# A module from an earlier build would be loaded as if its library were still there.
function(ndpool_missing_contender name)
  message(STATUS "The benchmark goes without ${name}, which was not found")
  file(REMOVE ${CMAKE_CURRENT_BINARY_DIR}/bench_${name}${CMAKE_SHARED_MODULE_SUFFIX})
endfunction()

add_custom_target(bench_shims)
find_package(OpenMP REQUIRED COMPONENTS CXX)

ndpool_contender(ndpool ndpool::ndpool)
if(NOT BUILD_SHARED_LIBS)  # A shared library hides the planner.
  ndpool_contender(alternatives ndpool::ndpool)
  target_include_directories(bench_alternatives PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
ndpool_contender(floor OpenMP::OpenMP_CXX)

add_executable(bench_stream native/stream.cpp)
ndpool_project_options(bench_stream)
target_link_libraries(bench_stream PRIVATE ndpool::ndpool)

find_package(dnnl 3 CONFIG QUIET)
if(dnnl_FOUND)
  # Its OpenMP calls resolve to the runtime that oneDNN itself loads.
  ndpool_contender(onednn DNNL::dnnl)
else()
  ndpool_missing_contender(onednn)
endif()

# Later releases of XNNPACK split "setup" in two; the shim is for the interface before that.
include(CheckCXXSourceCompiles)
find_library(XNNPACK_LIBRARY XNNPACK)
find_library(PTHREADPOOL_LIBRARY pthreadpool)
if(XNNPACK_LIBRARY AND PTHREADPOOL_LIBRARY)
  check_cxx_source_compiles("#include <xnnpack.h>
    int main() { return sizeof(xnn_setup_max_pooling2d_nhwc_f32(0, 1, 1, 1, 0, 0, 0)); }"
    XNNPACK_HAS_ONE_STEP_SETUP)
endif()
if(XNNPACK_HAS_ONE_STEP_SETUP)
  ndpool_contender(xnnpack ${XNNPACK_LIBRARY} ${PTHREADPOOL_LIBRARY})
  # The library has no version of its own.
  execute_process(COMMAND dpkg-query --show --showformat=\${Version} libxnnpack-dev
                  OUTPUT_VARIABLE xnnpack_version ERROR_QUIET)
  target_compile_definitions(bench_xnnpack PRIVATE XNNPACK_VERSION="${xnnpack_version}")
else()
  ndpool_missing_contender(xnnpack)
endif()
