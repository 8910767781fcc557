#include "collector/agent/walk_memo.h"

/* One walk may fill a part: usually about 30,000 frames. Deeper ones are not remembered. */
enum { LOG_PARTS = 6 };

const uint64_t memo_last_word = 0;

static struct memo *next_memo(struct walk_memo *memos)
{
    return (struct memo *)(memos->bytes + memos->used_bytes);
}

static struct walk_memo *new_memos(void)
{
    size_t size = sys_fair_bytes(MEMO_BYTES, PARTS_FOR_A_THREAD);
    struct walk_memo *memos = sys_map(sizeof *memos + size);

    if (memos)
        memos->size = size;
    return memos;
}

struct walk_log walk_memo_prepare(struct walk_memo **holder, struct memo_search *search,
                                  struct memo_search start)
{
    uint32_t generation = modules_generation;

    if (!*holder)
        *holder = new_memos();

    struct walk_memo *memos = *holder;
    if (!memos)
        return (struct walk_log){.is_unusable = true};

    size_t log_bytes = memos->size / LOG_PARTS;
    if (memos->generation != generation ||
        memos->used_bytes + sizeof(struct memo) + log_bytes > memos->size) {
        if (memos->used_bytes)
            memset(memos->buckets, 0, sizeof memos->buckets);
        atomic_signal_fence(memory_order_seq_cst);
        memos->used_bytes = 0;
        memos->generation = generation;
        *search = start;
    }
    return (struct walk_log){.words = next_memo(memos)->words,
                             .capacity = log_bytes / sizeof(struct stack_word) - 1};
}

void walk_memo_keep(struct walk_memo *memos, const struct memo_search *search, const struct walk_log *log,
                    void *result)
{
    const struct memo *parent = search->parent;
    size_t first = parent ? parent->first_word +
                                (size_t)((const struct stack_word *)search->key.branch - parent->words) + 1
                          : 0;

    if (log->is_unusable || log->count < first)
        return;

    const struct memo **bucket = &memos->buckets[memo_bucket(search->key)];
    struct memo *memo = next_memo(memos);
    size_t count = log->count - first;

    *memo = (struct memo){search->key, *bucket, result, first};
    memmove(memo->words, log->words + first, count * sizeof *memo->words);
    memo->words[count] = (struct stack_word){&memo_last_word, memo_last_word + 1};
    memos->used_bytes += sizeof *memo + (count + 1) * sizeof *memo->words;
    atomic_signal_fence(memory_order_seq_cst);
    *bucket = memo;
}

void walk_memo_free(struct walk_memo *memos)
{
    if (memos)
        sys(SYS_munmap, memos, sizeof *memos + memos->size);
}
