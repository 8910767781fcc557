/*
 * Samples arrive on an alternate stack, so that they cost a thread's or a coroutine's stack nothing. A thread
 * has only one, so ours stands in whenever the program has none, and the program is shown what it set.
 */
#pragma once

#include "collector/agent/threads.h"

void signal_stacks_begin(struct agent_thread *thread);
