# The example programs on SimGrid's network, for bench/cluster. They are only linked again, so the code
# that is timed is their own.
find_library(HTA_SIMGRID_LIBRARY simgrid)
if(NOT HTA_SIMGRID_LIBRARY OR NOT HTA_BUILD_EXAMPLES)
  message(STATUS "No simulated cluster: it needs the examples and libsimgrid-dev")
  return()
endif()

add_library(hta_launcher OBJECT simulation/launcher.cpp)
target_link_libraries(hta_launcher PUBLIC hta_example_common "${HTA_SIMGRID_LIBRARY}")

hta_add_executable(ping-pong bench HEADER_ONLY SOURCES simulation/ping_pong.cpp LIBRARIES hta::mpi)
add_custom_target(hta_simulated DEPENDS ping-pong)
foreach(program heat lu mg cg ft lulesh kripke tce)
  get_target_property(libraries hta-${program} LINK_LIBRARIES)
  hta_add_executable(simulated-${program} bench
    SOURCES $<TARGET_OBJECTS:hta-${program}> LIBRARIES hta_launcher ${libraries})
  target_link_options(simulated-${program} PRIVATE
    LINKER:--wrap=main,--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)
  add_dependencies(hta_simulated simulated-${program})
endforeach()

if(HTA_BUILD_TESTS)
  add_dependencies(hta_project_tests simulated-mg)
  hta_add_test(cluster project "${CMAKE_CURRENT_SOURCE_DIR}/cluster" --quick --build "${PROJECT_BINARY_DIR}")
endif()
