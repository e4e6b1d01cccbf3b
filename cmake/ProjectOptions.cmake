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
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow)
  if(NDPOOL_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()
