# The language level, visibility and warnings of every target in this project.
function(ndpool_project_options target)
  # A project that has only C cannot be asked for a C++ feature.
  target_compile_features(${target} PRIVATE cxx_std_20
    INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  set_target_properties(${target} PROPERTIES
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow
    # A `default` label must not hide an op or a type that a switch leaves out.
    -Wswitch-enum
    # Newer releases of Clang report what libstdc++ 12 calls inside std::stable_sort.
    $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  # Where a box's samples lie depends on each rounding, and on Arm Clang would fuse some away.
  target_compile_options(${target} PRIVATE -ffp-contract=off)
  # A linker that collects unused sections then keeps only what a program calls.
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
  target_compile_definitions(${target} PRIVATE ${NDPOOL_CHOICE_DEFINITIONS})
  # Turns on the assertions of src/cpu/assert.hpp.
  target_compile_definitions(${target} PRIVATE
    $<$<OR:$<CONFIG:Debug>,$<STREQUAL:${NDPOOL_INSTRUMENT},sanitize>>:NDPOOL_CHECKS>)
  if(NDPOOL_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# Compiles the sources of each folder as one unit, since parsing their shared headers takes most of
# their time. File-local names must therefore differ within a folder. Call it after the last source
# is added. src/json stays apart, as a test swaps one of its objects.
function(ndpool_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(NOT group STREQUAL "json")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # g++ takes an included source for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
