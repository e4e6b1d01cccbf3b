# The memory floor that `ndpool bench` reports. Only the Python module offers it.
add_library(ndpool_floor STATIC EXCLUDE_FROM_ALL floor.cpp)
ndpool_project_options(ndpool_floor)
target_include_directories(ndpool_floor PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ndpool_floor PUBLIC ndpool::ndpool)
