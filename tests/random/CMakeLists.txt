hta_add_executable(test-random tests/bin SOURCES main.cpp algorithms.cpp
  LIBRARIES hta::mpi hta::linalg)
add_dependencies(hta_unit_tests test-random)
add_dependencies(hta_race_tests test-random)

# In two halves, to stay well within the timeout under the sanitizers.
hta_add_test(random unit $<TARGET_FILE:test-random> threads 1 200)
hta_add_test(random.more unit $<TARGET_FILE:test-random> threads 201 200)
hta_add_test(random.races races $<TARGET_FILE:test-random> threads 1001 80)
hta_add_test(random.starved unit $<TARGET_FILE:test-random> starve 1 40)
foreach(ranks 2 3 6)
  hta_add_test(random.ranks${ranks} unit ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
    $<TARGET_FILE:test-random> mpi ${ranks}000 40)
  set_property(TEST random.ranks${ranks} APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
endforeach()
