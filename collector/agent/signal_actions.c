#include "collector/agent/signal_actions.h"

#include "collector/agent/hooks.h"
#include "collector/agent/process.h"
#include "collector/agent/sampler.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

static const uint64_t crash_signals =
    SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGABRT);

/* The default actions that our crash handler stands in for, with the flags and masks that they had. */
static struct kernel_sigaction hidden_defaults[SIGSEGV + 1];

static _Atomic bool keeps_samples_out;
static _Atomic uint64_t masks_changed; /* the signals to whose masks we added ours */

static void on_crash(int signal, siginfo_t *info, void *context)
{
    struct agent_thread *thread = machine_thread();

    if (*process.is_current && thread->tid == (uint32_t)sys(SYS_gettid))
        sampler_charge(thread, context, TALLY_FATAL, (uint64_t)signal);
    /* The same signal arrives again as we return, so a core dump shows the crash and not us. */
    sys(SYS_rt_sigaction, signal, &hidden_defaults[signal], 0, sizeof(uint64_t));
    sys(SYS_rt_tgsigqueueinfo, sys(SYS_getpid), sys(SYS_gettid), signal, info);
}

/* Makes our changes to the action that a signal has now. */
static void adjust(int signal)
{
    struct kernel_sigaction action = {0};

    sys(SYS_rt_sigaction, signal, 0, &action, sizeof action.mask);
    if (action.handler == (uint64_t)SIG_DFL && (crash_signals & SIGNAL_BIT(signal))) {
        hidden_defaults[signal] = action;
        machine_install_handler(signal, on_crash);
    } else if (keeps_samples_out && action.handler > (uint64_t)SIG_IGN && (action.flags & SA_ONSTACK) &&
               !(action.mask & SIGNAL_BIT(SAMPLE_SIGNAL))) {
        action.mask |= SIGNAL_BIT(SAMPLE_SIGNAL);
        masks_changed |= SIGNAL_BIT(signal);
        sys(SYS_rt_sigaction, signal, &action, 0, sizeof action.mask);
    }
}

void signal_actions_begin(void)
{
    for (int signal = 1; signal <= SIGSEGV; signal++)
        if (crash_signals & SIGNAL_BIT(signal))
            adjust(signal);
}

void signal_actions_keep_samples_out(void)
{
    if (atomic_exchange(&keeps_samples_out, true))
        return;
    process.record->handlers_unsampled = true;
    for (int signal = 1; signal < NSIG; signal++)
        adjust(signal);
}

static void hide_changes(int signal, struct sigaction *shown)
{
    if (shown->sa_sigaction == on_crash) {
        shown->sa_handler = SIG_DFL;
        shown->sa_flags = (int)hidden_defaults[signal].flags;
        shown->sa_restorer = (void (*)(void))hidden_defaults[signal].restorer;
        shown->sa_mask.__val[0] = hidden_defaults[signal].mask;
    } else if (masks_changed & SIGNAL_BIT(signal)) {
        shown->sa_mask.__val[0] &= ~SIGNAL_BIT(SAMPLE_SIGNAL);
    }
}

int hook___libc_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    /* Only glibc itself gets here with our signal. A spawned child has no samples to protect. */
    if (signal == SAMPLE_SIGNAL && action && !old && !process_is_borrowed()) {
        sampler_chain(action);
        return 0;
    }

    int result = ORIGINAL(__libc_sigaction)(signal, action, old);
    if (result == 0 && old)
        hide_changes(signal, old);
    if (result == 0 && action && !process_is_borrowed()) {
        masks_changed &= ~SIGNAL_BIT(signal);
        adjust(signal);
    }
    return result;
}
