/* The Prof.* files that a profiled Mercury program leaves in its working directory. */
#pragma once

#include "profiler/formats/input.h"

#define MERCURY_DECLARATIONS "Prof.Decl"
#define MERCURY_CALL_PAIRS "Prof.CallPair"
#define MERCURY_SNAPSHOTS "Prof.Snapshots"

/* A path that is NULL means the usual name in `folder`, and a NULL folder is the current one. */
struct mercury_files {
    const char *folder;
    const char *declarations, *call_pairs;
    const char *counts;         /* NULL reads time, words and cells, each as a metric */
    char *const *static_graphs; /* the compiler's MODULE.prof files */
    size_t static_graph_count;
};

struct profile *mercury_load(const struct mercury_files *files, GError **error);

/* Whether a run has left any of its files in the folder. */
bool mercury_has_files(const char *folder);

/* Whether the path has one of the usual names, so that it stands for its whole folder. */
bool mercury_is_usual_file(const char *path);

/* How many of the paths, from the first on, are different Prof.* files in one folder. */
size_t mercury_count_files_of_run(char *const *paths, size_t count);

/* Makes the metric of the usual count file at `path`, if it is one, the default. */
void mercury_prefer_file(struct profile *profile, const char *path);

/* Whether the file is a MODULE.prof, and not one of the gprof reports that people name likewise. */
bool mercury_is_static_graph(const char *path);

/* A count file under any name, read with the declarations and call pairs beside it. */
extern const struct format mercury_counts_format;

/* A machine word as Mercury writes it: signed decimal or, failing that, hexadecimal. */
bool mercury_parse_address(struct span word, uint64_t *address);
