# Statements that must not compile, and what the first error must say.
function(hta_add_misuse name statement diagnostic)
  configure_file(misuse.cpp.in ${name}.cpp @ONLY)
  hta_add_test(misuse.${name} project "${CMAKE_CURRENT_SOURCE_DIR}/check" "${diagnostic}"
    "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -DHTA_COMPILED "-I${PROJECT_SOURCE_DIR}/include"
    "-I$<JOIN:$<TARGET_PROPERTY:TBB::tbb,INTERFACE_INCLUDE_DIRECTORIES>, -I>"
    "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
endfunction()

hta_add_misuse(assign_rank "A = x" "hta: the two sides have different numbers of dimensions")
hta_add_misuse(operand_rank "A = A + x" "hta: the operands have different numbers of dimensions")
hta_add_misuse(subscripts "A(0) = 1.0" "hta: a selection takes one index or range for each")
hta_add_misuse(const_view "constant(0, 0) = 1.0" "hta: cannot write through a view of a const")
hta_add_misuse(const_operand "hta::inout(constant)" "hta: cannot write to a const array")
hta_add_misuse(complex_to_real "A = Z" "hta: the right side is complex and the array is not")
hta_add_misuse(max_of_two "A = hta::max(A, 0.0)" "hta: min and max take an axis")
hta_add_misuse(bare_operand "hta::hmap([](hta::Tile<double, 2>) {}, A)"
  "hta: say how the kernel uses each operand")
hta_add_misuse(complex_order "hta::max(Z)" "hta: complex numbers have no order")
hta_add_misuse(swap_views "std::swap(u, v)" "swap_values")
hta_add_misuse(kernel_writes_input "hta::hmap([](hta::Tile<double, 2>) {}, hta::in(A))"
  "hta: the kernel must be callable as const")
hta_add_misuse(mutable_function "hta::generate(A, [k = 0](hta::Index<2>) mutable { return ++k; })"
  "hta: generate's function must be callable as const")
hta_add_misuse(stencil_of_struct
  "struct Q { double a, b; }; hta::HTA<Q, 2> S(A.context(), {3, 3}); S = convolve(hta::box_stencil<2>(1.0), S)"
  "hta: a stencil needs numbers")
hta_add_misuse(tie_of_numbers "hta::tie(A, u) = A + 1.0" "hta: the right side of tie")
hta_add_misuse(vectorised_of_numbers "A = hta::map(hta::vectorised([](double a) { return a; }), A)"
  "hta: a vectorised function must be callable")
hta_add_misuse(element_type "hta::HTA<std::string, 1> S(A.context(), {3})"
  "hta: an array's elements are trivially copyable")
