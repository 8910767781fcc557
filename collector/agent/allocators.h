/* The hooked allocators, and finding what a call of one is charged to. */
#pragma once

#include "collector/agent/process.h"
#include "collector/agent/walk_memo.h"
#include "collector/hook_roles.h"
#include "collector/x86_64/agent/allocator_entry.h"

struct allocator {
    union hook_role role;
    const struct module *module; /* NULL in a free slot */
    uint64_t addr;
};

extern struct allocator allocators[ALLOCATOR_SLOTS];

/* Returns where calls of the allocator are to go. */
uint64_t allocators_bind(const struct plan_hook *hook, uint64_t original_addr, const struct module *module);
void allocators_release(const struct module *module);

static inline bool allocator_succeeded(union hook_role role, uint64_t result)
{
    return role.at_entry_only || (role.stores_result ? (int)result == 0 : result != 0);
}

static inline uint64_t allocator_bytes(union hook_role role, const struct allocator_call *call)
{
    uint64_t bytes = allocator_argument(call, role.size_argument);

    return role.count_argument ? bytes * allocator_argument(call, role.count_argument) : bytes;
}

/* So realloc's null result means that it has freed the block, and not that it has failed. */
static inline bool allocator_asks_for_nothing(union hook_role role, const struct allocator_call *call)
{
    return !allocator_argument(call, role.size_argument) ||
           (role.count_argument && !allocator_argument(call, role.count_argument));
}

static inline uint64_t words_of(uint64_t bytes)
{
    /* No request that succeeds is large enough to overflow. */
    return (bytes + 7) / 8;
}

static inline void tally_add(struct tally *tally, uint64_t words)
{
    machine_add(&tally->count, 1);
    machine_add(&tally->amount, words);
}

static inline bool thread_is_ready(const struct agent_thread *thread)
{
    return __builtin_expect(
        !thread->is_busy && thread->pointer == machine_thread_pointer() && *process.is_current, 1);
}

struct agent_thread *allocators_check_thread(const struct allocator_call *call);

/* Marks the calling thread busy and returns it. NULL in a handler that interrupted a busy thread. */
static inline struct agent_thread *allocators_enter(const struct allocator_call *call)
{
    struct agent_thread *thread =
        thread_is_ready(machine_thread()) ? machine_thread() : allocators_check_thread(call);

    if (thread)
        thread->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

static inline void allocators_leave(struct agent_thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->is_busy = false;
}

/* A stack is charged to a tally or, while its blocks are followed, to a live site. */
enum account_kind { ACCOUNT_TALLY, ACCOUNT_SITE };

void *allocators_walk(struct agent_thread *thread, const struct allocator_call *call, enum account_kind kind,
                      struct memo_search search);

static inline struct memo_search allocators_search(const struct allocator_call *call, enum account_kind kind)
{
    return walk_memo_start(allocator_return_slot(call), kind * ALLOCATOR_SLOTS + call->slot);
}

/* NULL for what another allocator allocates on its own caller's behalf. */
static inline void *allocators_account(struct agent_thread *thread, const struct allocator_call *call,
                                       enum account_kind kind)
{
    struct memo_search search = allocators_search(call, kind);
    const struct memo *memo = walk_memo_find(thread->memo, &search);

    return memo ? memo->result : allocators_walk(thread, call, kind, search);
}

/* Called by the entry code: after an allocator has returned `result`, or in place of a followed one. */
void allocators_note(const struct allocator_call *call, uint64_t result);
uint64_t allocators_note_malloc(const struct allocator_call *call, uint64_t result);
void heap_call(const struct allocator_call *call, uint64_t *result);
