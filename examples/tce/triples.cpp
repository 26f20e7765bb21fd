#include "tce/triples.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "tce/triples_box.hpp"

namespace tce {
namespace {

using Slabs = hta::Tile<const double, 1>;
using Triple = std::array<index_t, 3>;

/// The slabs lie end to end, in groups. A task has the triples i >= j >= k of three groups.
struct Triples {
  explicit Triples(const Basis& basis) : layout(basis) {
    const index_t count = std::ssize(layout.charges);
    constexpr index_t most_elements = 1 << 20;
    for (index_t i = 0; i < count; ++i) {
      if (i == 0 || i - groups.back() >= (count + 7) / 8 ||
          starts.back() + layout.size(i) - starts[groups.back()] > most_elements) {
        groups.push_back(i);
      }
      starts.push_back(starts.back() + layout.size(i));
    }
    groups.push_back(count);
    const std::vector<Run>& runs = layout.runs;
    for (int a = 0; a < std::ssize(runs); ++a) {
      for (int b = 0; b <= a; ++b) {
        for (int c = 0; c <= b; ++c) {
          Boxes& alike = boxes[runs[a].charge + runs[b].charge + runs[c].charge];
          alike.list.push_back({a, b, c});
          alike.volume += static_cast<double>(runs[a].size * runs[b].size * runs[c].size);
        }
      }
    }
  }

  struct Boxes {
    std::vector<Box> list;
    double volume = 0;
  };

  index_t group_count() const { return std::ssize(groups) - 1; }

  /// Calls `visit(triple, boxes)` for the triples of a task that have a share in the energy.
  template <class Visit>
  void for_each_triple(const Triple& task, const Visit& visit) const {
    const index_t apart = layout.spatial ? 0 : 1;
    for (index_t i = groups[task[0]]; i < groups[task[0] + 1]; ++i) {
      for (index_t j = groups[task[1]]; j < groups[task[1] + 1] && j + apart <= i; ++j) {
        for (index_t k = groups[task[2]]; k < groups[task[2] + 1] && k + apart <= j && k < i; ++k) {
          const auto found = boxes.find(layout.charges[i] + layout.charges[j] + layout.charges[k]);
          if (found != boxes.end()) visit(Triple{i, j, k}, found->second);
        }
      }
    }
  }

  /// In proportion to the flops.
  double cost(const Triple& task) const {
    double total = 0;
    for_each_triple(task, [&](const Triple& o, const Boxes& all) {
      total += o[0] == o[1] || o[1] == o[2] ? all.volume / 2 : all.volume;
    });
    return total;
  }

  double energy(const Triple& task, const std::array<Slabs, 3>& slabs) const {
    TriplesBox work(layout, virtual_energies);
    double total = 0;
    for_each_triple(task, [&](const Triple& o, const Boxes& all) {
      const auto hole = [&](int d) {
        return Hole{o[d], &slabs[d](starts[o[d]] - slabs[d].origin()[0]), occupied_energies[o[d]]};
      };
      for (const Box& box : all.list) total += work.energy({hole(0), hole(1), hole(2)}, box);
    });
    return total;
  }

  SlabLayout layout;
  std::vector<index_t> starts{0};  ///< Of each orbital's slab, and then the end.
  std::vector<index_t> groups;     ///< The first orbital of each, and then the end.
  std::map<Charge, Boxes> boxes;
  std::vector<double> occupied_energies;
  std::vector<double> virtual_energies;
};

using Shared = std::shared_ptr<const Triples>;

hta::HTA<double, 1> make_slabs(const Shared& triples, Symbol& v, const Amplitudes& t) {
  std::vector<index_t> cuts;
  for (index_t g = 1; g < triples->group_count(); ++g)
    cuts.push_back(triples->starts[triples->groups[g]]);
  hta::HTA<double, 1> slabs(t.singles.context(),
                            hta::Tiling<1>::by_cuts({triples->starts.back()}, {cuts}),
                            {.distribution = hta::cyclic()});
  const auto ovvv = hta::to_array(v.tensor<4>("iabe"));
  const auto oovo = hta::to_array(v.tensor<4>("ijam"));
  const auto oovv = hta::to_array(v.tensor<4>("ijab"));
  const auto t2 = hta::to_array(t.doubles);
  const auto t1 = hta::to_array(t.singles);
  for (index_t i = 0; i < std::ssize(triples->layout.charges); ++i) {
    const auto own = [&](const hta::HTA<double, 4>& x) {
      return hta::in(x.slice(i, hta::all, hta::all, hta::all));
    };
    const auto pack = [triples, i](hta::Tile<double, 1> slab, auto... parts) {
      triples->layout.pack(slab.data(), i, {parts...});
    };
    hta::execute(hta::async(pack),
                 hta::out(slabs.slice(hta::range(triples->starts[i], triples->starts[i + 1]))),
                 own(ovvv), own(oovo), own(oovv), own(t2), hta::in(t1.slice(i, hta::all)));
  }
  return slabs;
}

struct Task {
  Triple groups;
  int rank;
  double work_done;  ///< By it and the tasks before it.
};

/// Each goes to the rank with the fewest flops so far.
std::vector<Task> deal_tasks(const Triples& triples, int ranks) {
  std::set<std::pair<double, int>> loads;
  for (int rank = 0; rank < ranks; ++rank) loads.emplace(0, rank);
  std::vector<Task> tasks;
  double total = 0;
  for (index_t i = triples.group_count() - 1; i >= 0; --i) {
    for (index_t j = 0; j <= i; ++j) {
      for (index_t k = 0; k <= j; ++k) {
        const double cost = triples.cost({i, j, k});
        if (cost == 0) continue;
        const auto [load, rank] = loads.extract(loads.begin()).value();
        loads.emplace(load + cost, rank);
        tasks.push_back({{i, j, k}, rank, total += cost});
      }
    }
  }
  return tasks;
}

}  // namespace

double triples_energy(Hamiltonian& hamiltonian, const Amplitudes& t,
                      const std::function<void(double)>& progress) {
  hta::Context& ctx = t.singles.context();
  const auto triples = std::make_shared<Triples>(hamiltonian.basis);
  triples->occupied_energies = hamiltonian.orbital_energies("ij");
  triples->virtual_energies = hamiltonian.orbital_energies("ab");
  const std::vector<Task> tasks = deal_tasks(*triples, ctx.ranks());
  if (tasks.empty()) return 0;
  const hta::HTA<double, 1> slabs = make_slabs(triples, hamiltonian.v, t);
  hta::HTA<double, 1> energies(
      ctx, hta::Tiling<1>::by_size({std::ssize(tasks)}, {1}),
      {.distribution = hta::mapped([&](hta::Index<1> k) { return tasks[k[0]].rank; })});
  for (index_t k = 0; k < std::ssize(tasks); ++k) {
    const Triple& groups = tasks[k].groups;
    const auto kernel = [=, done = tasks[k].work_done / tasks.back().work_done](
                            hta::Tile<double, 1> energy, Slabs i, Slabs j, Slabs l) {
      energy(0) = triples->energy(groups, {i, j, l});
      progress(done);
    };
    hta::execute(hta::async(kernel), hta::out(energies(k)), hta::in(slabs(groups[0])),
                 hta::in(slabs(groups[1])), hta::in(slabs(groups[2])));
  }
  return hta::sum(energies).get();
}

hta::index_t triples_bytes(const hta::Context& ctx, const Basis& basis) {
  const Triples triples(basis);
  index_t group = 0;
  for (index_t g = 0; g < triples.group_count(); ++g)
    group =
        std::max(group, triples.starts[triples.groups[g + 1]] - triples.starts[triples.groups[g]]);
  const auto array = [&](const char* labels) {
    return Tensor<4>::bytes_per_rank(ctx, spaces_of<4>(basis, labels));
  };
  // A task holds an orbital's part of the tensors with their zeros, or three groups of other ranks.
  const index_t o = basis.space('i').size(), v = basis.space('a').size();
  const index_t task = std::max(2 * v * (v + o) * (v + o), ctx.ranks() > 1 ? 3 * group : 0);
  const index_t own = (triples.group_count() + ctx.ranks() - 1) / ctx.ranks() * group;
  return array("iabe") + array("ijam") + 2 * array("ijab") + ctx.threads() * TriplesBox::bytes +
         (own + ctx.threads() * task) * index_t{sizeof(double)};
}

}  // namespace tce
