# These programs replace the library's CUDA objects with their own, which needs a static library.
if(BUILD_SHARED_LIBS OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING)
  return()
endif()

if(NOT NDPOOL_INSTRUMENT AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers})
  add_link_options(${sanitizers})
endif()
include_directories(${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)

add_library(cuda_simulator SHARED simulator.cpp)
ndpool_project_options(cuda_simulator)
set_target_properties(cuda_simulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
# Under the sanitizers, more optimisation takes longer than it saves.
target_compile_options(cuda_simulator PRIVATE -Og)

# The real launch selection and driver calls, whether or not the library has them.
get_target_property(host_sources ndpool NDPOOL_CUDA_HOST_SOURCES)
add_library(cuda_host OBJECT ${host_sources} device.cpp no_image.cpp)
ndpool_project_options(cuda_host)
target_compile_options(cuda_host PRIVATE -O0)
# Once it is loaded, the simulator is the libcuda.so.1 that the library finds.
target_link_options(cuda_host PUBLIC LINKER:--no-as-needed,--disable-new-dtags)
target_link_libraries(cuda_host PUBLIC ndpool_harness cuda_simulator ${CMAKE_DL_LIBS})

add_executable(cuda_check cases.cpp check_main.cpp every_method.cpp keyword_cases.cpp
  patch_families.cpp)
ndpool_project_options(cuda_check)
target_compile_options(cuda_check PRIVATE -O0 -fno-sanitize=undefined)
target_link_libraries(cuda_check PRIVATE cuda_host)

add_executable(cuda_time_methods time_methods.cpp)
ndpool_project_options(cuda_time_methods)
target_compile_options(cuda_time_methods PRIVATE -O0 -fno-sanitize=undefined)
target_link_libraries(cuda_time_methods PRIVATE cuda_host)

ndpool_test_program(cuda_api_test api_test.cpp)
target_compile_options(cuda_api_test PRIVATE -fno-sanitize=undefined)
target_link_libraries(cuda_api_test PRIVATE cuda_host ndpool_c_harness)

add_test(NAME cuda.api COMMAND cuda_api_test)
add_test(NAME cuda.fixed COMMAND cuda_check fixed)
add_test(NAME cuda.random COMMAND cuda_check random)
add_test(NAME cuda.time_methods COMMAND sh -c
  "echo 'stem cl float16 max backward 0 1  2 8 2  9 0 3 2 1 1  9 0 3 2 1 1' | $<TARGET_FILE:cuda_time_methods>")
set_tests_properties(cuda.time_methods PROPERTIES
  LABELS cuda PASS_REGULAR_EXPRESSION "stem.*route_k3s2_float16.*gather\": [0-9.e-]+}}")
add_test(NAME cuda.time_variants COMMAND sh -c
  "echo 'box cf float32 avg forward 0 1  2 8 1  40 0 3 1 1 1  reflect' | $<TARGET_FILE:cuda_time_methods>")
set_tests_properties(cuda.time_variants PROPERTIES
  LABELS cuda PASS_REGULAR_EXPRESSION "box.*float32, fold_counted_total_double\": [0-9.e-]+")
set_tests_properties(cuda.api cuda.fixed cuda.random PROPERTIES LABELS cuda)

# `false` stands in for an nvcc that cannot compile the kernels.
function(ndpool_test_broken_nvcc choice outcome)
  add_test(NAME cuda.broken_nvcc.${choice} COMMAND ${CMAKE_COMMAND}
    -S ${PROJECT_SOURCE_DIR} -B ${CMAKE_CURRENT_BINARY_DIR}/broken_nvcc_${choice} -G ${CMAKE_GENERATOR}
    -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DNDPOOL_OPENMP=OFF -DNDPOOL_JSON=OFF
    -DCMAKE_CUDA_COMPILER=/bin/false -DNDPOOL_CUDA=${choice})
  set_tests_properties(cuda.broken_nvcc.${choice} PROPERTIES
    LABELS cuda PASS_REGULAR_EXPRESSION ${outcome})
endfunction()
ndpool_test_broken_nvcc(AUTO "building without CUDA, as .*false cannot.*Generating done")
ndpool_test_broken_nvcc(ON "NDPOOL_CUDA is ON, but .*false.*Configuring incomplete")
