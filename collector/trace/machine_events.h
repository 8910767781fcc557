/* Turns what probes report into the events of machine code. */
#pragma once

#include "collector/trace/history.h"

/* The word must be that of a probe. */
void machine_events_take(struct traced_thread *thread, const struct raw_event *raw);
