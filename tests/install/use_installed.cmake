# Installs the library, moves it, and then builds and runs the examples as users would.
cmake_minimum_required(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/pages.cmake)
include(${settings})

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${scratch} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(build project binary)
  run(${CMAKE_COMMAND} -S ${project} -B ${binary} -G ${generator} -C ${settings}
    -D ndpool_DIR=${libdir}/cmake/ndpool)
  run(${CMAKE_COMMAND} --build ${binary} --config ${config})
endfunction()

if(NOT config)
  set(config None)
endif()
set(libdir ${scratch}/moved/${libdir})
set(manual ${source}/docs/embedding/building.md)

file(REMOVE_RECURSE ${scratch})
file(MAKE_DIRECTORY ${scratch})
run(${CMAKE_COMMAND} --install ${library_build} --config ${config} --prefix ${scratch}/prefix)
file(RENAME ${scratch}/prefix ${scratch}/moved)

build(${source}/examples examples)
run(${CMAKE_CTEST_COMMAND} --test-dir examples --build-config ${config} --verbose --no-tests=error)

# A project that knows only C.
write_block(${manual} cmake find_package ${scratch}/c/CMakeLists.txt)
file(APPEND ${scratch}/c/CMakeLists.txt "enable_testing()\nadd_test(NAME app COMMAND app)\n")
write_program(${source}/docs/embedding/c.md c "" ${scratch}/c/app.c)
build(c c-binary)
run(${CMAKE_CTEST_COMMAND} --test-dir c-binary --build-config ${config} --verbose --no-tests=error)

if(NOT CMAKE_SYSTEM_NAME)  # The settings name a system only to cross-compile.
  set(ENV{PKG_CONFIG_PATH} ${libdir}/pkgconfig)
  set(ENV{LD_LIBRARY_PATH} "${libdir}:$ENV{LD_LIBRARY_PATH}")
  write_block(${manual} sh pkg-config ${scratch}/compile.sh)
  file(WRITE ${scratch}/strictly.sh
    "cc() { command \${CC:-cc} ${CMAKE_C_FLAGS} -pedantic-errors -Wall -Wextra -Werror \"$@\"; }\n"
    ". ./compile.sh\n")
  run(pkg-config --exact-version=${version} ndpool)
  foreach(program ${source}/examples/c_quickstart.c ${scratch}/c/app.c)
    file(COPY_FILE ${program} ${scratch}/app.c)
    run(sh -e strictly.sh)
    run(${scratch}/app)
  endforeach()
endif()
