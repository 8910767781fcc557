#include "tests/unit/sketch.h"

#include <math.h>

static void equal_rows_share_an_id_as_tables_grow(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sketch_new(ATTRIBUTION_MEASURED);
    frame_id frame = sketch_frame(profile, "f");

    for (int pass = 0; pass < 2; pass++)
        for (stack_id parent = 0; parent < 100000; parent++)
            assert_int_equal(profile_add_stack(profile, parent, frame), parent + 1);
    assert_int_equal(profile_add_context(profile, (struct context){.rank = -1}), NO_CONTEXT);
    assert_int_not_equal(sketch_procedure(profile, "f@a.c"), sketch_procedure(profile, "f@b.c"));
}

static void amounts_add_up(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sketch_new(ATTRIBUTION_RECORDED);
    struct arc_cost cost = {.site = sketch_frame(profile, "a"),
                            .callee = sketch_procedure(profile, "b"),
                            .self = 1,
                            .descendants = 2};

    sketch_time(profile, "a", 1);
    sketch_time(profile, "a", 2);
    profile_add_arc_cost(profile, cost);
    cost.self = NAN;
    profile_add_arc_cost(profile, cost);
    assert_int_equal(profile->samples->len, 1);
    assert_true(profile_sample(profile, 0)->value == 3);
    assert_true(isnan(profile_arc_cost(profile, 0)->self));
    assert_true(profile_arc_cost(profile, 0)->descendants == 5);
}

static void a_sample_without_a_stack_keeps_its_cost(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) profile = sketch_new(ATTRIBUTION_MEASURED);

    sketch_time(profile, "", 7);
    g_autoptr(Callgraph) graph = callgraph_build(profile, SKETCH_TIME);
    assert_costs(sketch_entry(graph, UNKNOWN_PROCEDURE_NAME), 7, 0);
}

static void the_check_finds_overflowed_counts_and_infinite_amounts(void **state G_GNUC_UNUSED)
{
    g_autoptr(Profile) counts = sketch_new(ATTRIBUTION_MEASURED);
    g_autoptr(Profile) amounts = sketch_new(ATTRIBUTION_MEASURED);

    sketch_calls(counts, "a", "b", INT64_MAX);
    assert_true(profile_check(counts, NULL));
    sketch_calls(counts, "a", "b", UINT64_MAX);
    assert_false(profile_check(counts, NULL));
    sketch_time(amounts, "a", INFINITY);
    assert_false(profile_check(amounts, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_rows_share_an_id_as_tables_grow),
        cmocka_unit_test(amounts_add_up),
        cmocka_unit_test(a_sample_without_a_stack_keeps_its_cost),
        cmocka_unit_test(the_check_finds_overflowed_counts_and_infinite_amounts),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
