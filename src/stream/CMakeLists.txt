target_sources(ndpool PRIVATE
  cells.cpp
  formula.cpp
  history.cpp
  pipeline.cpp
  placement.cpp
  readings.cpp
  running.cpp
  stream.cpp
  timeline.cpp)
