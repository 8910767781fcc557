/* The agent has no C library: these are its system calls. They return -errno and leave errno alone. */
#pragma once

#include "collector/x86_64/agent/syscall.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h> /* memcpy, memset, memcmp, strlen and strcmp are the agent's own, in bytes.c */
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE_BYTES = 4096 };

#define SYS_SIX(number, a, b, c, d, e, f, ...) \
    raw_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define sys(...) SYS_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline bool sys_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

static inline uint64_t page_floor(uint64_t value)
{
    return value & -(uint64_t)PAGE_BYTES;
}

static inline uint64_t page_ceil(uint64_t value)
{
    return page_floor(value + PAGE_BYTES - 1);
}

/* Zeroed private memory, or NULL. */
static inline void *sys_map(size_t size)
{
    long addr =
        sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

    return sys_failed(addr) ? NULL : (void *)addr;
}
