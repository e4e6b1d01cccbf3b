# nvcc makes one image of the kernels, which the library embeds and hands to the driver at run time.
# So neither this project nor those that use it need CMake's CUDA language or CUDA's runtime.
set(NDPOOL_CUDA AUTO CACHE STRING "Build the CUDA kernels, which needs nvcc 12 or later: AUTO, ON or OFF")
set_property(CACHE NDPOOL_CUDA PROPERTY STRINGS AUTO ON OFF)
set(NDPOOL_CUDA_ARCHITECTURES "80;90" CACHE STRING
  "Compute capabilities that get machine code, lowest first. The first also gets PTX")
set(NDPOOL_CUDA_PREBUILT "" CACHE FILEPATH
  "The kernels.fatbin of another build of these same sources, to embed instead of running nvcc")
mark_as_advanced(NDPOOL_CUDA_PREBUILT)

set(host_sources axes.cpp built_accumulator.cpp direct_step.cpp driver.cpp job.cpp methods.cpp
  op_params.cpp packed_launch.cpp passes.cpp patch_layout.cpp schedule.cpp slabs.cpp
  staged_launch.cpp unpooling.cpp walk_steps.cpp)
list(TRANSFORM host_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set_target_properties(ndpool PROPERTIES NDPOOL_CUDA_HOST_SOURCES "${host_sources}")

# Sets `nvcc` to a command that compiles the kernels, or else `obstacle` to the reason.
function(ndpool_find_nvcc)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
    set(obstacle "the back end is for Linux" PARENT_SCOPE)
    return()
  endif()
  if(CMAKE_CUDA_COMPILER)
    set(program ${CMAKE_CUDA_COMPILER})
  elseif(NOT "$ENV{CUDACXX}" STREQUAL "")
    set(program $ENV{CUDACXX})
  else()
    find_program(program nvcc PATHS ENV PATH NO_DEFAULT_PATH NO_CACHE NO_CMAKE_FIND_ROOT_PATH)
  endif()
  if(NOT program)
    set(obstacle "nvcc is not on the PATH" PARENT_SCOPE)
    return()
  endif()

  # All the machine code comes from one PTX, which halves the time.
  list(GET NDPOOL_CUDA_ARCHITECTURES 0 lowest)
  list(JOIN NDPOOL_CUDA_ARCHITECTURES ",sm_" others)
  # Without contraction the device rounds its sums and products as the host does in the tests.
  set(command ${program} -std=c++20 -fatbin -fmad=false -Xfatbin=-compress-all
    "-gencode=arch=compute_${lowest},code=[sm_${others},compute_${lowest}]"
    -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
    ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu)
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND command -ccbin ${CMAKE_CUDA_HOST_COMPILER})
  endif()
  # The kernels take minutes on one core. Releases from 12.1 can share them among all.
  execute_process(COMMAND ${program} --help OUTPUT_VARIABLE help ERROR_QUIET)
  if(help MATCHES "--split-compile")
    list(APPEND command --split-compile=0)
  endif()
  # Releases from 12.8 can compress the image harder.
  if(help MATCHES "--compress-mode")
    list(APPEND command --compress-mode=size)
  endif()
  if(NOT "${command}" STREQUAL "${NDPOOL_WORKING_NVCC}")
    execute_process(COMMAND ${command} -DNDPOOL_PROBE -o ${CMAKE_CURRENT_BINARY_DIR}/probe.fatbin
      RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
    if(NOT status EQUAL 0)
      file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.log "${status}\n${output}")
      set(obstacle "${program} cannot compile the kernels; see ${CMAKE_CURRENT_BINARY_DIR}/probe.log"
        PARENT_SCOPE)
      return()
    endif()
    set(NDPOOL_WORKING_NVCC "${command}" CACHE INTERNAL "")
  endif()
  set(nvcc "${command}" PARENT_SCOPE)
endfunction()

string(TOUPPER "${NDPOOL_CUDA}" wanted)
set(nvcc "")
set(image "")
if(wanted AND NDPOOL_CUDA_PREBUILT)
  set(image ${NDPOOL_CUDA_PREBUILT})
elseif(wanted)
  ndpool_find_nvcc()
  if(nvcc)
    set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
    add_custom_command(OUTPUT ${image}
      COMMAND ${nvcc} $<$<BOOL:${NDPOOL_WERROR}>:-Werror=all-warnings>
              -MD -MF ${image}.d -o ${image}
      DEPENDS kernels/kernels.cu
      DEPFILE ${image}.d
      COMMENT "Compiling the CUDA kernels"
      COMMAND_EXPAND_LISTS VERBATIM)
  elseif(wanted STREQUAL "AUTO")
    message(STATUS "ndpool: building without CUDA, as ${obstacle}")
  else()
    message(FATAL_ERROR "NDPOOL_CUDA is ${NDPOOL_CUDA}, but ${obstacle}")
  endif()
endif()
if(NOT image)
  target_sources(ndpool PRIVATE absent.cpp)
  return()
endif()

add_library(ndpool_cuda_image OBJECT image.cpp ${image})
ndpool_project_options(ndpool_cuda_image)
target_include_directories(ndpool_cuda_image PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(ndpool_cuda_image PRIVATE "NDPOOL_IMAGE_PATH=\"${image}\"")
# Link-time optimisation does not see what an assembler statement defines.
target_compile_options(ndpool_cuda_image PRIVATE -fno-lto)
set_source_files_properties(image.cpp PROPERTIES OBJECT_DEPENDS ${image})

target_sources(ndpool PRIVATE ${host_sources} $<TARGET_OBJECTS:ndpool_cuda_image>)
