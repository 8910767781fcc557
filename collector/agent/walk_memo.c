#include "collector/agent/walk_memo.h"

/* Room for a walk of about 30,000 frames; deeper ones are not remembered. */
enum { LOG_BYTES = 1 << 20 };

static struct memo *next_memo(struct walk_memo *memos)
{
    return (struct memo *)(memos->bytes + memos->used_bytes);
}

struct walk_log walk_memo_prepare(struct walk_memo **holder, const uint64_t *return_slot,
                                  struct memo_miss *miss)
{
    uint32_t generation = modules_generation;

    if (!*holder)
        *holder = sys_map(sizeof **holder);

    struct walk_memo *memos = *holder;
    if (!memos)
        return (struct walk_log){.is_unusable = true};
    if (memos->generation != generation || memos->used_bytes + sizeof(struct memo) + LOG_BYTES > MEMO_BYTES) {
        if (memos->used_bytes)
            memset(memos->buckets, 0, sizeof memos->buckets);
        atomic_signal_fence(memory_order_seq_cst);
        memos->used_bytes = 0;
        memos->generation = generation;
        *miss = (struct memo_miss){return_slot, *return_slot, 0};
    }
    return (struct walk_log){.words = next_memo(memos)->words,
                             .capacity = LOG_BYTES / sizeof(struct stack_word)};
}

void walk_memo_keep(struct walk_memo *memos, const struct memo_miss *miss, const struct walk_log *log,
                    void *result)
{
    if (log->is_unusable || log->count < miss->first_word)
        return;

    const struct memo **bucket =
        &memos->buckets[hash_pair((uint64_t)miss->branch, miss->value) % MEMO_BUCKETS];
    struct memo *memo = next_memo(memos);
    uint32_t count = (uint32_t)log->count - miss->first_word;

    *memo = (struct memo){miss->branch, miss->value, *bucket, result, miss->first_word, count};
    memmove(memo->words, log->words + miss->first_word, count * sizeof *memo->words);
    memos->used_bytes += sizeof *memo + count * sizeof *memo->words;
    atomic_signal_fence(memory_order_seq_cst);
    *bucket = memo;
}

void walk_memo_free(struct walk_memo *memos)
{
    if (memos)
        sys(SYS_munmap, memos, sizeof *memos);
}
