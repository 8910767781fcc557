/* A line of input, typed on the screen's last row. */
#pragma once

/* What was typed before Enter, for the caller to free; NULL if Escape cancelled it. */
char *prompt_read(const char *label);
