#!/bin/bash
# Shared by the scripts beside it, which source it from the project's root.

# What the programs and the presets need.
build_packages=(g++ cmake ninja-build pkg-config libtbb-dev libopenmpi-dev openmpi-bin
  libopenblas-pthread-dev liblapacke-dev libhdf5-dev libzstd-dev libzfp-dev libcli11-dev
  nlohmann-json3-dev catch2)

# Ninja's default of two jobs more than there are cores only costs memory here.
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CTEST_PARALLEL_LEVEL=${CTEST_PARALLEL_LEVEL:-$(nproc)}

# install_packages [PACKAGE...]: installs those of them, and of build_packages, that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here. Going on with your own equivalents of: ${build_packages[*]} $*" >&2
    return
  fi
  local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for package in "${build_packages[@]}" "$@"; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  if ((${#missing[@]} == 0)); then return; fi
  if ((EUID != 0)); then as_root=(sudo "${as_root[@]}"); fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# stage TITLE COMMAND...: runs the command and says how long it took.
stage() {
  local title=$1 start=$SECONDS
  shift
  echo "== $title"
  "$@"
  echo "== $title: $((SECONDS - start)) s"
}
