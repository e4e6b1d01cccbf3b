target_sources(ndpool PRIVATE
  cells.cpp
  formula.cpp
  history.cpp
  pipeline.cpp
  placement.cpp
  readings.cpp
  regions.cpp
  running.cpp
  stream.cpp
  tile_choice.cpp
  timeline.cpp)
