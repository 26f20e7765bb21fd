hta_add_program(hta-ft SOURCES main.cpp LIBRARIES hta_npb_common)

# Five leaves, so one of six ranks has none.
hta_add_program_test(ft.S PROGRAM hta-ft ARGS --class S --tile 13)
hta_add_program_test(ft.W PROGRAM hta-ft ARGS --class W ON tbb 3)
# The checksum is a map_reduce, of which a dry run counts one value from each rank.
hta_add_dry_run_test(ft.dry PROGRAM hta-ft ARGS --class S --tile 13 EXPECT bytes_sent 99 100)
hta_add_failure_test(ft.class PROGRAM hta-ft ARGS --class Z EXIT 2 MESSAGE "--class" ON tbb)
