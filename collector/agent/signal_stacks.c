#include "collector/agent/signal_stacks.h"

#include "collector/agent/hooks.h"
#include "collector/agent/process.h"
#include "collector/agent/signal_actions.h"

/* On a stack with less room than this, a sample inside the program's own handler could overflow it. */
enum { ROOMY_STACK_BYTES = 32 << 10 };

void signal_stacks_begin(struct agent_thread *thread)
{
    stack_t existing = {0};

    sys(SYS_sigaltstack, 0, &existing);
    thread->program_signal_stack = (stack_t){.ss_flags = SS_DISABLE};
    if (existing.ss_flags & SS_DISABLE)
        sys(SYS_sigaltstack, &thread->own_signal_stack);
}

static bool is_ours(const struct agent_thread *thread, const stack_t *stack)
{
    return stack->ss_sp == thread->own_signal_stack.ss_sp;
}

static stack_t as_the_program_sees(const struct agent_thread *thread, stack_t real)
{
    stack_t shown = thread->program_signal_stack;

    if (!is_ours(thread, &real))
        return real;
    if (!(shown.ss_flags & SS_DISABLE))
        shown.ss_flags |= real.ss_flags & SS_ONSTACK;
    return shown;
}

/* The kernel has just taken the program's stack, or its wish for none. */
static void settle(struct agent_thread *thread)
{
    stack_t set = {0};

    sys(SYS_sigaltstack, 0, &set);
    thread->program_signal_stack = set;
    /* The kernel accepts stacks that cannot hold its own frame, and kills on their first use. */
    if ((set.ss_flags & SS_DISABLE) || set.ss_size < process.signal_frame_bytes)
        sys(SYS_sigaltstack, &thread->own_signal_stack);
    else if (set.ss_size < ROOMY_STACK_BYTES + process.signal_frame_bytes)
        signal_actions_keep_samples_out();
}

int hook_sigaltstack(const stack_t *stack, stack_t *old)
{
    struct agent_thread *thread = process_is_borrowed() ? NULL : threads_adopt();

    if (!thread)
        return ORIGINAL(sigaltstack)(stack, old);

    uint64_t mask = sys_block_signals();
    int result = ORIGINAL(sigaltstack)(stack, old);
    if (result == 0 && old)
        *old = as_the_program_sees(thread, *old);
    if (result == 0 && stack)
        settle(thread);
    sys_set_signal_mask(mask);
    return result;
}
