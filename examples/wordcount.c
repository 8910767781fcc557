/* Prints the commonest words of standard input. It is slow on purpose: docs/tutorial.md finds out why. */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { BUCKETS = 1024, SHOWN = 3 };

struct entry {
    char *word;
    long count;
    struct entry *next;
};

static struct entry *table[BUCKETS];

static const char *const stop_words[] = {
    "i",  "a",   "an", "and", "are", "as",   "at",  "be",   "but", "by", "for", "from", "in",   "is",
    "it", "not", "of", "on",  "or",  "that", "the", "this", "to",  "we", "was", "with", "your", NULL,
};

char *lowercase_copy(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = malloc(size);

    if (!copy)
        abort();
    for (size_t i = 0; i < size; i++)
        copy[i] = (char)tolower((unsigned char)text[i]);
    return copy;
}

/* Not inlined, to keep the first report simple. `mprof report --inline` would show it if it were. */
__attribute__((noinline)) bool is_stop_word(const char *word)
{
    for (int i = 0; stop_words[i]; i++) {
        char *lower = lowercase_copy(word);
        int order = strcmp(lower, stop_words[i]);

        free(lower);
        if (order == 0)
            return true;
    }
    return false;
}

void count_word(const char *word)
{
    char *key = lowercase_copy(word);
    unsigned hash = 0;

    for (const char *letter = key; *letter; letter++)
        hash = 31 * hash + *letter;
    for (struct entry *known = table[hash % BUCKETS]; known; known = known->next) {
        if (strcmp(known->word, key) == 0) {
            known->count++;
            free(key);
            return;
        }
    }
    struct entry *added = malloc(sizeof *added);
    if (!added)
        abort();
    *added = (struct entry){key, 1, table[hash % BUCKETS]};
    table[hash % BUCKETS] = added;
}

void print_commonest(void)
{
    for (int shown = 0; shown < SHOWN; shown++) {
        struct entry *best = NULL;

        for (int bucket = 0; bucket < BUCKETS; bucket++)
            for (struct entry *each = table[bucket]; each; each = each->next)
                if (each->count > (best ? best->count : 0))
                    best = each;
        if (!best)
            return;
        printf("%8ld %s\n", best->count, best->word);
        best->count = 0;
    }
}

int main(void)
{
    const char *separators = " \t\n.,;:!?";
    char *line = NULL;
    size_t capacity = 0;

    while (getline(&line, &capacity, stdin) > 0)
        for (char *word = strtok(line, separators); word; word = strtok(NULL, separators))
            if (!is_stop_word(word))
                count_word(word);
    free(line);
    print_commonest();
    return 0;
}
