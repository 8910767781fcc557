/*
 * Stopping a thread with ptrace for one look at it, and letting it go as if nothing had happened. Between
 * holds the thread is not traced, so its signals take their usual course. Nothing here waits, and all of
 * it must be called from one thread.
 */
#pragma once

#include "profiler/symbols/unwind.h"

#include <sys/types.h>
#include <sys/user.h>

struct hold {
    pid_t pid, tid;
    enum { HOLD_STOPPING, HOLD_RESUMING_TRANSFER, HOLD_IN_TRANSFER } stage;
    struct user_regs_struct registers; /* at the first stop */
};

/* Called while the thread is stopped, unless it turns out to have been blocked. `syscall` is -1 for none. */
typedef void hold_look(void *looker, const struct unwind_state *state, long syscall);

/* Any thread may ask this. */
bool hold_is_allowed(pid_t pid);

bool hold_begin(struct hold *hold, pid_t pid, pid_t tid);

/* Does what can be done now, and tells whether the hold is over. */
bool hold_advance(struct hold *hold, hold_look *look, void *looker);

/* Gives up waiting for a transfer to complete. The hold must still be advanced. */
void hold_hurry(const struct hold *hold);
