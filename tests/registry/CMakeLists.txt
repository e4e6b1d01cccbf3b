# The registry is internal, and a shared library hides it.
if(BUILD_SHARED_LIBS)
  return()
endif()

ndpool_test_program(registry_test
  ../engine/main.cpp choices_test.cpp coverage_test.cpp favoured_test.cpp needed_kernels_test.cpp
  selection_test.cpp tap_numbers_test.cpp watched_kernels.cpp workspace_test.cpp)
target_include_directories(registry_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(registry_test PRIVATE ndpool_harness)

foreach(isa IN LISTS NDPOOL_BUILT_ISAS)
  add_test(NAME registry.${isa} COMMAND registry_test)
  set_tests_properties(registry.${isa} PROPERTIES
    ENVIRONMENT NDPOOL_MAX_ISA=${isa}
    SKIP_RETURN_CODE 77)
endforeach()

if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT WIN32)  # Debug and sanitizer builds assert.
  add_test(NAME never_aborts COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
    -DLIBRARY=$<TARGET_FILE:ndpool> -P ${CMAKE_CURRENT_SOURCE_DIR}/never_aborts.cmake)
endif()
