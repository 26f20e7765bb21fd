# The example programs, linked with SimGrid's MPI in place of the real one, for bench/cluster. Only
# the few files that name MPI are compiled again, so the code that is timed is the programs' own.
find_library(HTA_SIMGRID_LIBRARY simgrid)
find_path(HTA_SMPI_INCLUDE_DIR smpi.h PATH_SUFFIXES smpi)
if(NOT HTA_SIMGRID_LIBRARY OR NOT HTA_SMPI_INCLUDE_DIR OR NOT HTA_BUILD_EXAMPLES)
  message(STATUS "No simulated cluster: it needs the examples and libsimgrid-dev")
  return()
endif()

set(common "${PROJECT_SOURCE_DIR}/examples/common")
add_library(hta_simulated_job OBJECT launcher.cpp "${common}/job.cpp" "${common}/program.cpp")
target_include_directories(hta_simulated_job PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_include_directories(hta_simulated_job SYSTEM PRIVATE "${HTA_SMPI_INCLUDE_DIR}")
target_link_libraries(hta_simulated_job PUBLIC hta::hta "${HTA_SIMGRID_LIBRARY}")
target_compile_definitions(hta_simulated_job PRIVATE HTA_COMPILED)

add_custom_target(hta_simulated)
foreach(program heat lu mg cg ft lulesh kripke tce)
  get_target_property(libraries hta-${program} LINK_LIBRARIES)
  # The real MPI comes along with those, and is dropped since nothing calls it.
  hta_add_executable(simulated-${program} bench HEADER_ONLY
    SOURCES $<TARGET_OBJECTS:hta-${program}> LIBRARIES hta_simulated_job ${libraries})
  target_link_options(simulated-${program} PRIVATE LINKER:--wrap=main,--as-needed)
  add_dependencies(hta_simulated simulated-${program})
endforeach()
