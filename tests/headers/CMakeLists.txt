# Each header compiles alone: in a translation unit of its own, or as the first that another includes.
# The project's tests check the public ones. The preset portable, which builds everything, checks all.
# All of them are also linked twice, without hta::compiled, which fails if a definition is not inline.
set(root "${PROJECT_SOURCE_DIR}/include")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*.hpp")
foreach(header IN LISTS headers)
  file(STRINGS "${root}/${header}" first REGEX "^#(include \"hta/|if)" LIMIT_COUNT 1)
  string(REGEX MATCH "hta/[^\"]*" first "${first}")
  list(APPEND included_first ${first})
  string(APPEND includes "#include <${header}>\n")
endforeach()
list(REMOVE_ITEM headers ${included_first})
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT "${header}.cpp" CONTENT "#include <${header}>\n")
  if(header MATCHES "^hta/[^/]*$")
    list(APPEND public "${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp")
  else()
    list(APPEND inner "${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp")
  endif()
endforeach()
set(components hta::mpi hta::linalg hta::hdf5 hta::compress hta::tuning)

foreach(kind public inner)
  add_library(hta_${kind}_headers OBJECT ${${kind}})
  target_link_libraries(hta_${kind}_headers PRIVATE ${components})
  target_compile_definitions(hta_${kind}_headers PRIVATE HTA_COMPILED)
  target_compile_options(hta_${kind}_headers PRIVATE -O0)
endforeach()
# The prefix halves the time. It would hide a standard header missing from a public one.
target_precompile_headers(hta_inner_headers PRIVATE prefix.hpp)

file(CONFIGURE OUTPUT all.cpp CONTENT "${includes}")
file(CONFIGURE OUTPUT main.cpp CONTENT "${includes}int main() {}\n")
hta_add_executable(test-headers tests/bin HEADER_ONLY
  SOURCES "${CMAKE_CURRENT_BINARY_DIR}/all.cpp" "${CMAKE_CURRENT_BINARY_DIR}/main.cpp" LIBRARIES ${components})
target_compile_options(test-headers PRIVATE -O0)
add_dependencies(hta_project_tests test-headers hta_public_headers)
hta_add_test(headers project $<TARGET_FILE:test-headers>)
