ndpool_test_program(dialects_test
  burn_config_test.cpp burn_ir_test.cpp from_dialect_test.cpp symbolic_test.cpp tensorrt_test.cpp
  tract_test.cpp)
target_link_libraries(dialects_test PRIVATE ndpool_harness)
add_test(NAME dialects COMMAND dialects_test)

get_target_property(reads_json ndpool NDPOOL_READS_JSON)
if(reads_json)
  ndpool_test_program(burn_json_test burn_folder.cpp burn_json_test.cpp)
  set_source_files_properties(burn_folder.cpp PROPERTIES COMPILE_DEFINITIONS
    NDPOOL_BURN_FILES="${PROJECT_SOURCE_DIR}/tests/data/burn")
  target_link_libraries(burn_json_test PRIVATE ndpool_harness)
  add_test(NAME burn_json COMMAND burn_json_test)
endif()

if(NOT reads_json)
  ndpool_test_program(without_json_test without_json_test.cpp)
elseif(NOT BUILD_SHARED_LIBS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Linking the stand-in ahead of the parser tests its absence without a second build.
  ndpool_test_program(without_json_test without_json_test.cpp
    ${PROJECT_SOURCE_DIR}/src/json/absent.cpp)
  target_include_directories(without_json_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_options(without_json_test PRIVATE LINKER:-z,muldefs)
endif()
if(TARGET without_json_test)
  target_link_libraries(without_json_test PRIVATE ndpool_harness)
  add_test(NAME without_json COMMAND without_json_test)
endif()
