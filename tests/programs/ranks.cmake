# Every program gives the same bits on any number of ranks, with the tiles that it chooses itself.

function(same_on_any_ranks name program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "ON")
  if(NOT arg_ON)
    set(arg_ON 1 7 13 24)
  endif()
  hta_add_test(ranks.${name} program "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${program}>"
    "-DARGS=${arg_UNPARSED_ARGUMENTS}" "-DRANKS=${arg_ON}"
    "-DLAUNCHER=${MPIEXEC_EXECUTABLE};${MPIEXEC_NUMPROC_FLAG}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/CheckRanks.cmake")
endfunction()

# 600 unknowns make several of the library's tiles. Each is coupled to two others, one of them far
# away, and every hundredth is held by a penalty.
set(entries "")
foreach(row RANGE 1 600)
  math(EXPR far "(${row} + 299) % 600 + 1")
  math(EXPR next "${row} % 600 + 1")
  if(row MATCHES "00$")
    string(APPEND entries "${row} ${row} 1e30\n")
  else()
    string(APPEND entries "${row} ${row} 4.${row}\n")
  endif()
  string(APPEND entries "${row} ${next} -0.7\n${next} ${row} -0.7\n${row} ${far} -0.3\n")
endforeach()
set(ring "${CMAKE_CURRENT_BINARY_DIR}/ring.mtx")
file(WRITE "${ring}" "%%MatrixMarket matrix coordinate real general\n600 600 2400\n${entries}")

same_on_any_ranks(cg hta-cg)
same_on_any_ranks(cg.A hta-cg --class A ON 1 13)
# On 24 ranks, two share each row of tiles, and its vector goes down trees.
same_on_any_ranks(cg.trees hta-cg --tile 117 ON 1 24)
same_on_any_ranks(cg.file hta-cg ${ring})
same_on_any_ranks(mg hta-mg --class W)
same_on_any_ranks(ft hta-ft)
same_on_any_ranks(heat hta-heat --size 203 --steps 5)
same_on_any_ranks(heat.7point3d hta-heat --kernel 7point3d --size 45 --steps 5)
same_on_any_ranks(cavity hta-cavity --size 9 --reynolds 1 --tile 1 ON 1 7 13)
same_on_any_ranks(lulesh hta-lulesh -s 40 -i 4 ON 1 7 13)
same_on_any_ranks(kripke hta-kripke --zones 17,9,20 --groups 3 --quad 8 --niter 2 ON 1 7 13)
same_on_any_ranks(lu hta-lu --size 500)
same_on_any_ranks(lu.file hta-lu ${ring} --mixed)
same_on_any_ranks(lu.recovery hta-lu-recovery)
same_on_any_ranks(tce hta-tce ${PROJECT_SOURCE_DIR}/examples/tce/data/h2o_sto-3g.fcidump)
