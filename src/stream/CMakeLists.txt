target_sources(ndpool PRIVATE
  cells.cpp
  formula.cpp
  history.cpp
  pipeline.cpp
  placement.cpp
  pulse.cpp
  regions.cpp
  running.cpp
  stream.cpp
  timeline.cpp)
