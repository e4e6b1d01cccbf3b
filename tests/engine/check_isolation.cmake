# Fails if a kernel object defines a symbol outside its instruction set's namespace. The linker could
# pick such a copy of an inline function for code that must run on any processor.
execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECTS}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "_Z[A-Za-z0-9_]+" symbols "${listing}")
if(NOT symbols)
  message(FATAL_ERROR "no symbols in ${OBJECTS}")
endif()
string(LENGTH ${ISA} length)
list(FILTER symbols EXCLUDE REGEX "6ndpool3cpu${length}${ISA}")
if(symbols)
  message(FATAL_ERROR "kernels for ${ISA} define: ${symbols}")
endif()
