hta_add_unit_test(sparse SOURCES sparse_test.cpp DISTRIBUTED)
# Skipped where other people's matrices are not at hand.
hta_add_test(sparse.samples unit sh -c [[test -d "$0" || exit 77 && exec "$@"]]
  "${HTA_SAMPLES_DIR}/mtx" $<TARGET_FILE:test-sparse> "[samples]")
