find_package(GTest REQUIRED)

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
add_subdirectory(dialects)
add_subdirectory(stream)
add_subdirectory(capi)
add_subdirectory(cuda)
add_subdirectory(install)
if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/CMakeLists.txt)
  add_subdirectory(fuzz)
endif()
