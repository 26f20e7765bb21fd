find_library(HTA_FFTW fftw3)
find_library(HTA_FFTW_THREADS fftw3_threads)
find_library(HTA_FFTW_MPI fftw3_mpi)
if(NOT HTA_FFTW OR NOT HTA_FFTW_THREADS OR NOT HTA_FFTW_MPI)
  message(STATUS "No bench-fft: it needs libfftw3-mpi-dev")
  return()
endif()

hta_add_benchmark(bench-fft SOURCES fft_bench.cpp
  LIBRARIES hta::mpi benchmark::benchmark ${HTA_FFTW_MPI} ${HTA_FFTW_THREADS} ${HTA_FFTW})
