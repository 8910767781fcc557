#include "collector/agent/allocators.h"

#include "collector/agent/live_sites.h"
#include "collector/agent/stack_store.h"

uint64_t allocator_originals[ALLOCATOR_SLOTS];
struct allocator allocators[ALLOCATOR_SLOTS];

static size_t first_slot_for(union hook_role role)
{
    if (role.is_libc_malloc)
        return MALLOC_SLOTS;
    if (role.is_followed)
        return FOLLOWED_SLOTS;
    return role.at_entry_only ? AT_ENTRY_SLOTS : role.has_stack_arguments ? WIDE_SLOTS : PLAIN_SLOTS;
}

uint64_t allocators_bind(const struct plan_hook *hook, uint64_t original_addr, const struct module *module)
{
    union hook_role role = {hook->role};

    for (size_t slot = first_slot_for(role), end = slot + SLOTS_OF_A_KIND; slot < end; slot++)
        if (!allocators[slot].module) {
            allocators[slot] = (struct allocator){role, module, module->bias + hook->elf_addr};
            allocator_originals[slot] = original_addr;
            return (uint64_t)allocator_thunks + slot * ALLOCATOR_THUNK_BYTES;
        }
    process.record->allocators_missed = true;
    return original_addr;
}

void allocators_release(const struct module *module)
{
    for (size_t slot = 0; slot < ALLOCATOR_SLOTS; slot++)
        if (allocators[slot].module == module)
            allocators[slot].module = NULL;
}

struct agent_thread *allocators_check_thread(const struct allocator_call *call)
{
    struct agent_thread *thread = threads_adopt();

    return thread && thread->is_busy && walker_is_above_agent(thread, allocator_call_state(call)) ? NULL
                                                                                                  : thread;
}

static struct tally *find_tally(struct agent_thread *thread, const struct walk *walk)
{
    if (walk->enclosing != INSIDE_NO_ALLOCATOR)
        return NULL;
    return stack_store_tally(thread, stack_store_intern(thread, walk), TALLY_ALLOCATION, NULL);
}

/* What an arena or a collector gets from malloc or mmap is followed, though it counts as no allocation. */
static struct live_site *find_site(struct agent_thread *thread, const struct walk *walk, union hook_role role)
{
    if (walk->enclosing == INSIDE_FOLLOWED_ALLOCATOR)
        return NULL;

    struct live_site *site = live_sites_find(thread, walk, role.is_mapping ? POOL_MAPPED : POOL_HEAP);
    process.record->heap_changes_missed += !site;
    return site;
}

void *allocators_walk(struct agent_thread *thread, const struct allocator_call *call, enum account_kind kind,
                      struct memo_search search)
{
    const struct allocator *allocator = &allocators[call->slot];
    struct unwind_state state = allocator_call_state(call);
    struct walk_log log = walk_memo_prepare(&thread->memo, &search, allocators_search(call, kind));
    /* With the allocator on top, the launcher can restore a caller that left by a tail call. */
    struct walk_frame top = {allocator->addr, allocator->addr, allocator->module->tag};
    struct walk walk = walker_walk(thread, &top, &state, &log);
    void *account =
        kind == ACCOUNT_SITE ? (void *)find_site(thread, &walk, allocator->role) : find_tally(thread, &walk);
    if (walk.count)
        walk_memo_keep(thread->memo, &search, &log, account);
    return account;
}

void allocators_note(const struct allocator_call *call, uint64_t result)
{
    union hook_role role = allocators[call->slot].role;

    if (!allocator_succeeded(role, result))
        return;

    uint64_t words = words_of(allocator_bytes(role, call));
    struct agent_thread *thread = allocators_enter(call);
    if (!thread) {
        tally_add(&machine_thread()->record->unplaced[TALLY_ALLOCATION], words);
        return;
    }

    struct tally *tally = allocators_account(thread, call, ACCOUNT_TALLY);
    if (tally)
        tally_add(tally, words);
    allocators_leave(thread);
}

__attribute__((noinline)) static uint64_t note_slowly(const struct allocator_call *call, uint64_t result)
{
    allocators_note(call, result);
    return result;
}

/* allocators_note for the commonest case alone, which then needs no stack frame. */
uint64_t allocators_note_malloc(const struct allocator_call *call, uint64_t result)
{
    struct agent_thread *thread = machine_thread();
    struct memo_search search = allocators_search(call, ACCOUNT_TALLY);

    if (!result || !thread_is_ready(thread))
        return note_slowly(call, result);
    thread->is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);

    const struct memo *memo = walk_memo_find(thread->memo, &search);
    if (memo && memo->result)
        tally_add(memo->result, words_of(call->arguments[0]));
    allocators_leave(thread);
    return memo ? result : note_slowly(call, result);
}
