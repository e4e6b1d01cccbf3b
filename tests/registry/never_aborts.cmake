# Fails if the library refers to a function that ends the host's process.
execute_process(COMMAND ${NM} -u ${LIBRARY} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "memcpy")
  message(FATAL_ERROR "${NM} listed none of the functions that ${LIBRARY} calls")
endif()
if(symbols MATCHES "[ \n]_?(abort|exit|_exit|quick_exit|__assert_fail|__assert_rtn)\n")
  message(FATAL_ERROR "${LIBRARY} calls ${CMAKE_MATCH_1}")
endif()
