# See README.md. Frozen code need not please later compilers, so it gets none of our warnings.
enable_language(C)
find_package(Threads REQUIRED)
string(REGEX MATCHALL "-fsanitize=[^ ]+" sanitizers "${CMAKE_CXX_FLAGS}")
add_compile_options(-O0 ${sanitizers})
link_libraries(ndpool::ndpool Threads::Threads)
add_custom_target(compat_test)

function(ndpool_frozen_program name)
  add_executable(compat.${name} ${ARGN})
  add_dependencies(compat_test compat.${name})
endfunction()

get_target_property(reads_json ndpool NDPOOL_READS_JSON)
file(GLOB releases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} [0-9]*)
foreach(release IN LISTS releases)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${release})
  # Sanitizers matter for C alone, where the library must not read past an older, shorter struct.
  set(pattern "*.c" "*.cpp")
  if(NDPOOL_INSTRUMENT)
    set(pattern "*.c")
  endif()
  list(TRANSFORM pattern PREPEND ${folder}/programs/)
  file(GLOB sources ${pattern})
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM stem)
    ndpool_frozen_program(${release}.${stem} ${source})
    if(source MATCHES "\\.c$")
      target_include_directories(compat.${release}.${stem} BEFORE PRIVATE ${folder}/include)
    endif()
    add_test(NAME compat.${release}.${stem} COMMAND ${CMAKE_COMMAND}
      "-Dprogram=${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:compat.${release}.${stem}>"
      -Dexpected=${folder}/programs/${stem}.expected -P ${CMAKE_CURRENT_SOURCE_DIR}/prints.cmake)
  endforeach()

  if(NOT NDPOOL_INSTRUMENT)
    ndpool_frozen_program(${release}.declarations ${folder}/header.c ${folder}/enums.cpp)
    add_test(NAME compat.${release}.declarations COMMAND compat.${release}.declarations)
  endif()
endforeach()

if(reads_json AND NOT NDPOOL_INSTRUMENT)
  ndpool_frozen_program(burn_files burn_files.cpp)
  ndpool_project_options(compat.burn_files)
  foreach(release IN LISTS releases)
    add_test(NAME compat.${release}.burn_files
      COMMAND compat.burn_files ${CMAKE_CURRENT_SOURCE_DIR}/${release}/burn)
  endforeach()
endif()
