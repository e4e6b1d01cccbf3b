# Installs the library into a scratch prefix, then builds and runs the examples as a user would.
set(settings ${CMAKE_CURRENT_BINARY_DIR}/settings.cmake)
set(lines "")
# A sanitised or cross-compiled library links only into programs that are built the same way.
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
  -D "package_dir=${CMAKE_INSTALL_LIBDIR}/cmake/ndpool"
  -D "examples=${PROJECT_SOURCE_DIR}/examples"
  -D "generator=${CMAKE_GENERATOR}"
  -D "settings=${settings}"
  -D "scratch=${CMAKE_CURRENT_BINARY_DIR}/scratch"
  -P ${CMAKE_CURRENT_SOURCE_DIR}/run_examples.cmake)
