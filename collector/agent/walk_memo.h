/*
 * Remembers where walks from an allocator led. A walk is a function of the words that it reads, so checking
 * those words again replaces it: independent loads, with no rule to look up. Memos that start alike form a
 * decision tree, which branches at the first word that differs. Words are checked in the order that the
 * walk read them, so none is touched that a walk would not touch.
 */
#pragma once

#include "collector/agent/modules.h"
#include "collector/agent/walker.h"

enum { MEMO_BUCKETS = 1 << 14, MEMO_BYTES = 6 << 20 };

struct memo {
    const void *branch; /* the stack_word that differed, or for a first memo the return address's slot */
    uint64_t value;     /* what was there */
    const struct memo *next_in_bucket;
    void *result;
    uint32_t first_word, word_count; /* the walk's words before the first are checked by earlier memos */
    struct stack_word words[];
};

struct walk_memo {
    uint32_t generation;
    size_t used_bytes;
    const struct memo *buckets[MEMO_BUCKETS];
    char bytes[MEMO_BYTES];
};

/* Where a search ended, and so where the new memo belongs. */
struct memo_miss {
    const void *branch;
    uint64_t value;
    uint32_t first_word;
};

static inline const struct memo *walk_memo_find(const struct walk_memo *memos, const uint64_t *return_slot,
                                                struct memo_miss *miss)
{
    *miss = (struct memo_miss){return_slot, *return_slot, 0};
    if (!memos || memos->generation != atomic_load_explicit(&modules_generation, memory_order_relaxed))
        return NULL;
    for (;;) {
        const struct memo *memo =
            memos->buckets[hash_pair((uint64_t)miss->branch, miss->value) % MEMO_BUCKETS];

        while (memo && (memo->branch != miss->branch || memo->value != miss->value))
            memo = memo->next_in_bucket;
        if (!memo)
            return NULL;

        const struct stack_word *word = memo->words, *end = word + memo->word_count;
        while (word < end && *word->addr == word->value)
            word++;
        if (word == end)
            return memo;
        *miss = (struct memo_miss){word, *word->addr, memo->first_word + (uint32_t)(word - memo->words) + 1};
    }
}

/* A log for the walk after a miss. It may forget everything to make room, which moves the miss. */
struct walk_log walk_memo_prepare(struct walk_memo **memos, const uint64_t *return_slot,
                                  struct memo_miss *miss);

void walk_memo_keep(struct walk_memo *memos, const struct memo_miss *miss, const struct walk_log *log,
                    void *result);

void walk_memo_free(struct walk_memo *memos);
