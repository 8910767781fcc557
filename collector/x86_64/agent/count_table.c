/*
 * Adding rows to the thread's pair table. Only a signal's handler can get in between, and at worst that
 * gives a pair two rows. Row 0 is a header: `to` is the mask for hashes, and `count` the rows in use.
 */
#include "collector/agent/count.h"
#include "collector/agent/pair_space.h"
#include "collector/plan.h"
#include "collector/x86_64/agent/count_layout.h"

#include <stdbool.h>

_Static_assert(offsetof(struct counter_head, pair_table) == HEAD_PAIR_TABLE, "count.S reads it");
_Static_assert(offsetof(struct pair_row, to) == ROW_TO && offsetof(struct pair_row, count) == ROW_COUNT &&
                   sizeof(struct pair_row) == ROW_BYTES,
               "count.S reads them");

_Static_assert(offsetof(struct counter_way, count) == WAY_COUNT && sizeof(struct counter_way) == WAY_BYTES &&
                   ADDRESS_WAYS == 3,
               "count.S fills them");

/* A search does not wrap around: it runs on into the spare rows. */
enum { FIRST_HASHED_ROWS = 128, SPARE_ROWS = 32, GROWTH = 4 };

static void increment(uint64_t *count)
{
    __asm__ volatile("incq %0" : "+m"(*count));
}

static bool add_row(struct pair_row *table, uint64_t from, uint64_t to)
{
    uint64_t mask = table->to;
    struct pair_row *row = table + 1 + (((from * PAIR_SPREAD + to) * PAIR_MIX >> PAIR_SHIFT) & mask);

    for (; row < table + mask + SPARE_ROWS; row++) {
        uint64_t free_row = 0;

        if (__atomic_compare_exchange_n(&row->from, &free_row, from, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED)) {
            row->to = to;
            increment(&row->count);
            increment(&table->count);
            return true;
        }
    }
    return false;
}

static struct pair_row *larger_table(const struct pair_row *old)
{
    uint64_t hashed_rows = old ? (old->to + 1) * GROWTH : FIRST_HASHED_ROWS;
    struct pair_row *table = pair_space_take(hashed_rows + SPARE_ROWS);

    if (table) {
        table->to = hashed_rows - 1;
        __asm__ volatile("mov %0, %%gs:%c1" : : "r"(table), "i"(HEAD_PAIR_TABLE) : "memory");
    }
    return table;
}

void count_pair_slowly(uint64_t from, uint64_t to)
{
    struct pair_row *table;

    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(table) : "i"(HEAD_PAIR_TABLE));
    if (table && table->count <= table->to / 2 && add_row(table, from, to))
        return;
    table = larger_table(table);
    if (!table || !add_row(table, from, to))
        __asm__ volatile("incq %%gs:%c0" : : "i"(offsetof(struct counter_head, lost_calls)));
}
