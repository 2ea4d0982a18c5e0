#include "base/buffer.h"
#include "symbol/demangle.h"

#include <setjmp.h>

#include <cmocka.h>

static void expect(const char *symbol, const char *name)
{
    struct arena arena = {0};
    assert_string_equal(demangle(symbol, &arena), name);
    arena_free(&arena);
}

static void removes_only_the_parameter_list(void **state)
{
    (void)state;
    expect("_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()");
    expect("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
    expect("_Z3maxIiET_S0_S0_", "max<int>");
    expect("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()");
    expect("_ZN1AltERKS_", "A::operator<");
    expect("_ZNK1AcvT_IiEEv", "A::operator int<int>");
    expect("_ZThn16_N1A1fEi", "non-virtual thunk to A::f");
    expect("_ZTv0_n24_N1AD1Ev", "virtual thunk to A::~A");
}

static void drops_the_hashes_of_rust(void **state)
{
    (void)state;
    expect("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    expect("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write");
    expect("_ZN29_$LT$a..B$u20$as$u20$c..D$GT$1f17h0123456789abcdefE", "<a::B as c::D>::f");
    expect("_RNvCs1234_5crate4work", "crate::work");
    expect("_RINvCs1234_5crate4workAhj4_EB2_", "crate::work::<[u8; 4]>");
}

static void puts_clones_under_their_function(void **state)
{
    (void)state;
    expect("parse.constprop.0.isra.0.cold", "parse");
    expect("parse.part.12", "parse");
    expect("parse.llvm.123456", "parse");
    expect("nested.1", "nested");
    expect("memcpy@@GLIBC_2.14", "memcpy");
    expect("_Z4worki.lto_priv.0.cold", "work");
    expect("_Z4worki.llvm.147.warm", "work");
    expect("cache.Cache.warm", "cache.Cache.warm");
    expect("sort.asc__struct_4643.inner__anon_48", "sort.asc.inner");
    expect("make__anon_1", "make__anon_1");
    expect("_Z4worki._omp_fn.0", "work._omp_fn.0");
    expect("main.main.func1.2", "main.main.func1.2");
    expect("_Znonsense", "_Znonsense");
}

static void repeat(byte_buffer *text, const char *piece, size_t count)
{
    while (count--)
        buffer_text(text, piece);
}

static const char *finished(byte_buffer *text)
{
    VECTOR_PUSH(text, 0);
    return (const char *)text->items;
}

static void handles_very_long_and_deep_names(void **state)
{
    (void)state;
    byte_buffer symbol = {0}, name = {0};
    buffer_text(&symbol, "_Z1fI");
    repeat(&symbol, "i", 100000);
    buffer_text(&symbol, "Evv");
    buffer_text(&name, "f<int");
    repeat(&name, ", int", 500);
    buffer_text(&name, ">");
    struct arena arena = {0};
    assert_true(strlen(demangle(finished(&symbol), &arena)) > 100000);

    symbol.count = 0;
    buffer_text(&symbol, "_Z1fI");
    repeat(&symbol, "P", 100000);
    buffer_text(&symbol, "iEvv");
    assert_true(strlen(demangle(finished(&symbol), &arena)) > 100000);

    symbol.count = 0;
    buffer_text(&symbol, "_Z1fI");
    repeat(&symbol, "i", 501);
    buffer_text(&symbol, "Ev");
    repeat(&symbol, "i", 2000);
    expect(finished(&symbol), finished(&name));
    arena_free(&arena);
    buffer_free(&symbol);
    buffer_free(&name);
}

// Each level is a template of two copies of the level before.
static void expect_explosion_to_stay_mangled(const char *start, const char *end)
{
    byte_buffer symbol = {0};
    buffer_text(&symbol, start);
    repeat(&symbol, "S0_I", 33);
    buffer_text(&symbol, "S0_IiiE");
    for (const char *level = "123456789ABCDEFGHIJKLMNOPQRSTUVWX"; *level; level++)
        buffer_append(&symbol, (char[]){'S', *level, '_', 'E'}, 4);
    buffer_text(&symbol, end);
    const char *text = finished(&symbol);
    expect(text, text);
    buffer_free(&symbol);
}

static void gives_up_on_names_that_explode(void **state)
{
    (void)state;
    expect_explosion_to_stay_mangled("_Z1fI1A", "Evv");
    expect_explosion_to_stay_mangled("_Z1fIDp1AI", "EEvv");
    expect("_RNvC1a1bINvC1a1bFGzzzzzzzzz_EuE", "_RNvC1a1bINvC1a1bFGzzzzzzzzz_EuE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(removes_only_the_parameter_list),
        cmocka_unit_test(drops_the_hashes_of_rust),
        cmocka_unit_test(puts_clones_under_their_function),
        cmocka_unit_test(handles_very_long_and_deep_names),
        cmocka_unit_test(gives_up_on_names_that_explode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
