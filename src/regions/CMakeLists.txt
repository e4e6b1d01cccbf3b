target_sources(ndpool PRIVATE
  pyramid.cpp
  regions.cpp
  tile_choice.cpp)
