/* --heap: follows each block and anonymous mapping from its allocation to its release. */
#pragma once

/* For mprof.h. */
void heap_snapshot(const char *label);

/* A forked child answers only for what it allocates itself. */
void heap_forget(void);
