/* A line on the terminal that says how far a long read has got. */
#pragma once

/* Does nothing unless standard error is a terminal. */
void progress_enable(void);
