find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

add_library(hta_example_common STATIC
  command_line.cpp job.cpp machine.cpp program.cpp progress.cpp report.cpp)
target_include_directories(hta_example_common PUBLIC "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(hta_example_common
  PUBLIC hta::mpi hta::compiled PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# These run once, and optimising them would take as long as a whole example.
set_source_files_properties(command_line.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
