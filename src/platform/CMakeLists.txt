# All that differs between operating systems, processors and thread runtimes, but for the kernels.
target_sources(ndpool PRIVATE
  files.cpp float_scope.cpp fork.cpp openmp.cpp processor.cpp shared_library.cpp team.cpp
  thread_pool.cpp)

find_package(Threads REQUIRED)
ndpool_link_runtime(${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS})
if(NDPOOL_OPENMP)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(NDPOOL_OPENMP AND OpenMP_CXX_FOUND)
  target_link_libraries(ndpool PRIVATE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX>)
  ndpool_link_runtime(${OpenMP_CXX_LIBRARIES})
endif()
