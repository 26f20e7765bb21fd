hta_add_program(hta-tce SOURCES main.cpp fcidump.cpp orbitals.cpp occupation_search.cpp
  reference.cpp triples.cpp
  LIBRARIES hta::linalg hta::hdf5)

if(HTA_BUILD_TESTS)
  include(tests.cmake)
endif()
