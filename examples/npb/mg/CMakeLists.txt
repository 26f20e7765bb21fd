hta_add_program(hta-mg SOURCES main.cpp LIBRARIES hta_npb_common)

hta_add_program_test(mg.S PROGRAM hta-mg ARGS --class S --tile 3)
hta_add_program_test(mg.W PROGRAM hta-mg ARGS --class W ON tbb 3)
hta_add_failure_test(mg.class PROGRAM hta-mg ARGS --class Z EXIT 2 MESSAGE "--class" ON tbb)
hta_add_dry_run_test(mg.dry PROGRAM hta-mg ARGS --class S --tile 4 ON 2 3)
