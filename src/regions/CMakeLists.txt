target_sources(ndpool PRIVATE
  regions.cpp
  tile_choice.cpp)
