cmake_minimum_required(VERSION 3.21)
project(ndpool VERSION 0.1.0 DESCRIPTION "Pooling for neural networks and N-dimensional arrays"
        LANGUAGES CXX)

option(BUILD_TESTING "Build the tests, which need GoogleTest" OFF)
option(NDPOOL_BENCH "Build the benchmark's native contenders" OFF)
option(NDPOOL_OPENMP "Use OpenMP for threads if the compiler has it" ON)
option(NDPOOL_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/ProjectOptions.cmake)

add_subdirectory(src)

if(SKBUILD)
  add_subdirectory(python)
else()
  include(cmake/Install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

if(NDPOOL_BENCH)
  add_subdirectory(bench)
endif()
