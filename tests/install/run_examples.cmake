function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

if(NOT config)
  set(config None)
endif()

file(REMOVE_RECURSE ${scratch})
run(${CMAKE_COMMAND} --install ${library_build} --config ${config} --prefix ${scratch}/prefix)
run(${CMAKE_COMMAND} -S ${examples} -B ${scratch}/build -G ${generator} -C ${settings}
  -D ndpool_DIR=${scratch}/prefix/${package_dir})
run(${CMAKE_COMMAND} --build ${scratch}/build --config ${config})
run(${CMAKE_CTEST_COMMAND} --test-dir ${scratch}/build --build-config ${config} --verbose
  --no-tests=error)
