#pragma once

#include <type_traits>

#include "fixtures.hpp"

static_assert(!std::is_assignable_v<decltype(std::declval<const Tensor<1>&>()("i")),
                                    decltype(std::declval<Tensor<1>&>()("i"))>);

TEST_CASE("wrong declarations are refused") {
  hta::Context ctx(hta::serial_executor());
  EXPECT_ERROR("spin 2", Space{{.size = 1, .spin = 2}});
  EXPECT_ERROR("size -1", Space{{.size = -1}});
  EXPECT_ERROR("axis 2 of", Tensor<2>(ctx, {occ, occ}, {.antisymmetric = {{0, 2}}}));
  EXPECT_ERROR("axis 0 twice", Tensor<2>(ctx, {occ, occ}, {.antisymmetric = {{0, 0}}}));
  EXPECT_ERROR("spaces differ", Tensor<2>(ctx, {occ, virt}, {.antisymmetric = {{0, 1}}}));
  EXPECT_ERROR("different halves", Tensor<2>(ctx, {occ, occ}, {.antisymmetric = {{0, 1}}}));
  EXPECT_ERROR(".symmetric names axis 1 twice",
               Tensor<3>(ctx, {virt, virt, virt}, {.antisymmetric = {{1}}, .symmetric = {{1, 2}}}));
  EXPECT_ERROR("even number", Tensor<3>(ctx, {occ, occ, occ}, {.pair_symmetric = true}));
  EXPECT_ERROR("2 and 3 cannot be pair-symmetric",
               Tensor<4>(ctx, {occ, occ, virt, occ}, {.pair_symmetric = true}));
  EXPECT_ERROR("cannot be combined", Tensor<4>(ctx, {occ, occ, occ, occ},
                                               {.symmetric = {{0, 1}}, .pair_symmetric = true}));
  EXPECT_ERROR("without spin", hta::Integrals<double>(ctx, {occ}).coulomb({0, 0, 0, 0}));
  EXPECT_ERROR("a spin of +1 or -1", hta::Integrals<double>(ctx, {occ, Space{{2}}}));
  const Space doublet{{2, 1, 0}, {1, -1, 0}};
  EXPECT_ERROR("axis 1 lacks", Tensor<2>(ctx, {occ, doublet}, {.closed_shell = true}));
  EXPECT_ERROR("space 1 of Integrals", hta::Integrals<double>(ctx, {occ, doublet}));
  const Space many = even_space(1000, 1);
  EXPECT_ERROR("2^26 blocks", Tensor<3>(ctx, {many, many, many}));
  EXPECT_ERROR("2^31 elements", Tensor<2>(ctx, {Space{{50000}}, Space{{50000}}}));
  test::check_expectations();
}

TEST_CASE("a wrong statement names the index and changes nothing", "[distributed]") {
  const dense::Tensor r = random_tensor(1, {virt, virt, occ, occ}, closed_pairs);
  test::everywhere([&](hta::Context& ctx) {
    Tensor<4> R = dense::upload<4>(ctx, r);
    const Tensor<4> T = R;
    const Tensor<2> f(ctx, {virt, virt}, {.closed_shell = true});
    const Tensor<2> open(ctx, {virt, virt});
    Tensor<4> W(ctx, {virt, virt, occ, occ});
    const Tensor<2> g(ctx, {occ, occ});

    EXPECT_ERROR("3 labels for a tensor with 4", R("abi"));
    EXPECT_ERROR("ASCII letters", R("ab,j"));
    EXPECT_ERROR("index 'a' is repeated", R("aaij") = T("aaij"));
    EXPECT_ERROR("index 'j' of the left side is missing", R("abij") = T("abij") + T("abik"));
    EXPECT_ERROR("index 'i' of the term (\"ibaj\") has two spaces", R("abij") = T("ibaj"));
    EXPECT_ERROR("antisymmetric in 'a' and 'b'", R("abij") = T("aeij") * f("be"));
    EXPECT_ERROR("antisymmetric in 'a' and 'b'",
                 R("abij") = T("aeij") * f("be") - 2.0 * T("beij") * f("ae"));
    Tensor<4> pairs(ctx, {virt, virt, occ, occ}, {.pair_symmetric = true});
    Tensor<4> even(ctx, {virt, virt, occ, occ}, {.symmetric = {{0, 1}}});
    EXPECT_ERROR("symmetric in 'ai' and 'bj'", pairs("abij") = pairs("aeij") * f("be"));
    EXPECT_ERROR("is symmetric in 'a' and 'b'", even("abij") = T("abij"));
    EXPECT_ERROR("two groups", hta::symmetrize("ai", "b", T("abij")));
    EXPECT_ERROR("closed-shell in index 'a'",
                 R("abij") = hta::antisymmetrize("ab", T("aeij") * open("be")));
    EXPECT_ERROR("forbids: 'a' has spin", W("abij") = f("ab") * g("ij"));
    EXPECT_ERROR("without index 'c'", hta::antisymmetrize("ac", T("abij")));
    EXPECT_ERROR("different labels", hta::antisymmetrize("aa", T("abij")));
    EXPECT_ERROR("without labels", R = T("abij"));
    EXPECT_ERROR("two spaces", hta::dot(f, g));
    EXPECT(hta::gather(R) == r.values);
  });
}

TEST_CASE("antisymmetry that follows from equal factors is recognised") {
  const dense::Tensor t = random_tensor(1, {virt, occ}, {.closed_shell = true});
  const dense::Tensor v = random_tensor(2, {virt, virt, virt, virt}, closed_pairs);
  dense::Tensor r({virt, virt, occ, occ});
  dense::einsum(r, "abij", 1, {{&v, "abef"}, {&t, "ei"}, {&t, "fj"}});
  dense::einsum(r, "abij", 1, {{&t, "ai"}, {&t, "bj"}});
  dense::einsum(r, "abij", -1, {{&t, "bi"}, {&t, "aj"}});

  hta::Context ctx(hta::serial_executor());
  const Tensor<2> T = dense::upload<2>(ctx, t);
  const Tensor<2> U = T;
  const Tensor<4> V = dense::upload<4>(ctx, v);
  Tensor<4> R(ctx, {virt, virt, occ, occ}, closed_pairs);
  R("abij") = T("ei") * T("fj") * V("abef") + T("ai") * T("bj") - T("aj") * T("bi");
  CHECK(hta::gather(R) == r.values);
  EXPECT_ERROR("'i' and 'j'", R("abij") = T("ei") * U("fj") * V("abef"));
  test::check_expectations();
}

TEST_CASE("a failure follows the values until a statement replaces them", "[distributed]") {
  test::everywhere([](hta::Context& ctx) {
    const Space space = even_space(3, 2);
    Tensor<2> A(ctx, {space, space});
    Tensor<2> B = hta::like(A);
    hta::generate(A,
                  [](Index<2> i) { return i[0] == 5 ? throw std::runtime_error("row 5") : 1.0; });
    B("ij") = A("ik") * A("jk");
    EXPECT_TASK_ERROR("row 5", hta::norm2(B).get());
    EXPECT_TASK_ERROR("row 5", ctx.wait());
    hta::generate(A, [](Index<2>) { return 1.0; });
    B("ij") = A("ik") * A("jk");
    EXPECT(hta::norm2(B).get() > 35.9);
  });
}
