/* The code that sampled processes have mapped. Each file is opened once, however many map it. */
#pragma once

#include "collector/binaries.h"
#include "collector/jit_names.h"
#include "profiler/symbols/go_table.h"

struct code {
    char *path;                  /* NULL for code made at run time */
    struct jit_names *jit_names; /* of such code */
    struct binary *binary;       /* NULL if there is no file to read */
    struct go_table *go_table;
    int fd; /* the binary's, or -1 */
    struct file_identity identity;
    bool is_agent;
};

/* A line of /proc/PID/maps, or perf's record of the same. */
struct code_mapping {
    uint64_t start, end, file_offset, inode;
    const char *path;
};

struct code_set;

struct code_set *code_set_new(void);
void code_set_free(struct code_set *set);

/* The code lives as long as the set. */
struct code *code_set_find(struct code_set *set, pid_t pid, const struct code_mapping *mapping);

/* What to take from an address in the mapping to get the code's own. */
uint64_t code_bias(const struct code *code, const struct code_mapping *mapping);

/* Whether its file is still as it was when opened. */
bool code_is_unchanged(const struct code *code);
