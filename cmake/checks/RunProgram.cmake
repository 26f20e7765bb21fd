cmake_minimum_required(VERSION 3.25)

# Runs PROGRAM with ARGS and any further arguments on serial, tbb, a number of ranks, tcp (2 ranks
# over the loopback interface) or plain (no flags added). Sets `status`, `output`, `errors`, and
# `transcript` for the message of a failed check.
function(run_program executor)
  if(executor STREQUAL "serial")
    set(command "${PROGRAM}" --executor serial)
  elseif(executor STREQUAL "tbb")
    set(command "${PROGRAM}" --executor tbb --threads 2)
  elseif(executor STREQUAL "tcp")
    set(command "${CMAKE_COMMAND}" -E env OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo
      ${LAUNCHER} 2 "${PROGRAM}" --threads 1)
  elseif(executor STREQUAL "plain")
    set(command "${PROGRAM}")
  else()
    set(command ${LAUNCHER} ${executor} "${PROGRAM}" --threads 1)
  endif()
  list(APPEND command ${ARGN} ${ARGS})
  execute_process(COMMAND ${command} TIMEOUT 120
    RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE errors)
  list(JOIN command " " command)
  set(transcript "\n  ${command}\n  exit: ${status}\n  output: ${output}\n  errors: ${errors}")
  return(PROPAGATE status output errors transcript)
endfunction()
