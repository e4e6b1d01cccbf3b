cmake_minimum_required(VERSION 3.21)
project(ndpool VERSION 0.2.0 DESCRIPTION "Pooling for neural networks and N-dimensional arrays"
        LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)  # A parent project has its own default for this.
  option(BUILD_TESTING "Build the tests, which need GoogleTest" OFF)
endif()
option(NDPOOL_BENCH "Build the benchmark's native contenders" OFF)
option(NDPOOL_INSTALL "Install the library, its headers and its package files" ${PROJECT_IS_TOP_LEVEL})
option(NDPOOL_OPENMP "Use OpenMP if the compiler has it, and not the library's own threads" ON)
option(NDPOOL_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/BuildChoice.cmake)
include(cmake/InstructionSets.cmake)
include(cmake/Instrumentation.cmake)
include(cmake/Linking.cmake)
include(cmake/ProjectOptions.cmake)

add_subdirectory(src)

if(SKBUILD)
  # nanobind's own library builds in a third of the time as one unit.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  add_subdirectory(python)
  # The process may also hold libndpool, or another module, from a different release.
  ndpool_export_only(_core ${PROJECT_SOURCE_DIR}/cmake/module.map)
elseif(NDPOOL_INSTALL)
  include(cmake/Install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

if(NDPOOL_BENCH)
  add_subdirectory(bench)
endif()
