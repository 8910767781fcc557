/* Makes plans, for whichever instruction set mprof was built for. */
#pragma once

#include "collector/plan.h"
#include "profiler/symbols/binary.h"

struct hook_request {
    uint64_t elf_addr; /* a procedure's entry */
    uint32_t role;
};

struct plan_request {
    bool count_calls; /* without it only the hooked procedures are decoded, which must take under 2 ms */
    bool is_program;
    const struct hook_request *hooks; /* one that cannot be placed safely is left out of the plan */
    size_t hook_count;
};

/* Always gives a plan, at worst one that changes nothing and says why. Free it with g_free. */
struct plan *planner_plan(struct binary *binary, const struct plan_request *request);
