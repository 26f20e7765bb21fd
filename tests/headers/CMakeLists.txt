# One translation unit per header, so each compiles alone. A last one includes them all, so the
# link fails if a header defines something that is not inline.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
  "${PROJECT_SOURCE_DIR}/include/*.hpp")
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT "${header}.cpp" CONTENT "#include <${header}>\n")
  list(APPEND units "${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp")
  # The prefix halves the time, but would hide a standard header missing from a public one.
  if(header MATCHES "^hta/[^/]*$")
    set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp" PROPERTIES
      SKIP_PRECOMPILE_HEADERS ON)
  endif()
  string(APPEND includes "#include <${header}>\n")
endforeach()
file(CONFIGURE OUTPUT all.cpp CONTENT "${includes}int main() {}\n")

hta_add_executable(test-headers tests/bin
  SOURCES ${units} "${CMAKE_CURRENT_BINARY_DIR}/all.cpp" LIBRARIES hta::mpi hta::linalg hta::hdf5)
target_compile_options(test-headers PRIVATE -O0)
target_precompile_headers(test-headers PRIVATE prefix.hpp)
add_dependencies(hta_project_tests test-headers)
hta_add_test(headers project $<TARGET_FILE:test-headers>)
