find_package(Catch2 2.13 REQUIRED)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_library(hta_test_support STATIC ${support})
target_include_directories(hta_test_support PUBLIC . "${PROJECT_SOURCE_DIR}/examples")
target_compile_definitions(hta_test_support PUBLIC
  "HTA_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"" "HTA_SAMPLES_DIR=\"${HTA_SAMPLES_DIR}\"")
target_link_libraries(hta_test_support PUBLIC hta::mpi hta::compiled Catch2::Catch2)
# Optimising or instrumenting Catch2's own code would take as long as a suite.
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # AddressSanitizer's checks as calls, which compile faster than inline ones.
  add_compile_options(--param=asan-instrumentation-with-call-threshold=0)
endif()

# As most users compile. The programs are built at -O3.
add_compile_options($<$<CONFIG:Release>:-O2>)

hta_add_subdirectories()
