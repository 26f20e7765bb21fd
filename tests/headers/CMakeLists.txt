# One translation unit per header, so each compiles alone. The public ones are linked, without
# hta::compiled, with one that includes all headers: that fails if a definition is not inline.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
  "${PROJECT_SOURCE_DIR}/include/*.hpp")
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT "${header}.cpp" CONTENT "#include <${header}>\n")
  if(header MATCHES "^hta/[^/]*$")
    list(APPEND public "${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp")
  else()
    list(APPEND inner "${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp")
  endif()
  string(APPEND includes "#include <${header}>\n")
endforeach()
file(CONFIGURE OUTPUT all.cpp CONTENT "${includes}int main() {}\n")

# The prefix halves the time. It would hide a standard header missing from a public one.
add_library(hta_inner_headers OBJECT ${inner})
target_link_libraries(hta_inner_headers PRIVATE hta::mpi hta::linalg hta::hdf5 hta::compress hta::tuning)
target_compile_definitions(hta_inner_headers PRIVATE HTA_COMPILED)
target_compile_options(hta_inner_headers PRIVATE -O0)
target_precompile_headers(hta_inner_headers PRIVATE prefix.hpp)

hta_add_executable(test-headers tests/bin HEADER_ONLY
  SOURCES ${public} "${CMAKE_CURRENT_BINARY_DIR}/all.cpp" LIBRARIES hta::mpi hta::linalg hta::hdf5 hta::compress hta::tuning)
target_compile_options(test-headers PRIVATE -O0)
add_dependencies(hta_project_tests test-headers hta_inner_headers)
hta_add_test(headers project $<TARGET_FILE:test-headers>)
