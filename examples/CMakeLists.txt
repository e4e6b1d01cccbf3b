# A project of its own, which uses an installed ndpool:
#
#   cmake -S examples -B build/examples -D CMAKE_PREFIX_PATH=/where/ndpool/is/installed
#   cmake --build build/examples
#   ctest --test-dir build/examples --verbose
cmake_minimum_required(VERSION 3.21)
project(ndpool_examples LANGUAGES C CXX)

find_package(ndpool REQUIRED)
enable_testing()

set(sources
  burn.cpp
  c_quickstart.c
  quickstart.cpp
  stream.cpp
  tensorrt.cpp
  tract.cpp)

foreach(source IN LISTS sources)
  cmake_path(GET source STEM program)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE ndpool::ndpool)
  add_test(NAME ${program} COMMAND ${program})
endforeach()

set_tests_properties(quickstart PROPERTIES
  PASS_REGULAR_EXPRESSION "max \\(1, 1, 2, 2\\): 5 7 13 15\naverage: 2.5 4.5 10.5 12.5\n.*refused: ")
set_tests_properties(c_quickstart PROPERTIES
  PASS_REGULAR_EXPRESSION "max: 50 70 130 150\nindices: 5 7 13 15\nrefused: no window fits")
set_tests_properties(burn PROPERTIES
  PASS_REGULAR_EXPRESSION "forward: 9 8\ngradient: 0 9 0 0 0 0 8 0\n")
set_tests_properties(stream PROPERTIES
  PASS_REGULAR_EXPRESSION "push: 3\npush: 4 6 8\nflush: 9\npulsed, with a delay of 1: 6\n")
set_tests_properties(tensorrt PROPERTIES
  PASS_REGULAR_EXPRESSION "type: 1 6\nlayer: 2 6\nblend: 2 7\n")
set_tests_properties(tract PROPERTIES PASS_REGULAR_EXPRESSION
  "twice: \\(T\\+3\\)/4, which is 25 for 100\naverage \\(3, 2\\): 1.5 15 3 30 4.5 45\n")
