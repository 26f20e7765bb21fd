hta_add_program(hta-ft SOURCES main.cpp LIBRARIES hta_npb_common)

hta_add_program_test(ft.S PROGRAM hta-ft ARGS --class S --tile 5)
hta_add_program_test(ft.W PROGRAM hta-ft ARGS --class W ON tbb 3)
hta_add_dry_run_test(ft.dry PROGRAM hta-ft ARGS --class S --tile 5)
hta_add_failure_test(ft.class PROGRAM hta-ft ARGS --class Z EXIT 2 MESSAGE "--class" ON tbb)
