#!/bin/bash
# Sourced by each section of bench/compare. A section prints its samples, one JSON object a line.
# A sample has a `name`, and usually `seconds` and `bytes`, the peak memory of all its processes.
set -euo pipefail
shopt -s inherit_errexit
: "${build:?}" "${results:?}" "${pages:?}" "${cores:?}" "${rounds:?}" "${quick:?}" "${cache:?}"
: "${npb?}" "${lulesh?}" "${kripke?}" "${mkl?}" "${nwchem:?}" "${python:?}"

work=$(mktemp -d "$results/work.XXXXXX")
trap 'rm -rf "$work"' EXIT

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# All ranks are on this machine, so Open MPI need not spend time looking for a network.
export OMPI_MCA_pml=${OMPI_MCA_pml:-ob1}

# sized FULL QUICK: prints one of them.
sized() { if $quick; then echo "$2"; else echo "$1"; fi; }

# is_middle ROUND: whether it is the round in which the longest runs take their only turn.
is_middle() { (($1 == (rounds + 1) / 2)); }

cmake_setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# launch threads|ranks COMMAND...: runs it on our cores, and notes each process's peak memory.
launch() {
  local threads=$cores launcher=(taskset --cpu-list "0-$((cores - 1))")
  if [[ $1 == ranks ]]; then threads=1 launcher=(mpirun -np "$cores"); fi
  : >"$work/peaks"
  HTA_THREADS=$threads OMP_NUM_THREADS=$threads OPENBLAS_NUM_THREADS=$threads \
    "${launcher[@]}" "$(type -P time)" --quiet --append --output "$work/peaks" --format %M "${@:2}" ||
    fail "this failed on $1: ${*:2}"
}

fail() {
  echo "bench/compare: $*" >&2
  exit 1
}

# sample NAME [FILTER [JQ_OPTION...]]: the object that FILTER makes of standard input.
sample() {
  jq --compact-output --exit-status --arg name "$1" "${@:3}" "{name: \$name} + (${2:-.})"
}

# launched NAME [FILTER [JQ_OPTION...]]: the same of $work/out, with the last launch's memory.
launched() {
  sample "$1" "(${2:-.}) + {bytes: (\$peaks | add * 1024)}" --slurpfile peaks "$work/peaks" \
    "${@:3}" <"$work/out"
}

# program NAME threads|ranks PATH ARGUMENT...: the report of one of our programs, which must verify.
program() {
  launch "$2" "$build/$3" "${@:4}" --json >"$work/out"
  launched "$1"
}

# benchmark PREFIX threads|ranks NAME ARGUMENT...: each run of a Google Benchmark program, if built.
benchmark() {
  if [[ ! -x $build/bench/$3 ]]; then return; fi
  launch "$2" "$build/bench/$3" "${@:4}" --benchmark_format=json >"$work/out"
  # shellcheck disable=SC2016 # the variables are jq's
  launched "$1" '.benchmarks[] | select(.run_type == "iteration")
    | if .error_occurred then error(.error_message) else . end
    | .seconds = .real_time * {ns: 1e-9, us: 1e-6, ms: 1e-3, s: 1}[.time_unit]
    | .name = $name + "/" + (.run_name | gsub("/((iterations|repeats):[0-9]+|[a-z]+_time)"; ""))'
}
