# hta-lu writes the right solution, and keeps it when a later run is not verified.
cmake_minimum_required(VERSION 3.25)

file(REMOVE solution.mtx)
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND ${PROGRAM} ${DATA}/small.mtx --rhs ${DATA}/sides.mtx --output solution.mtx)

# Wilkinson's matrix is well conditioned, but pivoting lets its last column grow to 2^69. LAPACK's
# solution fails the residual check too.
set(entries "")
foreach(column RANGE 1 70)
  foreach(row RANGE 1 70)
    if(row EQUAL column OR column EQUAL 70)
      string(APPEND entries "1\n")
    elseif(row GREATER column)
      string(APPEND entries "-1\n")
    else()
      string(APPEND entries "0\n")
    endif()
  endforeach()
endforeach()
file(WRITE wilkinson.mtx "%%MatrixMarket matrix array integer general\n70 70\n${entries}")
execute_process(COMMAND ${PROGRAM} wilkinson.mtx --output solution.mtx
  RESULT_VARIABLE status ERROR_VARIABLE errors)
if(NOT status EQUAL 1 OR NOT errors MATCHES "residual .* is not below 16")
  message(FATAL_ERROR "Wilkinson's matrix gave exit code ${status} and: ${errors}")
endif()

file(STRINGS solution.mtx lines)
string(REPLACE "-0" "0" lines "${lines}")
if(NOT lines STREQUAL "%%MatrixMarket matrix array complex general;3 2;1 0;2 0;3 0;0 1;0 0;0 0")
  message(FATAL_ERROR "the solution is wrong: ${lines}")
endif()
