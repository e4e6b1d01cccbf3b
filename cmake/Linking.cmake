# What a C++ compiler links by itself, and a C compiler does not.
set(NDPOOL_CXX_RUNTIME ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER NDPOOL_CXX_RUNTIME INCLUDE REGEX "^((std)?c\\+\\+.*|m)$")

# Links the library with others that have no headers in its interface. Each is a file or a name. A
# static build passes them on through its CMake package and its pkg-config file.
function(ndpool_link_runtime)
  foreach(library IN LISTS ARGN)
    target_link_libraries(ndpool PRIVATE $<BUILD_INTERFACE:${library}>)
    # The compiler's own folders differ between machines, and every linker searches them.
    cmake_path(GET library PARENT_PATH folder)
    if(folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
      string(REGEX REPLACE "^.*/lib([^/.]+)[^/]*$" "\\1" library ${library})
    endif()
    set_property(TARGET ndpool APPEND PROPERTY NDPOOL_RUNTIME ${library})
  endforeach()
endfunction()

# Hidden visibility still exports the standard library's templates, and whatever a static library
# marks as public. A version script hides those too.
function(ndpool_export_only target script)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${script}")
    # The pool's threads outlive any `dlclose`.
    target_link_options(${target} PRIVATE LINKER:--gc-sections,-z,nodelete)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()
