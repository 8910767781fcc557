/* A thread's distinct stacks and their figures, in the recording. Safe in a handler. */
#pragma once

#include "collector/agent/walker.h"

/* The figures of one kind for a walked stack, or failing that for the thread's unplaced ones. */
struct tally *stack_store_tally(struct agent_thread *thread, const struct walk *walk, enum tally_kind kind);

/* Whether the process has so many stacks that recursion should be folded harder. */
bool stack_store_is_crowded(void);

/* For a forked child, which starts afresh. */
void stack_store_free(struct stack_store *store);
