#include "collector/agent/walker.h"

#include "collector/agent/modules.h"
#include "collector/agent/patch.h"
#include "collector/agent/stack_reader.h"
#include "collector/agent/stack_store.h"

enum { CACHED_RULES = 4096 };

/* What is known about one code address. */
struct place {
    uint64_t addr;
    const struct module *module; /* NULL in generated code */
    struct unwind_rule rule;
    uint32_t generation;
};

struct walker {
    struct fold fold;
    struct place places[CACHED_RULES];
};

static struct place look_up(uint64_t addr)
{
    struct place place = {.addr = addr, .generation = modules_generation, .module = modules_find(addr)};

    if (!place.module)
        return place;
    place.rule = unwind_find_rule(&place.module->unwind, addr);
    /* The loader's entry code has no rule, and makecontext's return address is a procedure's first byte. */
    if (place.rule.kind == UNWIND_RULE_NONE &&
        (place.module->kind == MODULE_LOADER ||
         unwind_find_rule(&place.module->unwind, addr + 1).procedure_addr == addr + 1))
        place.rule = (struct unwind_rule){.kind = UNWIND_RULE_OUTERMOST};
    return place;
}

static const struct place *look_up_cached(struct walker *walker, uint64_t addr)
{
    struct place *place = &walker->places[hash_pair(0, addr) % CACHED_RULES];

    if (place->addr != addr || place->generation != modules_generation) {
        struct place found = look_up(addr);

        /* The address goes in last, in case a handler jumps out of here. */
        found.addr = 0;
        place->addr = 0;
        atomic_signal_fence(memory_order_seq_cst);
        *place = found;
        atomic_signal_fence(memory_order_seq_cst);
        place->addr = addr;
    }
    return place;
}

static bool is_in_stubs(const struct place *place)
{
    return place->module && module_stubs_hold(place->module, place->addr);
}

/* Moves a state that is in the stubs to the same point in the program's own code. */
static bool leave_stubs(const struct module *module, struct unwind_state *state)
{
    uint64_t pc = state->value[UNWIND_PC];
    uint32_t stub_offset = (uint32_t)(pc - module->stub_addr), stack_bytes = 0;
    uint64_t elf_addr = patch_original_addr(module->plan, stub_offset);
    if (!elf_addr)
        elf_addr = patch_resume_addr(module->plan, stub_offset, &stack_bytes);
    state->value[UNWIND_PC] = module->bias + elf_addr;
    state->value[UNWIND_SP] += stack_bytes;
    state->interrupted = true;
    return elf_addr;
}

/* A frame pointer is believed only if it leads to code that follows a call. */
static enum unwind_result guess_step(struct unwind_state *state, struct stack_reader *reader)
{
    reader->is_guessing = true;
    if (unwind_guess_step(state, &(struct unwind_memory){stack_reader_read, reader}) != UNWIND_STEPPED)
        return UNWIND_NO_RULE;

    uint64_t pc = state->value[UNWIND_PC];
    bool is_plausible = sys_is_readable(pc - 8) && machine_follows_call((const uint8_t *)pc);
    return is_plausible ? UNWIND_STEPPED : UNWIND_NO_RULE;
}

static enum unwind_result step(const struct place *place, struct unwind_state *state,
                               struct stack_reader *reader)
{
    if (place->rule.kind == UNWIND_RULE_NONE)
        return guess_step(state, reader);
    return unwind_step(&place->module->unwind, &place->rule, state,
                       &(struct unwind_memory){stack_reader_read, reader});
}

static bool is_agents(const struct place *place)
{
    return place->module && place->module->kind == MODULE_AGENT;
}

static struct walk_frame frame_of(const struct place *place)
{
    return (struct walk_frame){place->addr,
                               place->rule.procedure_addr ? place->rule.procedure_addr : place->addr,
                               place->module ? place->module->tag : TAG_GENERATED};
}

struct walk walker_walk(struct agent_thread *thread, const struct walk_frame *top, struct unwind_state *state,
                        struct walk_log *log)
{
    if (!thread->walker)
        thread->walker = sys_map(sizeof *thread->walker);
    if (!thread->walker)
        return (struct walk){0};

    struct fold *fold = &thread->walker->fold;
    struct stack_reader reader = {.thread = thread, .log = log};
    struct walk walk = {.frames = fold->frames};
    enum unwind_result result = UNWIND_STEPPED;
    bool is_in_handler = false;
    uint64_t proven_page = 0;

    stack_reader_begin(&reader, state->value[UNWIND_SP]);
    fold_begin(fold, stack_store_is_crowded());
    if (top)
        fold_add(fold, *top);
    for (uint32_t depth = 0; result == UNWIND_STEPPED && depth < MAX_STACK_DEPTH; depth++) {
        const struct place *place = look_up_cached(thread->walker, unwind_lookup_addr(state));

        if (place->module)
            proven_page = reader.readable_page;
        if (is_in_stubs(place)) {
            if (!leave_stubs(place->module, state))
                break;
            continue;
        }

        /* The signal trampoline and a stack's made-up first return address are not procedures that ran. */
        bool is_shown =
            !is_agents(place) &&
            (depth == 0 || (!place->rule.signal_frame &&
                            (place->rule.procedure_addr || place->rule.kind != UNWIND_RULE_OUTERMOST)));

        is_in_handler |= place->rule.signal_frame;
        if (!is_in_handler && machine_allocator_at(place->addr) > walk.enclosing)
            walk.enclosing = machine_allocator_at(place->addr);
        if (is_shown && !fold_add(fold, frame_of(place)))
            break;
        result = step(place, state, &reader);
    }
    /* A walk that ran off the top of a coroutine's stack has read memory that may be unmapped next time. */
    if (log && reader.readable_page != proven_page)
        log->is_unusable = true;
    walk.count = fold->count;
    walk.is_cut = result != UNWIND_AT_ROOT;
    return walk;
}

bool walker_is_above_agent(struct agent_thread *thread, struct unwind_state state)
{
    struct stack_reader reader = {.thread = thread};
    enum unwind_result result = UNWIND_STEPPED;

    for (uint32_t depth = 0; result == UNWIND_STEPPED && depth < MAX_STACK_DEPTH; depth++) {
        struct place place = look_up(unwind_lookup_addr(&state));

        if (is_in_stubs(&place) && leave_stubs(place.module, &state))
            continue;
        if (is_in_stubs(&place) || (is_agents(&place) && state.interrupted))
            return true;
        result = step(&place, &state, &reader);
    }
    return result != UNWIND_AT_ROOT;
}
