/* Names for generated code, from the /tmp/perf-PID.map that runtimes such as node and java can write. */
#pragma once

#include "profiler/profile.h"

#include <sys/types.h>

/* The map is read when the first name is wanted. */
struct jit_names *jit_names_new(pid_t pid);
void jit_names_free(struct jit_names *names);

/* Code that the map does not cover is one procedure, <generated code>. */
frame_id jit_names_frame(struct jit_names *names, struct profile *profile, uint64_t runtime_addr);
