add_library(ndpool_oracle STATIC
  bins.cpp elements.cpp gradients.cpp oracle.cpp quantization.cpp ranks.cpp statistics.cpp valid_cells.cpp
  values.cpp windows.cpp)
ndpool_project_options(ndpool_oracle)
# Visiting every tap is most of the tests' time, so this is optimised in every kind of build,
# and never sanitized.
target_compile_options(ndpool_oracle PRIVATE -O2 -fno-sanitize=all)
target_include_directories(ndpool_oracle PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(ndpool_oracle PUBLIC ndpool::ndpool)

ndpool_test_program(oracle_test oracle_test.cpp)
target_link_libraries(oracle_test PRIVATE ndpool_oracle)
add_test(NAME oracle COMMAND oracle_test)
