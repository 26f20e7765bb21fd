cmake_minimum_required(VERSION 3.25)

# Runs PROGRAM with ARGS and any further arguments on serial, tbb or a number of ranks. Sets
# `status`, `output`, `errors`, and `transcript` for the message of a failed check.
function(run_program executor)
  if(executor STREQUAL "serial")
    set(command "${PROGRAM}" --executor serial)
  elseif(executor STREQUAL "tbb")
    set(command "${PROGRAM}" --executor tbb --threads 2)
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
