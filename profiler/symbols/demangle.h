/* C++ and Rust symbols as their authors wrote them. */
#pragma once

/* The full name, for g_free. A symbol that is not mangled is copied; a suffix such as @plt is kept. */
char *demangle(const char *symbol);
