add_library(ndpool
  core/dtype.cpp
  core/layout.cpp
  core/overlap.cpp
  core/tensor.cpp
  core/text.cpp
  geometry/resolve.cpp
  geometry/sizes.cpp
  geometry/spec.cpp
  geometry/spec_fields.cpp
  geometry/symbolic_shape.cpp
  geometry/tdim.cpp
  geometry/tdim_parse.cpp
  geometry/windows.cpp)
add_library(ndpool::ndpool ALIAS ndpool)
ndpool_project_options(ndpool)
target_include_directories(ndpool
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(ndpool PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_subdirectory(dialects)
add_subdirectory(json)
