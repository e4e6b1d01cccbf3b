# A target of its own, because -O3 doubles the size and the build time of this code and gains nothing.
add_library(ndpool_select OBJECT
  arrangement.cpp
  float_median.cpp
  key_load.cpp
  key_store.cpp
  method.cpp
  network.cpp
  network_method.cpp
  networks.cpp
  per_window.cpp
  pivot.cpp
  quantile_sources.cpp
  ranking.cpp
  selection.cpp
  selector.cpp
  sliding.cpp
  window_reader.cpp)
ndpool_project_options(ndpool_select)
target_include_directories(ndpool_select PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(ndpool_select PRIVATE ${NDPOOL_LIBRARY_OPTIONS} $<$<CONFIG:Release>:-O2>)
ndpool_compile_by_folder(ndpool_select)
target_sources(ndpool PRIVATE $<TARGET_OBJECTS:ndpool_select>)
