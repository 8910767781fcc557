#include "profiler/formats/mercury/names.h"

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

static void check(const char *symbol, const char *expected)
{
    g_autofree char *name = mercury_demangle(symbol);

    assert_string_equal(name ? name : "(not Mercury's)", expected);
}

/* The compiler's spelling of a low-level name that is no C identifier. */
static void check_escaped(const char *body, const char *expected)
{
    g_autoptr(GString) symbol = g_string_new("mercury__f");

    for (; *body; body = g_utf8_next_char(body))
        g_string_append_printf(symbol, "_%u", g_utf8_get_char(body));
    check(g_string_append(symbol, "_2_0")->str, expected);
}

static void low_level_procedures(void **state G_GNUC_UNUSED)
{
    check("mercury__maze__solve_3_1", "<predicate `maze.solve/3' mode 1>");
    check("_entry_mercury__fn__maze__grid__cell_2_0", "<function `maze.grid.cell/2' mode 0>");
    check("__entry_mercury__walk_4_0_i12", "<predicate `walk/4' mode 0 label 12>");
    check("mercury____Unify___maze__cell_1_2", "<unification predicate for type `maze.cell/1' mode 2>");
    check("mercury____Compare___maze__cell_1_0", "<compare/3 predicate for type `maze.cell/1'>");
    check("mercury____Index___maze__cell_0_0", "<index/2 predicate for type `maze.cell/0'>");
}

static void high_level_procedures(void **state G_GNUC_UNUSED)
{
    check("maze__solve_3_p_1", "<predicate `maze.solve/3' mode 1>");
    check("mercury__int__f_plus_2_f_0_7", "<function `int.+/2' mode 0 label 7>");
    check("maze__grid____Unify____cell_0_0", "<unification predicate for type `maze.grid.cell/0' mode 0>");
    check("mercury__bag____Compare____bag_1_0", "<compare/3 predicate for type `bag.bag/1'>");
    check("maze__IntroducedFrom__func__solve__40__2_2_f_0", "<func goal (#2) from `maze.solve' line 40>");
}

static void specialized_and_introduced(void **state G_GNUC_UNUSED)
{
    check("mercury__maze__fold__ho12__ua10002_4_3",
          "<predicate `maze.fold/4' mode 2 (specialized [#12]) (minus unused args [#3])>");
    check("mercury__maze__fold__uab0_4_1", "<predicate `maze.fold/4' mode 0 (minus extra unused args [#1])>");
    check("mercury__maze__AccFrom__pred__sum__7__0_3_0", "<accumulator procedure from `maze.sum' line 7>");
    check("mercury__maze__DeforestationIn__pred__go__9__1_3_0",
          "<deforestation procedure (#1) from `maze.go' line 9>");
    check("mercury__maze__UnusedArgs__pred__go__1_3_0",
          "<predicate `maze.UnusedArgs__pred__go__1/3' mode 0>");
    check_escaped("set__TypeSpecOf__pred__add__[T = pair([a], b)]_0_1",
                  "<predicate `set.add/2' mode 0 (type specialized [T = pair([a], b)])>");
}

static void escapes(void **state G_GNUC_UNUSED)
{
    check("mercury__f_less_or_equal_2_0", "<predicate `=</2' mode 0>");
    check("mercury__f__stop_1_0", "<predicate `f_stop/1' mode 0>");
    check_escaped("maze__größe", "<predicate `maze.größe/2' mode 0>");
}

static void data(void **state G_GNUC_UNUSED)
{
    check("mercury_data_maze__grid__type_ctor_info_a__b_2", "<type_ctor_info for type `maze.grid.a__b/2'>");
    check("a__b__a__b__type_ctor_layout_f_tuple_0", "<type_ctor_layout for type `a.b.{}/0'>");
    check("mercury_data_maze__grid__common_4", "<shared constant number 4 for module maze.grid>");
    check("mercury_common_9", "<shared constant number 9>");
    check("mercury_data___base_typeclass_info_maze__walk__arity2__int__arity0__list__list__arity1__",
          "<instance declaration for maze.walk(int/0, list.list/1)>");
}

static void other_names_are_left_alone(void **state G_GNUC_UNUSED)
{
    static const char *const others[] = {"",
                                         "main",
                                         "stage_1_2",
                                         "mercury__1_0",
                                         "mercury____Index___maze__cell_0_1",
                                         "mercury__f_55296_1_0",
                                         "mercury__go_99999999999999999999_0",
                                         "a__b__type_ctor_info_t_0",
                                         "base_typeclass_info_c__arity2__int__arity0__"};

    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        check(others[i], "(not Mercury's)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(low_level_procedures),
        cmocka_unit_test(high_level_procedures),
        cmocka_unit_test(specialized_and_introduced),
        cmocka_unit_test(escapes),
        cmocka_unit_test(data),
        cmocka_unit_test(other_names_are_left_alone),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
