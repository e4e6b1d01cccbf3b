ndpool_test_program(stream_test stream_test.cpp)
target_link_libraries(stream_test PRIVATE ndpool_harness)
add_test(NAME stream COMMAND stream_test)

# Regions and pyramids are internal, and a shared library hides them.
if(NOT BUILD_SHARED_LIBS)
  target_sources(stream_test PRIVATE pyramid_test.cpp region_test.cpp)
  target_include_directories(stream_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()
