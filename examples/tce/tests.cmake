# Energies are NWChem 7.0.2's or PySCF's, and each interval is 1e-8 to either side.

set(data "${CMAKE_CURRENT_SOURCE_DIR}/data")
set(water "${data}/h2o_sto-3g.fcidump")
set(water_ccsd scf_energy -74.9630231488 -74.9630231288
               correlation_energy -0.0494385730 -0.0494385530)

hta_add_program_test(tce.mp2 PROGRAM hta-tce ARGS ${data}/h2o_6-31g.fcidump --method mp2 --tile 2
  ON serial tbb 3
  EXPECT scf_energy -75.9839744826 -75.9839744626 correlation_energy -0.1288509272 -0.1288509072)
hta_add_program_test(tce.cc2 PROGRAM hta-tce ARGS ${water} --method cc2 --tile 2 ON serial 2 6
  EXPECT correlation_energy -0.0356687804 -0.0356687604)
hta_add_program_test(tce.ccsd PROGRAM hta-tce ARGS ${data}/h2o_6-31g.fcidump --tile 3
  EXPECT correlation_energy -0.1353795096 -0.1353794896 blocks_reused 1 1e9)
hta_add_program_test(tce.frozen PROGRAM hta-tce ARGS ${data}/h2o_cc-pvdz.fcidump --frozen 1 ON tbb 2
  EXPECT scf_energy -76.0267720636 -76.0267720436 correlation_energy -0.2112326692 -0.2112326492)
hta_add_program_test(tce.no_reuse PROGRAM hta-tce ARGS ${water} --no-reuse --max-memory 128M ON 2
  EXPECT ${water_ccsd} blocks_reused 0 0 peak_rss_bytes 1 134217728)
hta_add_program_test(tce.spin_orbitals.cc2 PROGRAM hta-tce ARGS ${water} --method cc2 --spin-orbitals
  ON serial 3 EXPECT correlation_energy -0.0356687804 -0.0356687604)
foreach(equations "" --spin-orbitals)
  hta_add_program_test(tce.triples${equations} PROGRAM hta-tce
    ARGS ${data}/h2o_6-31g.fcidump --method ccsd-t --tile 3 ${equations}
    EXPECT correlation_energy -0.1363753694 -0.1363753494 triples_energy -0.00099587 -0.00099585)
endforeach()
hta_add_program_test(tce.triples.cc-pvdz PROGRAM hta-tce ARGS ${data}/h2o_cc-pvdz.fcidump --method ccsd-t
  ON tbb EXPECT triples_energy -0.0030587174 -0.0030586974)

# Open shells. O2's orbitals are grouped by irrep, and its files have no orbital energies.
set(uhf "${data}/nh2_uhf_6-31g.fcidump")
set(rohf "${data}/nh2_rohf_6-31g.fcidump")
hta_add_program_test(tce.uhf PROGRAM hta-tce ARGS ${uhf} --method ccsd-t --tile 4
  EXPECT scf_energy -55.5322175784 -55.5322175584 correlation_energy -0.1026066686 -0.1026066486
         triples_energy -0.0009234045 -0.0009233845 occupied_beta matches "^1,2,3,4$")
hta_add_program_test(tce.rohf PROGRAM hta-tce ARGS ${rohf} --occupied 1-5/1-4 ON tbb 3
  EXPECT scf_energy -55.5301212625 -55.5301212425 correlation_energy -0.1037873731 -0.1037873531)
hta_add_program_test(tce.o2_uhf PROGRAM hta-tce ARGS ${data}/o2_uhf.fcidump --method ccsd-t --frozen 1
  ON serial 2 EXPECT scf_energy -147.6334527434 -147.6334527234
  correlation_energy -0.1067644533 -0.1067644333)
hta_add_program_test(tce.o2_uhf.mp2 PROGRAM hta-tce ARGS ${data}/o2_uhf.fcidump --method mp2 ON serial
  EXPECT correlation_energy -0.0944017143 -0.0944016943)
hta_add_program_test(tce.o2_rohf PROGRAM hta-tce ARGS ${data}/o2_rohf.fcidump --frozen 1 ON serial
  EXPECT scf_energy -147.6316552966 -147.6316552766 correlation_energy -0.107875019 -0.107874999
         occupied_beta matches "^1,2,3,6,7,9,10$")
hta_add_failure_test(tce.rohf.triples PROGRAM hta-tce ARGS ${rohf} --method ccsd-t
  EXIT 2 MESSAGE "this file is ROHF" ON tbb)
hta_add_failure_test(tce.rohf.one_list PROGRAM hta-tce ARGS ${rohf} --occupied 1-5
  EXIT 2 MESSAGE "a list for each spin" ON tbb)
hta_add_failure_test(tce.triples.localised PROGRAM hta-tce ARGS ${data}/h2o_boys.fcidump --method ccsd-t
  EXIT 2 MESSAGE "needs canonical orbitals" ON tbb)

# It converges in the last of these iterations.
hta_add_dry_run_test(tce.dry PROGRAM hta-tce ARGS ${water} --tile 2 --max-iterations 13 ON 3)
# Orbitals grouped by irrep, labels from 0, D exponents, repeated integrals and CRLF.
hta_add_program_test(tce.by_irrep PROGRAM hta-tce ARGS ${data}/h2o_by_irrep.fcidump ON serial
  EXPECT ${water_ccsd})

# Sets `edited` to a copy of a file with one change.
function(edit_file source name pattern replacement)
  file(READ "${source}" text)
  string(REGEX REPLACE "${pattern}" "${replacement}" text "${text}")
  set(edited "${CMAKE_CURRENT_BINARY_DIR}/${name}.fcidump")
  file(WRITE "${edited}" "${text}")
  set(edited "${edited}" PARENT_SCOPE)
endfunction()

edit_file(${water} wrong_labels "ORBSYM=1,1,3,1,2,1,3" "ORBSYM=1,2,3,4,5,6,11")
hta_add_program_test(tce.wrong_labels PROGRAM hta-tce ARGS ${edited} ON serial EXPECT ${water_ccsd})

function(refuse source name pattern replacement message)
  edit_file("${source}" ${name} "${pattern}" "${replacement}")
  hta_add_failure_test(tce.${name} PROGRAM hta-tce ARGS ${edited} EXIT 2 MESSAGE "${message}" ${ARGN})
endfunction()

refuse(${water} flagged_uhf "ISYM=1" "UHF=.TRUE." "not in Molpro's layout" ON tbb)
refuse(${water} spin_orbitals " 7 7 7 7" " 8 8 7 7" "orbital 8 .* unrestricted" ON tbb)
refuse(${uhf} unflagged_uhf "IUHF=1," "" "second 0 0 0 0 line.* unrestricted" ON tbb)
refuse(${uhf} cut_uhf "(\n0.0 0 0 0 0\n).*" "\\1" "truncated.* section 2 of 5" ON tbb)
refuse(${water} triplet "MS2=0" "MS2=2" "not restricted Hartree-Fock" ON tbb)
refuse(${water} odd_spin "MS2=0" "MS2=1" "MS2=1 does not fit NELEC=10" ON tbb)
refuse(${water} open_singlet "ISYM=1" "ISYM=2" "open-shell singlets" ON tbb)
refuse(${water} complex "\n(4.7445[0-9]*)" "\n(\\1,0.0)" "complex" ON tbb)
refuse(${water} truncated " 7 7 7 7\n.*" " 7 7 7 7\n" "truncated")
refuse(${water} malformed "-0.4166568880735" "-0.41x" "line 6: the integral '-0.41x'" ON tbb)
refuse(${water} too_large "NORB=7" "NORB=2000000" "NORB=2000000 is not between" ON tbb)
refuse(${water} not_hartree_fock "\n[^\n]* 6 4 0 0" "\n0.3 6 4 0 0" "not restricted Hartree-Fock")

# Without a core energy, a file is whole only if its lists are.
set(hubbard "${data}/hubbard_no_core.fcidump")
hta_add_program_test(tce.no_core PROGRAM hta-tce ARGS ${hubbard} ON serial 2
  EXPECT scf_energy -5.00000001 -4.99999999 correlation_energy -0.408955919 -0.408955899
         note matches "no core energy")
refuse(${hubbard} cut_in_h "[^\n]* 6 +6 +0 +0\n" "" "truncated.* 6 6 0 0" ON tbb)
refuse(${water} cut_in_energies "( 1 0 0 0\n).*" "\\1" "truncated.* 7 0 0 0" ON tbb)
refuse(${water} cut_after_core "(&END\n)(.* 6 6 0 0\n).*" "\\19.1 0 0 0 0\n\\2" "truncated.* 7 7 0 0"
  ON tbb)

# Fourfold symmetry shows in the header, in omitted zeros, or in two orders that differ.
foreach(name h2_lz ring4_plane_waves)
  hta_add_failure_test(tce.${name} PROGRAM hta-tce ARGS ${data}/${name}.fcidump
    EXIT 2 MESSAGE "fourfold symmetry" ON tbb)
endforeach()
refuse(${data}/h2_lz.fcidump lz_unflagged " *SYML[^\n]*\n" "" "fourfold.* has 5 1 1 5" ON tbb)
refuse(${water} orders_differ "( 7 7 7 7\n)" "\\10.25 6 4 1 2\n" "fourfold.* 6 4 2 1 .* differ")
edit_file(${water} orders_agree "([^\n]*) 2 1 2 1\n" "\\1 2 1 2 1\n\\1 2 1 1 2\n")
hta_add_program_test(tce.orders_agree PROGRAM hta-tce ARGS ${edited} ON serial EXPECT ${water_ccsd})

# In these files the orbitals are grouped by irrep, and Hartree-Fock lies above the lowest
# determinant. Each is read with all its orbital energies, none, zeros, and the negative ones only.
function(check_occupation name occupied)
  set(source "${data}/${name}.fcidump")
  set(expect occupied matches "^${occupied}$" ${ARGN})
  hta_add_program_test(tce.${name} PROGRAM hta-tce ARGS ${source} ON serial 3 EXPECT ${expect})
  set(orbital "( +[1-9][0-9]* 0 0 0\n)")
  edit_file(${source} ${name}.none "[^\n]*${orbital}" "")
  edit_file(${source} ${name}.zeros "[^\n]*${orbital}" "0.0\\1")
  edit_file(${source} ${name}.negative " [0-9]+[.][0-9]+${orbital}" "")
  foreach(energies none zeros negative)
    hta_add_program_test(tce.${name}.${energies} PROGRAM hta-tce
      ARGS "${CMAKE_CURRENT_BINARY_DIR}/${name}.${energies}.fcidump" ON serial EXPECT ${ARGN})
  endforeach()
endfunction()

check_occupation(b2_by_irrep 1,2,5,6,7
  scf_energy -48.294717675 -48.294717655 correlation_energy -0.18259609 -0.18259607)
check_occupation(c2_1.3_by_irrep 1,2,6,8,10,11
  scf_energy -75.347282725 -75.347282705 correlation_energy -0.27234398 -0.27234396)
check_occupation(n2_2.0_by_irrep 1,2,3,6,7,9,10 scf_energy -106.871504056 -106.871504036)

hta_add_program_test(tce.localised PROGRAM hta-tce ARGS ${data}/h2o_boys.fcidump --frozen 1 ON serial
  EXPECT correlation_energy -0.049748325 -0.049748305 note matches "orbital 1 is not canonical")
set(b3lyp "${data}/h2o_b3lyp.fcidump")
hta_add_program_test(tce.occupied PROGRAM hta-tce ARGS ${b3lyp} --occupied 5,1-4 ON serial 2
  EXPECT scf_energy -74.963166005 -74.963165985 correlation_energy -0.050478007 -0.050477987
         occupied matches "^1,2,3,4,5$" note matches "not Hartree-Fock")

function(refuse_b3lyp name message)
  hta_add_failure_test(tce.occupied.${name} PROGRAM hta-tce ARGS ${b3lyp} ${ARGN}
    EXIT 2 MESSAGE "${message}" ON tbb)
endfunction()

refuse_b3lyp(missing "with --occupied")
refuse_b3lyp(from_zero "from 1 to 7" --occupied 0-4)
refuse_b3lyp(twice "2 is named twice" --occupied 1-4,2)
refuse_b3lyp(too_few "fills 5 orbitals, not 4" --occupied 1-4)
refuse_b3lyp(cc2 "needs a Hartree-Fock reference" --occupied 1-5 --method cc2)

hta_add_failure_test(tce.frozen_count PROGRAM hta-tce ARGS ${water} --frozen 6
  EXIT 2 MESSAGE "5 occupied" ON tbb)
hta_add_failure_test(tce.memory PROGRAM hta-tce ARGS ${water} --max-memory 1M
  EXIT 2 MESSAGE "needs [0-9]+M")
hta_add_failure_test(tce.no_convergence PROGRAM hta-tce ARGS ${water} --max-iterations 3
  EXIT 1 MESSAGE "no convergence")

# A run that stops early leaves a checkpoint, which other ranks and tiles carry on from.
set(checkpoint "${CMAKE_CURRENT_BINARY_DIR}/water.h5")
hta_add_test(tce.no_checkpoint program "${CMAKE_COMMAND}" -E rm -f "${checkpoint}")
hta_add_failure_test(tce.interrupted PROGRAM hta-tce
  ARGS ${water} --max-iterations 4 --checkpoint ${checkpoint} EXIT 1 MESSAGE "no convergence" ON 3)
hta_add_program_test(tce.restart PROGRAM hta-tce ARGS ${water} --tile 1 --checkpoint ${checkpoint}
  ON 2 EXPECT ${water_ccsd} restarted_at 4 4)
set_tests_properties(tce.no_checkpoint PROPERTIES FIXTURES_SETUP tce_fresh)
set_tests_properties(tce.interrupted PROPERTIES FIXTURES_REQUIRED tce_fresh FIXTURES_SETUP tce_saved)
set_tests_properties(tce.restart PROPERTIES FIXTURES_REQUIRED tce_saved)

# The first release wrote this file after 4 iterations. It must load for good, so never write it anew.
set(released "${CMAKE_CURRENT_BINARY_DIR}/released.h5")
hta_add_test(tce.copy_released program
  "${CMAKE_COMMAND}" -E copy "${data}/h2o_sto-3g_304fa22.h5" "${released}")
# From zero it takes 13 iterations, and here the limit leaves it 12.
hta_add_program_test(tce.released PROGRAM hta-tce
  ARGS ${water} --checkpoint ${released} --checkpoint-every 100 --max-iterations 16 ON serial 2
  EXPECT ${water_ccsd} restarted_at 4 4)
set_tests_properties(tce.copy_released PROPERTIES FIXTURES_SETUP tce_released)
set_tests_properties(tce.released PROPERTIES FIXTURES_REQUIRED tce_released)

# Another determinant's amplitudes are refused, even if its energy is the same. Without labels, no
# symmetry tells B2's two pi orbitals apart.
edit_file(${data}/b2_by_irrep.fcidump b2_unlabelled "ORBSYM=[0-9,]*" "")
set(b2_run ${edited} --method mp2 --checkpoint "${CMAKE_CURRENT_BINARY_DIR}/b2.h5")
hta_add_test(tce.no_b2_checkpoint program
  "${CMAKE_COMMAND}" -E rm -f "${CMAKE_CURRENT_BINARY_DIR}/b2.h5")
hta_add_program_test(tce.b2_mp2 PROGRAM hta-tce ARGS ${b2_run} ON serial
  EXPECT correlation_energy -0.134334185 -0.134334165)
hta_add_failure_test(tce.other_determinant PROGRAM hta-tce ARGS ${b2_run} --occupied 1-5
  EXIT 2 MESSAGE "other occupied orbitals: its reference energy is -48.29" ON tbb)
hta_add_failure_test(tce.twin_determinant PROGRAM hta-tce ARGS ${b2_run} --occupied 1,2,4,6,7
  EXIT 2 MESSAGE "is of other occupied orbitals" ON 2)
set_tests_properties(tce.no_b2_checkpoint PROPERTIES FIXTURES_SETUP tce_b2_fresh)
set_tests_properties(tce.b2_mp2 PROPERTIES FIXTURES_REQUIRED tce_b2_fresh FIXTURES_SETUP tce_b2)
set_tests_properties(tce.other_determinant tce.twin_determinant PROPERTIES FIXTURES_REQUIRED tce_b2)

set(samples "${HTA_SAMPLES_DIR}/fcidump")
if(EXISTS "${samples}")
  function(check_sample name low high)
    hta_add_program_test(tce.${name} PROGRAM hta-tce ARGS ${samples}/${name}.fcidump ON serial
      EXPECT correlation_energy ${low} ${high})
  endfunction()
  check_sample(h2o_631g_psi4plugin -0.139406952 -0.139406932)
  check_sample(h2o_sto2g_qchem -0.049524598 -0.049524578)
  check_sample(h2_molpro -0.024872886 -0.024872866)
  check_sample(h2o_cas_openmolcas -0.034028787 -0.034028767)
  hta_add_program_test(tce.uhf_blocks_molpro PROGRAM hta-tce ARGS ${samples}/uhf_blocks_molpro.fcidump
    ON serial EXPECT occupied matches "^1,2$" occupied_beta matches "^1$")
  hta_add_failure_test(tce.oh_uhf_unflagged_qiskit PROGRAM hta-tce
    ARGS ${samples}/oh_uhf_unflagged_qiskit.fcidump EXIT 2 MESSAGE "unrestricted" ON tbb)
endif()
