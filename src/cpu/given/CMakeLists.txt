target_sources(ndpool PRIVATE
  bounds.cpp
  fractional.cpp
  images.cpp
  roi_bins.cpp
  roi_jobs.cpp
  segment_backward.cpp
  segment_forward.cpp
  segment_program.cpp
  segment_reducer.cpp)
