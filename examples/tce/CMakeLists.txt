hta_add_program(hta-tce SOURCES main.cpp fcidump.cpp orbitals.cpp LIBRARIES hta::linalg)

if(HTA_BUILD_TESTS)
  include(tests.cmake)
endif()
