/*
 * Puts the terminal back when a signal ends mprof. Curses does so only for SIGINT and SIGTERM, with
 * calls that a handler may not make, and then hides the signal from the shell by exiting with 1.
 */
#pragma once

/* Before curses starts: notes the terminal's modes, and which signals are still at their default. */
void rescue_remember(int terminal_fd);

/* After it has started. */
void rescue_arm(void);
void rescue_disarm(void);
