# Fails unless `program` succeeds and prints every line of the file `expected`.
execute_process(COMMAND ${program} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
file(STRINGS ${expected} lines)
foreach(line IN LISTS lines)
  string(FIND "\n${output}" "\n${line}\n" position)
  if(position EQUAL -1)
    message(FATAL_ERROR "The line \"${line}\" is missing from:\n${output}")
  endif()
endforeach()
