/* Reading ELF files, with this test's own executable as the specimen. */
#include "profiler/cache.h"
#include "profiler/symbols/binary.h"
#include "profiler/symbols/demangle.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static void assert_demangles(const char *symbol, const char *expected)
{
    g_autofree char *name = demangle(symbol);
    assert_string_equal(name, expected);
}

static void demangles(G_GNUC_UNUSED void **state)
{
    assert_demangles("_ZN1a5parseEi", "a::parse(int)");
    assert_demangles("_Znwm@plt", "operator new(unsigned long)@plt");
    assert_demangles("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_demangles("_RNvCs1234_7mycrate3foo", "mycrate::foo");
    assert_demangles("_Zzz", "_Zzz");
    assert_demangles("i", "i");
}

static void lists_disjoint_ranges_and_named_stubs(G_GNUC_UNUSED void **state)
{
    g_autoptr(Binary) binary = binary_open("/proc/self/exe", NULL);
    g_autoptr(Profile) profile = profile_new();
    size_t count;
    const struct code_range *ranges = binary_ranges(binary, &count);
    procedure_id stub = NO_PROCEDURE;
    for (size_t i = 1; i < count; i++) {
        assert_true(ranges[i - 1].elf_addr + ranges[i - 1].size <= ranges[i].elf_addr);
        if (ranges[i].is_plt && g_strcmp0(ranges[i].symbol, "elf_begin") == 0)
            stub = binary_procedure(binary, profile, ranges[i].elf_addr + 1);
    }
    assert_string_equal(profile_procedure(profile, stub)->name, "elf_begin@plt");
    assert_string_equal(binary_range_at(binary, binary_find_symbol(binary, __func__, false))->symbol,
                        __func__);
    assert_int_equal(binary_find_symbol(binary, __func__, true), 0);
}

static void survives_a_file_cut_while_open(G_GNUC_UNUSED void **state)
{
    g_autofree char *image = NULL;
    size_t size;
    assert_true(g_file_get_contents("/proc/self/exe", &image, &size, NULL));
    g_autoptr(Binary) whole = binary_open_memory(image, size, "whole", NULL);
    uint64_t main_addr = binary_find_symbol(whole, "main", false);
    assert_non_null(binary_bytes(whole, main_addr, 1));

    assert_true(g_file_set_contents("copy", image, size, NULL));
    g_autoptr(Binary) cut = binary_open("copy", NULL);
    g_autoptr(Profile) profile = profile_new();
    assert_int_equal(truncate("copy", 100), 0);
    assert_null(binary_bytes(cut, main_addr, 1));
    frame_id frame = binary_frame(cut, profile, main_addr);
    assert_true(g_str_has_prefix(profile_procedure(profile, profile_frame(profile, frame)->procedure)->name,
                                 "copy+0x"));
}

static void cache_returns_only_what_was_stored(G_GNUC_UNUSED void **state)
{
    cache_store("test", "key", "value", sizeof "value");
    g_autoptr(GBytes) hit = cache_load("test", "key");
    assert_string_equal(g_bytes_get_data(hit, NULL), "value");
    assert_null(cache_load("test", "other"));

    g_autoptr(GDir) listing = g_dir_open("cache/mprof", 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename("cache/mprof", name, NULL);
        assert_int_equal(truncate(path, sizeof "value"), 0);
    }
    assert_null(cache_load("test", "key"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(demangles),
        cmocka_unit_test(lists_disjoint_ranges_and_named_stubs),
        cmocka_unit_test(survives_a_file_cut_while_open),
        cmocka_unit_test(cache_returns_only_what_was_stored),
    };
    g_autofree char *folder = g_canonicalize_filename("cache", NULL);
    g_setenv("XDG_CACHE_HOME", folder, true);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
