/* The names that the Mercury compiler gives to procedures and data, in its low-level and high-level C. */
#pragma once

/*
 * The name as Mercury's own profiler prints it, such as <predicate `list.append/3' mode 0>, for the caller
 * to free; NULL when the symbol is not one of Mercury's.
 */
char *mercury_demangle(const char *symbol);
