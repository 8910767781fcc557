/* Reading demangled C++ and Rust names. Names of other kinds pass through unchanged. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* From the shortest form of a name to the longest. */
enum name_detail {
    NAME_BARE,                                /* ns::box::get */
    NAME_WITH_PARAMETERS,                     /* ns::box::get(int) const */
    NAME_WITH_OUTER_TEMPLATES,                /* ns::box<list>::get */
    NAME_WITH_OUTER_TEMPLATES_AND_PARAMETERS, /* ns::box<list>::get(int) const */
    NAME_WITH_TEMPLATES,                      /* ns::box<list<char>>::get */
    NAME_IN_FULL,                             /* with its return type, or a Rust name's hash */
};

/* A new string. */
char *name_shorten(const char *name, enum name_detail detail);

/* The name without the marks of a compiler's clone (.isra.0, [clone .part.1]) or a Rust hash: a new string.
 */
char *name_without_clone(const char *name);

/* Whether the pattern matches the name in full or bare, so that ^parse$ finds parse(char const*). */
bool name_matches(const GRegex *pattern, const char *name);

/* The end of a path, after its folders. */
const char *name_of_file(const char *path);
