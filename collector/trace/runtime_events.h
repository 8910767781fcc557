/* Turns what a language runtime reports through mprof.h into events that pair up. */
#pragma once

#include "collector/trace/history.h"

void runtime_events_take(struct traced_thread *thread, const struct raw_event *raw);

/* With `closes_frames`, the calls that are still running fail. */
void runtime_events_end(struct traced_thread *thread, bool closes_frames);
