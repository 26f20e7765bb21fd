# Energies are NWChem 7.0.2's, and each interval is 1e-8 to either side.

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
# It converges in the last of these iterations.
hta_add_dry_run_test(tce.dry PROGRAM hta-tce ARGS ${water} --tile 2 --max-iterations 14 ON 3)
# Orbitals grouped by irrep, labels from 0, D exponents, repeated integrals and CRLF.
hta_add_program_test(tce.by_irrep PROGRAM hta-tce ARGS ${data}/h2o_by_irrep.fcidump ON serial
  EXPECT ${water_ccsd})

# Sets `edited` to a copy of the water file with one change.
function(edit_water name pattern replacement)
  file(READ "${water}" text)
  string(REGEX REPLACE "${pattern}" "${replacement}" text "${text}")
  set(edited "${CMAKE_CURRENT_BINARY_DIR}/${name}.fcidump")
  file(WRITE "${edited}" "${text}")
  set(edited "${edited}" PARENT_SCOPE)
endfunction()

edit_water(wrong_labels "ORBSYM=1,1,3,1,2,1,3" "ORBSYM=1,2,3,4,5,6,11")
hta_add_program_test(tce.wrong_labels PROGRAM hta-tce ARGS ${edited} ON serial EXPECT ${water_ccsd})

function(refuse_water name pattern replacement message)
  edit_water(${name} "${pattern}" "${replacement}")
  hta_add_failure_test(tce.${name} PROGRAM hta-tce ARGS ${edited} EXIT 2 MESSAGE "${message}" ${ARGN})
endfunction()

refuse_water(flagged_uhf "ISYM=1" "UHF=.TRUE." "unrestricted" ON tbb)
refuse_water(spin_orbitals " 7 7 7 7" " 8 8 7 7" "orbital 8 .* unrestricted" ON tbb)
refuse_water(triplet "MS2=0" "MS2=2" "open-shell" ON tbb)
refuse_water(complex "\n(4.7445[0-9]*)" "\n(\\1,0.0)" "complex" ON tbb)
refuse_water(truncated " 7 7 7 7\n.*" " 7 7 7 7\n" "truncated")
refuse_water(malformed "-0.4166568880735" "-0.41x" "line 6: the integral '-0.41x'" ON tbb)
refuse_water(too_large "NORB=7" "NORB=2000000" "NORB=2000000 is not between" ON tbb)
refuse_water(not_hartree_fock "\n[^\n]* 6 4 0 0" "\n0.3 6 4 0 0" "not restricted Hartree-Fock")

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
  foreach(name uhf_blocks_molpro oh_uhf_unflagged_qiskit)
    hta_add_failure_test(tce.${name} PROGRAM hta-tce ARGS ${samples}/${name}.fcidump
      EXIT 2 MESSAGE "unrestricted" ON tbb)
  endforeach()
endif()
