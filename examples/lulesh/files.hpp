#pragma once

#include <filesystem>
#include <fstream>
#include <hta/hdf5.hpp>
#include <stdexcept>
#include <string>

#include "common/report.hpp"
#include "lulesh/mesh.hpp"

// Checkpoints and the output are the same HDF5 file. The output also gets an XDMF description.

namespace lulesh {

/// Calls `transfer` with the names and values of all that a cycle hands to the next.
inline void with_state(Mesh& m, const auto& transfer) {
  Clock now = m.clock.get();
  double Tc = m.Tc.get(), Th = m.Th.get();
  transfer("x", m.x[0], "y", m.x[1], "z", m.x[2], "ux", m.u[0], "uy", m.u[1], "uz", m.u[2], "e",
           m.e, "p", m.p, "q", m.q, "cs", m.cs, "v", m.v, "cycle", m.cycles, "time", now.t, "dt",
           now.dt, "courant_limit", Tc, "hydro_limit", Th);
  m.clock = now;
  m.Tc = Tc;
  m.Th = Th;
}

inline void save(const std::string& path, Mesh& mesh) {
  with_state(mesh, [&](auto&&... state) { hta::save(path, state...); });
}

inline void load(const std::string& path, Mesh& mesh) {
  with_state(mesh, [&](auto&&... state) { hta::load(path, state...); });
  const Clock now = mesh.clock.get();
  if (!(mesh.cycles >= 0 && now.t >= 0 && now.dt > 0 && mesh.Tc.get() > 0 && mesh.Th.get() > 0))
    throw std::invalid_argument(path + " has a cycle, a time or a time step that is out of range");
}

inline std::string description_path(const std::string& path) {
  std::string description = std::filesystem::path(path).replace_extension(".xdmf");
  if (description == path)
    throw std::invalid_argument("--output names the HDF5 file, so it cannot end in .xdmf");
  return description;
}

/// Rank 0 writes it.
inline void describe(const std::string& path, const Mesh& mesh) {
  if (mesh.e.context().rank() != 0) return;
  std::string file;
  for (const char c : std::filesystem::path(path).filename().string())
    file += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string(1, c);
  const auto cube = [](index_t n) { return example::format("\"%ld %ld %ld\"", n, n, n); };
  const auto data = [&](const std::string& name, index_t n) {
    return R"(<DataItem Format="HDF" NumberType="Float" Precision="8" Dimensions=)" + cube(n) +
           '>' + file + ":/" + name + "</DataItem>\n";
  };
  std::ofstream out(description_path(path));
  out << "<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\"><Domain><Grid Name=\"mesh\">\n"
      << example::format("<Time Value=\"%.17g\"/>\n", mesh.clock.get().t)
      << "<Topology TopologyType=\"3DSMesh\" Dimensions=" << cube(mesh.n + 1) << "/>\n"
      << "<Geometry GeometryType=\"X_Y_Z\">\n"
      << data("x", mesh.n + 1) << data("y", mesh.n + 1) << data("z", mesh.n + 1) << "</Geometry>\n";
  for (const std::string name : {"e", "p", "q", "cs", "v", "ux", "uy", "uz"}) {
    const bool on_nodes = name[0] == 'u';
    out << "<Attribute Name=\"" << name << "\" Center=\"" << (on_nodes ? "Node" : "Cell") << "\">"
        << data(name, mesh.n + (on_nodes ? 1 : 0)) << "</Attribute>\n";
  }
  out << "</Grid></Domain></Xdmf>\n";
  out.close();
  if (!out) throw std::runtime_error("cannot write " + description_path(path));
}

}  // namespace lulesh
