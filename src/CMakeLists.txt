add_library(ndpool
  core/dtype.cpp
  core/layout.cpp
  core/overlap.cpp
  core/tensor.cpp
  core/text.cpp
  geometry/axis_order.cpp
  geometry/edges.cpp
  geometry/per_axis.cpp
  geometry/region.cpp
  geometry/resolve.cpp
  geometry/sizes.cpp
  geometry/spec.cpp
  geometry/symbolic_shape.cpp
  geometry/tdim.cpp
  geometry/tdim_parse.cpp
  geometry/windows.cpp
  ops/masks.cpp
  ops/op_table.cpp
  ops/pad_modes.cpp
  ops/quantization.cpp
  ops/valid_cells.cpp
  plan/build_info.cpp
  plan/canonical.cpp
  plan/checks.cpp
  plan/functions.cpp
  plan/given_plans.cpp
  plan/index_base.cpp
  plan/plan.cpp
  plan/tap_number_plans.cpp)
add_library(ndpool::ndpool ALIAS ndpool)
ndpool_project_options(ndpool)
target_compile_options(ndpool PRIVATE ${NDPOOL_LIBRARY_OPTIONS})
target_include_directories(ndpool
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
set_target_properties(ndpool PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  DEFINE_SYMBOL "")  # Static and shared builds then compile alike, and share a compiler cache.
if(BUILD_SHARED_LIBS)
  ndpool_export_only(ndpool ${PROJECT_SOURCE_DIR}/cmake/library.map)
  if(WIN32)
    target_compile_definitions(ndpool PRIVATE NDPOOL_BUILDING_DLL INTERFACE NDPOOL_DLL)
  endif()
else()
  foreach(library IN LISTS NDPOOL_CXX_RUNTIME)
    target_link_libraries(ndpool INTERFACE $<$<NOT:$<LINK_LANGUAGE:CXX>>:${library}>)
  endforeach()
endif()

add_subdirectory(capi)
add_subdirectory(dialects)
add_subdirectory(floor)
add_subdirectory(json)
add_subdirectory(platform)
add_subdirectory(porting)
add_subdirectory(regions)
add_subdirectory(stream)
set_source_files_properties(plan/build_info.cpp PROPERTIES COMPILE_DEFINITIONS
  "NDPOOL_VERSION=\"${PROJECT_VERSION}\";NDPOOL_COMPILER=\"${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}\"")

add_subdirectory(cpu)
add_subdirectory(cuda)
ndpool_compile_by_folder(ndpool)
