target_sources(ndpool PRIVATE absent.cpp)
