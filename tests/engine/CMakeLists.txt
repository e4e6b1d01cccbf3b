find_package(Threads REQUIRED)

add_library(ndpool_harness STATIC
  check.cpp data.cpp families.cpp generate.cpp given_problems.cpp guarded.cpp guarded_run.cpp
  mask_arrays.cpp pages.cpp problem.cpp)
# <windows.h> defines macros with everyday names.
set_source_files_properties(pages.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
ndpool_project_options(ndpool_harness)
target_compile_options(ndpool_harness PRIVATE -O1)
target_link_libraries(ndpool_harness PUBLIC ndpool_oracle)

# Validation and threading, which are the same for every instruction set.
ndpool_test_program(api_test
  array_test.cpp masks_test.cpp plan_test.cpp runtime_test.cpp spec_test.cpp)
target_link_libraries(api_test PRIVATE ndpool_harness Threads::Threads)
if(NDPOOL_OPENMP)
  find_package(OpenMP QUIET COMPONENTS CXX)
  target_link_libraries(api_test PRIVATE $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endif()
add_test(NAME api COMMAND api_test)

if(NOT WIN32)  # It needs posix_memalign.
  ndpool_test_program(allocation_test allocation_test.cpp)
  target_link_libraries(allocation_test PRIVATE ndpool_harness)
  add_test(NAME allocation COMMAND allocation_test)
endif()

ndpool_test_program(engine_test
  accuracy_test.cpp extremes_test.cpp float_state_test.cpp given_windows_test.cpp gradient_test.cpp
  main.cpp pad_modes_test.cpp quantization_test.cpp random_test.cpp result_type_test.cpp sweep_test.cpp
  valid_cells_test.cpp variance_test.cpp)
target_link_libraries(engine_test PRIVATE ndpool_harness)

foreach(isa IN LISTS NDPOOL_BUILT_ISAS)
  add_test(NAME engine.${isa} COMMAND engine_test)
  set_tests_properties(engine.${isa} PROPERTIES
    ENVIRONMENT NDPOOL_MAX_ISA=${isa}
    SKIP_RETURN_CODE 77)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    add_test(NAME isolation.${isa} COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DISA=${isa}
      "-DOBJECTS=$<TARGET_OBJECTS:ndpool_${isa}>" -P ${CMAKE_CURRENT_SOURCE_DIR}/check_isolation.cmake)
  endif()
endforeach()
