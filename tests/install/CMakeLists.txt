include(pages.cmake)

# The C++ examples of a page, as one program. `preamble` declares what the page leaves to the reader.
function(ndpool_page_test name page preamble)
  set(program ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  write_program(${PROJECT_SOURCE_DIR}/${page} cpp "${preamble}" ${program}.new)
  file(COPY_FILE ${program}.new ${program} ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${page})
  add_executable(${name} ${program})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ndpool::ndpool Threads::Threads)
  add_test(NAME ${name} COMMAND ${name})
endfunction()

find_package(Threads REQUIRED)
ndpool_page_test(readme_page README.md "float data[8 * 64 * 112 * 112];")
ndpool_page_test(cpp_page docs/embedding/cpp.md "")

# This is never built. It puts the examples in the compile commands, for clang-tidy and editors.
file(GLOB examples ${PROJECT_SOURCE_DIR}/examples/*.cpp)
add_library(example_commands OBJECT EXCLUDE_FROM_ALL ${examples})
ndpool_project_options(example_commands)
set_target_properties(example_commands PROPERTIES UNITY_BUILD OFF)
target_link_libraries(example_commands PRIVATE ndpool::ndpool)

if(BUILD_SHARED_LIBS AND CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  add_test(NAME exports COMMAND ${CMAKE_COMMAND}
    -D "library=$<TARGET_FILE:ndpool>"
    -D "headers=${PROJECT_SOURCE_DIR}/include/ndpool"
    -D "major=${PROJECT_VERSION_MAJOR}"
    -D "NM=${CMAKE_NM}"
    -D "OBJDUMP=${CMAKE_OBJDUMP}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)
endif()

if(NOT NDPOOL_INSTALL)
  return()
endif()

set(settings ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake)
set(lines "")
# A sanitised or cross-compiled library links only into programs that are built the same way.
string(REGEX MATCHALL "-fsanitize=[^ ]+" sanitizers "${CMAKE_CXX_FLAGS}")
string(JOIN " " CMAKE_C_FLAGS ${CMAKE_C_FLAGS} ${sanitizers})
set(inherited CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS CMAKE_C_COMPILER
  CMAKE_C_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_MAKE_PROGRAM)
if(CMAKE_CROSSCOMPILING)
  list(APPEND inherited CMAKE_TOOLCHAIN_FILE CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR
    CMAKE_CROSSCOMPILING_EMULATOR)
endif()
foreach(name IN LISTS inherited)
  if(${name})
    string(APPEND lines "set(${name} [==[${${name}}]==] CACHE STRING \"\")\n")
  endif()
endforeach()
file(WRITE ${settings} "${lines}")

add_test(NAME installed_examples COMMAND ${CMAKE_COMMAND}
  -D "library_build=${PROJECT_BINARY_DIR}"
  -D "config=$<CONFIG>"
  -D "libdir=${CMAKE_INSTALL_LIBDIR}"
  -D "source=${PROJECT_SOURCE_DIR}"
  -D "version=${PROJECT_VERSION}"
  -D "generator=${CMAKE_GENERATOR}"
  -D "settings=${settings}"
  -D "scratch=${CMAKE_CURRENT_BINARY_DIR}/scratch"
  -P ${CMAKE_CURRENT_SOURCE_DIR}/use_installed.cmake)
