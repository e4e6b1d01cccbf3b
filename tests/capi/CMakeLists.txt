add_library(ndpool_c_harness STATIC support.cpp)
ndpool_project_options(ndpool_c_harness)
target_compile_options(ndpool_c_harness PRIVATE -O1)
target_link_libraries(ndpool_c_harness PUBLIC ndpool_harness)

ndpool_test_program(capi_test arguments_test.cpp bounds_test.cpp layers_test.cpp results_test.cpp)
target_link_libraries(capi_test PRIVATE ndpool_c_harness)
add_test(NAME capi COMMAND capi_test)

# This replaces malloc, which glibc allows and a sanitizer does itself.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__GLIBC__ cstdlib NDPOOL_HAS_GLIBC)
if(NDPOOL_HAS_GLIBC AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  ndpool_test_program(capi_memory_test memory_test.cpp)
  target_link_libraries(capi_memory_test PRIVATE ndpool_c_harness)
  add_test(NAME capi_memory COMMAND capi_memory_test)
endif()

if(WIN32)  # Elsewhere tests/install builds the examples against the installed library.
  enable_language(C)
  add_executable(c_quickstart_test ${PROJECT_SOURCE_DIR}/examples/c_quickstart.c)
  target_link_libraries(c_quickstart_test PRIVATE ndpool::ndpool)
  add_test(NAME c_quickstart COMMAND c_quickstart_test)
  set_tests_properties(c_quickstart PROPERTIES PASS_REGULAR_EXPRESSION "max: 50 70 130 150")
endif()
