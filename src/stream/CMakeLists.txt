target_sources(ndpool PRIVATE
  history.cpp
  pipeline.cpp
  readings.cpp
  running.cpp
  stream.cpp
  timeline.cpp)
