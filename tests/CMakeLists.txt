find_package(GTest REQUIRED)
option(NDPOOL_SLOW_TESTS "Test the CUDA back end on its simulator, and installing" ON)

# Parsing GoogleTest takes longer than compiling a file of tests, so each target is one unit.
# File-local names must therefore differ within a target.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# A GoogleTest program that uses the library through its public headers.
function(ndpool_test_program name)
  add_executable(${name} ${ARGN})
  ndpool_project_options(${name})
  # Optimising test bodies costs more time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ndpool::ndpool GTest::gmock GTest::gtest_main)
endfunction()

add_subdirectory(oracle)
add_subdirectory(engine)
add_subdirectory(registry)
add_subdirectory(dialects)
add_subdirectory(stream)
add_subdirectory(capi)
add_subdirectory(threads)
add_subdirectory(fuzz)
add_subdirectory(compat)
# These have sanitizers in an ordinary build.
if(NDPOOL_SLOW_TESTS AND NOT NDPOOL_INSTRUMENT STREQUAL "sanitize")
  add_subdirectory(cuda)
endif()
if(NDPOOL_SLOW_TESTS AND NOT NDPOOL_INSTRUMENT)
  add_subdirectory(install)
endif()
