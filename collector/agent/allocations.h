/* Charges each allocation to its whole stack. */
#pragma once

#include "collector/agent/modules.h"
#include "collector/hook_roles.h"
#include "collector/x86_64/agent/allocator_entry.h"

/* Returns where calls of the allocator are to go. */
uint64_t allocations_bind(const struct plan_hook *hook, uint64_t original_addr, const struct module *module);
void allocations_release(const struct module *module);

/* Called by the entry code, once the allocator has returned `result`. */
void allocations_note(const struct allocator_call *call, uint64_t result);
