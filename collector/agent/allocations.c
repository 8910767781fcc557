#include "collector/agent/allocations.h"

#include "collector/agent/process.h"
#include "collector/agent/stack_store.h"
#include "collector/agent/walk_memo.h"

uint64_t allocator_originals[ALLOCATOR_SLOTS];

static struct allocator {
    union hook_role role;
    const struct module *module; /* NULL in a free slot */
    uint64_t addr;
} allocators[ALLOCATOR_SLOTS];

uint64_t allocations_bind(const struct plan_hook *hook, uint64_t original_addr, const struct module *module)
{
    union hook_role role = {hook->role};
    size_t first = role.at_entry_only ? AT_ENTRY_SLOTS : role.has_stack_arguments ? WIDE_SLOTS : PLAIN_SLOTS;

    for (size_t slot = first; slot < first + SLOTS_OF_A_KIND; slot++)
        if (!allocators[slot].module) {
            allocators[slot] = (struct allocator){role, module, module->bias + hook->elf_addr};
            allocator_originals[slot] = original_addr;
            return (uint64_t)allocator_thunks + slot * ALLOCATOR_THUNK_BYTES;
        }
    process.record->allocators_missed = true;
    return original_addr;
}

void allocations_release(const struct module *module)
{
    for (size_t slot = 0; slot < ALLOCATOR_SLOTS; slot++)
        if (allocators[slot].module == module)
            allocators[slot].module = NULL;
}

/* NULL for an allocation that another allocator made on its own caller's behalf. */
__attribute__((noinline)) static struct tally *
walk_and_remember(struct agent_thread *thread, const struct allocator_call *call, struct memo_miss miss)
{
    struct unwind_state state = allocator_call_state(call);
    struct walk_log log = walk_memo_prepare(&thread->memo, allocator_return_slot(call), &miss);
    const struct allocator *allocator = &allocators[call->slot];
    /* With the allocator on top, the launcher can restore a caller that left by a tail call. */
    struct walk_frame top = {allocator->addr, allocator->addr, allocator->module->tag};

    walk_log_add(&log, &call->slot);

    struct walk walk = walker_walk(thread, &top, &state, &log);
    struct tally *tally =
        walk.is_inside_allocator ? NULL : stack_store_tally(thread, &walk, TALLY_ALLOCATION);

    if (walk.count)
        walk_memo_keep(thread->memo, &miss, &log, tally);
    return tally;
}

static inline void charge(struct tally *tally, uint64_t words)
{
    machine_add(&tally->count, 1);
    machine_add(&tally->amount, words);
}

static inline void charge_to_stack(struct agent_thread *thread, const struct allocator_call *call,
                                   uint64_t words)
{
    struct memo_miss miss;

    thread->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);

    const struct memo *memo = walk_memo_find(thread->memo, allocator_return_slot(call), &miss);
    struct tally *tally = memo ? memo->result : walk_and_remember(thread, call, miss);
    if (tally)
        charge(tally, words);
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_busy = false;
}

/* In a thread or process that we have not met, or in a handler that interrupted this very code. */
__attribute__((noinline)) static void charge_with_care(const struct allocator_call *call, uint64_t words)
{
    struct agent_thread *thread = threads_adopt();

    if (!thread)
        return;
    if (thread->is_busy && walker_is_above_agent(thread, allocator_call_state(call)))
        charge(&thread->record->unplaced[TALLY_ALLOCATION], words);
    else
        charge_to_stack(thread, call, words);
}

void allocations_note(const struct allocator_call *call, uint64_t result)
{
    union hook_role role = allocators[call->slot].role;

    if (!role.at_entry_only && (role.stores_result ? (int)result != 0 : result == 0))
        return;

    uint64_t bytes = allocator_argument(call, role.size_argument);
    if (role.count_argument)
        bytes *= allocator_argument(call, role.count_argument);

    uint64_t words = bytes / 8 + (bytes % 8 != 0);
    struct agent_thread *thread = machine_thread();
    if (thread->is_busy || thread->pointer != machine_thread_pointer() || !*process.is_current)
        charge_with_care(call, words);
    else
        charge_to_stack(thread, call, words);
}
