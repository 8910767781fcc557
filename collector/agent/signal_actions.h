/* The few changes that we make to signal actions, all hidden from the program. */
#pragma once

/* Catches the signals of a crash while their action is the default, to note where they struck. */
void signal_actions_begin(void);

/* From now on, samples wait while a handler runs on an alternate stack. */
void signal_actions_keep_samples_out(void);
