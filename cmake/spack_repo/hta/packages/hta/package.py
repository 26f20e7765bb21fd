"""Installs the branch main of the checkout that this file is in."""

from pathlib import Path

from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Hta(CMakePackage):  # type: ignore[misc]
    """A header-only C++20 library of hierarchically tiled arrays, on threads or MPI ranks.

    The headers are the same in all variants. A variant brings what one CMake target needs.
    """

    git = Path(__file__).resolve().parents[5].as_uri()
    version("main", branch="main")

    variant("mpi", default=True, description="hta::mpi")
    variant("linalg", default=True, description="hta::linalg")
    variant("hdf5", default=False, description="hta::hdf5")
    variant("compress", default=False, description="hta::compress")
    variant("tuning", default=False, description="hta::tuning")

    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("tbb")
    depends_on("mpi", when="+mpi")
    depends_on("blas", when="+linalg")
    depends_on("lapack", when="+linalg")
    depends_on("hdf5@1.10:", when="+hdf5")
    depends_on("zstd", when="+compress")
    depends_on("zfp", when="+compress")
    depends_on("nlohmann-json", when="+tuning")

    conflicts("%gcc@:10")
    conflicts("%clang@:13")

    def cmake_args(self) -> list[str]:
        return [self.define("HTA_BUILD_EXAMPLES", False), self.define("HTA_BUILD_TESTS", False)]
