# Reading JSON is the library's only use of another library, so it is optional.
set(NDPOOL_JSON AUTO CACHE STRING "Read Burn's JSON, which needs nlohmann/json: AUTO, ON or OFF")
set_property(CACHE NDPOOL_JSON PROPERTY STRINGS AUTO ON OFF)

set(reads_json OFF)
if(NDPOOL_JSON AND NOT SKBUILD)  # Python brings its own parser.
  if(NDPOOL_JSON STREQUAL "AUTO")
    find_package(nlohmann_json 3.9 QUIET)
  else()
    find_package(nlohmann_json 3.9 REQUIRED)
  endif()
  set(reads_json ${nlohmann_json_FOUND})
endif()

target_sources(ndpool PRIVATE encoding.cpp)
if(reads_json)
  target_sources(ndpool PRIVATE nlohmann.cpp)
  # It is headers only, so the installed package does not depend on it.
  target_link_libraries(ndpool PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
else()
  target_sources(ndpool PRIVATE absent.cpp)
  if(NOT SKBUILD)
    message(STATUS "ndpool: building without nlohmann/json, so Burn's load, load_binary and "
                   "from_json will throw; all else works. -DNDPOOL_JSON=ON requires it.")
  endif()
endif()
set_target_properties(ndpool PROPERTIES NDPOOL_READS_JSON "${reads_json}")
