#include "collector/agent/heap.h"

#include "collector/agent/allocators.h"
#include "collector/agent/live_blocks.h"
#include "collector/agent/live_regions.h"

#include <linux/futex.h>

enum { SPINS = 200, PATIENCE_NAPS = 200 };

/* A peak is one moment for all threads, so they take turns. The holder's tid, with FUTEX_WAITERS. */
static _Atomic uint32_t lock;

void heap_forget(void)
{
    lock = 0;
    live_sites_forget();
    live_blocks_forget();
    live_regions_forget();
}

/* A holder may never come back: a handler can jump out, or a collector stop it. Then we give up. */
static bool await_lock(uint32_t tid)
{
    static const struct timespec nap = {0, 10L * 1000 * 1000};

    for (int tries = 0, naps = 0; naps < PATIENCE_NAPS && !process.record->heap_abandoned; tries++) {
        uint32_t holder = lock;

        if (!holder &&
            atomic_compare_exchange_strong(&lock, &holder, tries < SPINS ? tid : tid | FUTEX_WAITERS))
            return true;
        if ((holder & FUTEX_TID_MASK) == tid)
            break;
        if (tries < SPINS)
            machine_pause();
        else if (holder && atomic_compare_exchange_strong(&lock, &holder, holder | FUTEX_WAITERS))
            naps += sys(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, holder | FUTEX_WAITERS, &nap) == -ETIMEDOUT;
    }
    process.record->heap_abandoned = true;
    return false;
}

static bool take_lock(const struct agent_thread *thread)
{
    uint32_t nobody = 0;

    return !process.record->heap_abandoned &&
           (atomic_compare_exchange_strong(&lock, &nobody, thread->tid) || await_lock(thread->tid));
}

static void release_lock(void)
{
    if (atomic_exchange(&lock, 0) & FUTEX_WAITERS)
        sys(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, 1);
}

/* Returns the thread, busy and holding the lock, or else notes that the change goes unseen. */
static struct agent_thread *enter(const struct allocator_call *call)
{
    struct agent_thread *thread = allocators_enter(call);

    if (thread && take_lock(thread))
        return thread;
    if (thread)
        allocators_leave(thread);
    process.record->heap_changes_missed++;
    return NULL;
}

static void leave(struct agent_thread *thread)
{
    release_lock();
    allocators_leave(thread);
}

static void gain_block(const struct allocator_call *call, union hook_role role, uint64_t result)
{
    uint64_t addr = role.stores_result ? *(uint64_t *)allocator_argument(call, 1) : result;
    uint64_t words = words_of(allocator_bytes(role, call));
    struct agent_thread *thread = enter(call);

    if (!thread) {
        allocators_note(call, result);
        return;
    }

    struct live_site *site = allocators_account(thread, call, ACCOUNT_SITE);
    if (site && site->allocated)
        tally_add(site->allocated, words);
    if (site && !live_blocks_add(addr, (struct holding){site, words}))
        process.record->heap_changes_missed++;
    leave(thread);
}

/* A block is forgotten before it is released, since another thread may get its address at once. */
static uint64_t call_for_block(const struct allocator_call *call, union hook_role role)
{
    uint64_t old_addr = role.freed_argument ? allocator_argument(call, role.freed_argument) : 0;
    struct agent_thread *thread = old_addr ? enter(call) : NULL;
    struct holding old = thread ? live_blocks_remove(old_addr) : (struct holding){0};

    if (thread)
        leave(thread);

    uint64_t result = allocator_call_original(call);
    if (!role.size_argument)
        return result;
    if (allocator_succeeded(role, result)) {
        gain_block(call, role, result);
    } else if (old.site && !allocator_asks_for_nothing(role, call) && (thread = enter(call))) {
        live_blocks_add(old_addr, old);
        leave(thread);
    }
    return result;
}

static bool is_anonymous_mmap(const struct allocator_call *call)
{
    /* The C library's own are threads' stacks and the like. */
    return (allocator_argument(call, 4) & MAP_ANONYMOUS) &&
           modules_find(*allocator_return_slot(call)) != allocators[call->slot].module;
}

/* The lock is held throughout, since the kernel lets mappings take turns anyway. */
static uint64_t call_for_region(const struct allocator_call *call, union hook_role role)
{
    struct agent_thread *thread = enter(call);
    uint64_t result = allocator_call_original(call);

    if (!thread)
        return result;
    if (role.size_argument ? (void *)result != MAP_FAILED : (int)result == 0) {
        uint64_t bytes = role.size_argument ? allocator_bytes(role, call) : 0;
        bool is_followed = role.freed_argument
                               ? live_regions_remove(call->arguments[0], call->arguments[1]) != NULL
                               : is_anonymous_mmap(call);
        struct live_site *site = is_followed && bytes ? allocators_account(thread, call, ACCOUNT_SITE) : NULL;

        if (!site)
            live_regions_remove(result, bytes);
        else if (!live_regions_add(result, bytes, site))
            process.record->heap_changes_missed++;
    }
    leave(thread);
    return result;
}

void heap_call(const struct allocator_call *call, uint64_t *result)
{
    union hook_role role = allocators[call->slot].role;
    uint64_t returned = role.is_mapping ? call_for_region(call, role) : call_for_block(call, role);

    if (role.size_argument || role.is_mapping)
        *result = returned;
}

void heap_snapshot(const char *label)
{
    uint64_t mask = sys_block_signals();
    struct agent_thread *thread = threads_adopt();

    if (thread && !thread->is_busy && take_lock(thread)) {
        live_sites_snapshot(thread, label);
        release_lock();
    } else {
        process.record->snapshots_missed++;
    }
    sys_restore_signals(mask);
}
