#include <cmath>
#include <complex>
#include <cstdlib>
#include <hta/tensor.hpp>
#include <numeric>

#include "blas_tests.hpp"
#include "check_tests.hpp"
#include "cost_tests.hpp"
#include "fixtures.hpp"
#include "random_statement.hpp"

namespace {

/// A number that no small integer pattern hides, the same in every order of (pq|rs).
double integral(index_t p, index_t q, index_t r, index_t s) {
  const auto pair = [](index_t a, index_t b) { return std::max(a, b) * 37 + std::min(a, b) * 11; };
  return static_cast<double>((pair(p, q) * pair(r, s) + pair(p, q) + pair(r, s)) % 23 - 11);
}

}  // namespace

TEST_CASE("random statements match dense loops", "[distributed]") {
  const char* wanted = std::getenv("HTA_RANDOM_STATEMENTS");
  const unsigned count = wanted != nullptr ? std::stoul(wanted) : test::under_mpi() ? 24 : 60;
  std::vector<RandomStatement> statements;
  for (unsigned seed = 0; seed < count; ++seed) statements.emplace_back(seed);
  test::everywhere([&](hta::Context& ctx) {
    for (unsigned seed = 0; seed < count; ++seed) {
      test::expect(statements[seed].holds(ctx), "the statement holds", __FILE__, __LINE__,
                   "seed " + std::to_string(seed) + ": " + statements[seed].description());
    }
  });
}

TEST_CASE("a batched product is right in every output order", "[distributed]") {
  const Space r{{2}, {1}};
  const Space b{{4}};
  const Space i{{1}, {1}};
  const Space j{{3}, {2}};
  const Space l{{1}, {5}};
  const dense::Tensor t = random_tensor(1, {r, b, i, j});
  const dense::Tensor g = random_tensor(2, {r, i, j, l});
  test::everywhere([&](hta::Context& ctx) {
    const Tensor<4> T = dense::upload<4>(ctx, t);
    const Tensor<4> G = dense::upload<4>(ctx, g);
    std::string order = "blr";
    do {
      const auto space = [&](int d) { return order[d] == 'r' ? r : order[d] == 'b' ? b : l; };
      Tensor<3> W(ctx, {space(0), space(1), space(2)});
      W(order) = T("rbij") * G("rijl");
      dense::Tensor w({space(0), space(1), space(2)});
      dense::einsum(w, order, 1, {{&t, "rbij"}, {&g, "rijl"}});
      EXPECT(hta::gather(W) == w.values);
    } while (std::next_permutation(order.begin(), order.end()));
  });
}

TEST_CASE("one tile, no summed index and no contributing block", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Space four{{4}};
    Tensor<2> A(ctx, {four, four});
    hta::generate(A, [](Index<2>) { return 1.0; });
    A("ij") = A("ik") * A("kj") + A("ji");
    EXPECT(hta::gather(A) == std::vector(16, 5.0));
    A("ij") += A("ji");
    EXPECT(hta::sum(A).get() == 160);

    for (const Space& inner : {Space{}, Space{{.size = 3, .irrep = 1}}}) {
      Tensor<2> B(ctx, {four, inner});
      hta::generate(B, [](Index<2>) { return 1.0; });
      hta::generate(A, [](Index<2>) { return std::nan(""); });
      A("ij") = B("ik") * B("jk");
      EXPECT(hta::gather(A) == std::vector(16, 0.0));
      EXPECT(hta::norm2(B).get() == 0);
    }
  });
}

TEST_CASE("dot, norm2, generate and sums mean all the indices", "[distributed]") {
  const dense::Tensor a = random_tensor(3, {virt, virt, occ, occ}, closed_pairs);
  const dense::Tensor b = random_tensor(4, {virt, virt, occ, occ});
  const auto inner = [](const dense::Tensor& x, const dense::Tensor& y) {
    return std::inner_product(x.values.begin(), x.values.end(), y.values.begin(), 0.0);
  };
  test::everywhere([&](hta::Context& ctx) {
    const Tensor<4> A = dense::upload<4>(ctx, a);
    Tensor<4> B = dense::upload<4>(ctx, b);
    EXPECT(hta::dot(A, A).get() == inner(a, a));
    EXPECT(hta::dot(A, B).get() == inner(a, b));
    EXPECT(std::abs(hta::norm2(A).get() / std::sqrt(inner(a, a)) - 1) < 1e-14);

    Tensor<4> C = A;
    C = C + 2.0 * A - A / 2.0;
    EXPECT(hta::dot(C, B).get() == 2.5 * inner(a, b));
    for (const double scale : {1e200, 1e-200}) {
      C = scale * A;
      EXPECT(std::abs(hta::norm2(C).get() / scale / std::sqrt(inner(a, a)) - 1) < 1e-13);
    }
    hta::generate(
        C, [](Index<4>, double) { return std::nan(""); }, A);
    EXPECT(std::isnan(hta::norm2(C).get()));

    hta::HTA<double, 4> array(ctx, hta::Tiling<4>::by_size(A.shape(), {5, 3, 4, 6}));
    array = hta::to_array(A);
    hta::generate(
        B, [](Index<4>, double x, double y, double z) { return x + y - z; }, B, A, array);
    EXPECT(hta::gather(B) == b.values);
  });
}

TEST_CASE("generate gives any function the declared symmetry", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    Tensor<2> A(ctx, {Space{{2}, {1}}, Space{{2}, {1}}}, {.antisymmetric = {{0, 1}}});
    hta::generate(A, [](Index<2> i) { return 1.0 + static_cast<double>(3 * i[0] + i[1]); });
    EXPECT(hta::gather(A) == std::vector<double>{0, 2, 3, -2, 0, 6, -3, -6, 0});
  });
}

TEST_CASE("complex tensors, in single precision", "[distributed]") {
  using Complex = std::complex<float>;
  test::everywhere([](hta::Context& ctx) {
    const Space space{{7}, {6}};
    hta::Tensor<Complex, 2> A(ctx, {space, space});
    hta::generate(A, [](Index<2> i) { return Complex(1, static_cast<float>(i[0])); });
    auto B = hta::like(A);
    B("ij") = Complex(0, 1) * A("ik") * A("jk");
    // B[i, j] = 13 I (1 + I i) (1 + I j)
    EXPECT(hta::gather(B)[2 * 13 + 3] == Complex(-65, -65));
    EXPECT(hta::dot(A, A).get() == Complex(13 * (13 + 650), 0));
  });
}

TEST_CASE("spatial integrals expand to spin orbitals", "[distributed]") {
  const std::vector<Space> spaces{occ, virt};
  const std::vector<int> irreps{0, 0, 1, 0, 0, 0, 1};
  const auto chemists = [&](index_t p, index_t q, index_t r, index_t s) {
    return (irreps[p] ^ irreps[q] ^ irreps[r] ^ irreps[s]) == 0 ? integral(p, q, r, s) : 0.0;
  };
  const auto expanded = [&](const std::array<int, 4>& kinds) {
    dense::Tensor v({spaces[kinds[0]], spaces[kinds[1]], spaces[kinds[2]], spaces[kinds[3]]});
    dense::for_each_index(v.shape, [&](const dense::Indices& x) {
      const auto orbital = [&](int d) { return 3 * kinds[d] + x[d] % (v.shape[d] / 2); };
      const auto part = [&](int r, int s) {
        const bool spins = v.orbitals[0][x[0]].spin == v.orbitals[r][x[r]].spin &&
                           v.orbitals[1][x[1]].spin == v.orbitals[s][x[s]].spin;
        return spins ? chemists(orbital(0), orbital(r), orbital(1), orbital(s)) : 0.0;
      };
      v.values[v.position(x)] = part(2, 3) - part(3, 2);
    });
    return v;
  };
  const dense::Tensor t = random_tensor(5, {virt, virt, occ, occ}, closed_pairs);
  const dense::Tensor vvvv = expanded({1, 1, 1, 1});
  const dense::Tensor ovvo = expanded({0, 1, 1, 0});
  dense::Tensor ladder({virt, virt, occ, occ});
  dense::einsum(ladder, "abij", 0.5, {{&vvvv, "abcd"}, {&t, "cdij"}});

  test::everywhere([&](hta::Context& ctx) {
    hta::Integrals<double> integrals(ctx, spaces);
    Tensor<4> V = integrals.antisymmetrized({1, 1, 1, 1});
    const Tensor<4> T = dense::upload<4>(ctx, t);
    Tensor<4> R = hta::like(T);
    R("abij") = 0.5 * V("abcd") * T("cdij");
    EXPECT(hta::norm2(R).get() == 0);
    integrals.fill([&](const auto& set) {
      dense::for_each_index({7, 7, 7, 7}, [&](const dense::Indices& x) {
        if (x[0] < x[1] || x[2] > x[3] || x[0] * 7 + x[1] < x[3] * 7 + x[2]) return;
        set({x[0], x[1], x[2], x[3]}, integral(x[0], x[1], x[2], x[3]));
      });
    });
    R("abij") = 0.5 * V("abcd") * T("cdij");
    EXPECT(hta::gather(R) == ladder.values);
    EXPECT(hta::gather(integrals.antisymmetrized({0, 1, 1, 0})) == ovvo.values);
    EXPECT(hta::gather(Tensor<4>(V)) == vvvv.values);
    // An integral of filled orbitals alone is no part of V.
    integrals.update([](const auto& set) { set({0, 0, 0, 0}, 5.0); });
    EXPECT(hta::gather(Tensor<4>(V)) == vvvv.values);
    EXPECT_ERROR("read-only", V("abcd") = V("cdab"));
    EXPECT_ERROR("no space 2", integrals.antisymmetrized({0, 1, 2, 0}));
  });
}

TEST_CASE("a ladder of spatial integrals, by its symmetric and antisymmetric parts",
          "[distributed]") {
  const Space o{{2}, {1}};
  const Space v{{3}, {1}, {2}};
  dense::Tensor g({v, o, v, v});
  dense::for_each_index(g.shape, [&](const dense::Indices& x) {
    g.values[g.position(x)] = integral(3 + x[0], 3 + x[2], x[1], 3 + x[3]);
  });
  const dense::Tensor t = random_tensor(6, {o, o, v, v}, {.pair_symmetric = true});
  dense::Tensor z({v, o, o, o});
  dense::einsum(z, "amij", 1, {{&g, "amef"}, {&t, "ijef"}});

  test::everywhere([&](hta::Context& ctx) {
    hta::Integrals<double> integrals(ctx, {o, v});
    integrals.fill([&](const auto& set) {
      dense::for_each_index({9, 9, 9, 9}, [&](const dense::Indices& x) {
        set({x[0], x[1], x[2], x[3]}, integral(x[0], x[1], x[2], x[3]));
      });
    });
    EXPECT(hta::gather(integrals.coulomb({1, 0, 1, 1})) == g.values);
    const Tensor<4> T = dense::upload<4>(ctx, t);
    Tensor<4> plus(ctx, {o, o, v, v}, {.symmetric = {{0, 1}, {2, 3}}});
    Tensor<4> minus(ctx, {o, o, v, v}, {.antisymmetric = {{0, 1}, {2, 3}}});
    plus("ijab") = 0.25 * hta::symmetrize("ab", T("ijab"));
    minus("ijab") = 0.25 * hta::antisymmetrize("ab", T("ijab"));
    Tensor<4> Z(ctx, {v, o, o, o});
    Z("amij") = integrals.symmetrized({1, 0, 1, 1})("amef") * plus("ijef") +
                integrals.antisymmetrized({1, 0, 1, 1})("amef") * minus("ijef");
    EXPECT(hta::gather(Z) == z.values);
  });
}

TEST_CASE("unrestricted integrals have orbitals for each spin", "[distributed]") {
  const Space doublet{{2, 1, 0}, {1, 1, 0}, {2, -1, 0}};
  dense::Tensor v({doublet, doublet, doublet, doublet});
  const auto chemists = [](index_t p, index_t q, index_t r, index_t s) {
    return p / 3 == q / 3 && r / 3 == s / 3 ? integral(p, q, r, s) : 0.0;
  };
  dense::for_each_index(v.shape, [&](const dense::Indices& x) {
    v.values[v.position(x)] = chemists(x[0], x[2], x[1], x[3]) - chemists(x[0], x[3], x[1], x[2]);
  });
  test::everywhere([&](hta::Context& ctx) {
    hta::Integrals<double> integrals(ctx, {doublet}, {.unrestricted = true});
    integrals.fill([&](const auto& set) {
      dense::for_each_index(v.shape, [&](const dense::Indices& x) {
        set({x[0], x[1], x[2], x[3]}, integral(x[0], x[1], x[2], x[3]));
      });
    });
    EXPECT(hta::gather(integrals.antisymmetrized({0, 0, 0, 0})) == v.values);
  });
}

TEST_CASE("the bits depend on neither the ranks nor the memory", "[distributed]") {
  const auto iterate = [](hta::Context& ctx, index_t reuse_bytes) {
    hta::set_tensor_limits(ctx, {.reuse_bytes = reuse_bytes});
    hta::detail::tensor_context(runtime_of(ctx)).job_size = {.side = 6, .depth = 6};
    Tensor<4> T(ctx, {virt, virt, occ, occ}, closed_pairs);
    hta::generate(T, [](Index<4> i) {
      return std::sin(static_cast<double>(i[0] + 3 * i[1] * i[2] + 7 * i[3]));
    });
    for (int step = 0; step < 2; ++step) {
      T("abij") += 0.1 * T("abkl") * T("cdkl") * T("cdij");
    }
    std::vector<double> values = hta::gather(T);
    values.push_back(hta::norm2(T).get());
    return values;
  };
  test::same_bits_everywhere([&](hta::Context& ctx) {
    std::vector<double> values = iterate(ctx, 1 << 20);
    EXPECT(values == iterate(ctx, 0));
    return values;
  });
}
