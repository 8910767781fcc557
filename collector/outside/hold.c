/*
 * To a system call, the request to stop looks like a signal. The kernel restarts most of them, but some
 * fail with EINTR and a long transfer returns what it has moved so far. Both are put right here.
 */
#include "collector/outside/hold.h"

#include "collector/outside/machine.h"
#include "collector/outside/proc.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The kernel's own codes for a call that is to be restarted. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };
enum { SYSCALL_STOP = SIGTRAP | 0x80 };

bool hold_is_allowed(pid_t pid)
{
    /* A trial hold would stop the process. These two meet the same checks: policy, then permission. */
    if (ptrace(PTRACE_CONT, 0, NULL, NULL) != 0 && errno != ESRCH)
        return false;

    int fd = proc_open(pid, "mem");

    return fd >= 0 && close(fd) == 0;
}

bool hold_begin(struct hold *hold, pid_t pid, pid_t tid)
{
    *hold = (struct hold){.pid = pid, .tid = tid, .stage = HOLD_STOPPING};
    if (ptrace(PTRACE_SEIZE, tid, NULL, (void *)PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    return true;
}

void hold_hurry(const struct hold *hold)
{
    ptrace(PTRACE_INTERRUPT, hold->tid, NULL, NULL);
}

static bool is_own_child(pid_t pid)
{
    struct proc_status status;

    return proc_read_status(pid, &status) && status.parent == getpid();
}

/* A traced thread's end is reported to us first, and its parent hears of it only when we have taken it. */
static bool has_ended(struct hold *hold)
{
    siginfo_t end = {0};

    if (waitid(P_PID, (id_t)hold->tid, &end, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
        /* A thread that execs takes over the process's id. */
        bool may_have_moved = hold->tid != hold->pid && ptrace(PTRACE_INTERRUPT, hold->pid, NULL, NULL) == 0;

        hold->tid = hold->pid;
        hold->stage = HOLD_STOPPING;
        return !may_have_moved;
    }
    if (end.si_code != CLD_EXITED && end.si_code != CLD_KILLED && end.si_code != CLD_DUMPED)
        return false;
    if (hold->tid != hold->pid || !is_own_child(hold->pid))
        waitid(P_PID, (id_t)hold->tid, &end, WEXITED | WNOHANG | __WALL);
    return true;
}

/* Fails only if the thread has just been killed; a later advance then sees it end. */
static bool release(const struct hold *hold, int signal_number)
{
    return ptrace(PTRACE_DETACH, hold->tid, NULL, (void *)(long)signal_number) == 0;
}

/* The index of the buffer among the arguments, the size being next, if the call moved only part; or -1. */
static int unfinished_transfer(const struct machine_syscall *call)
{
    bool receives_all =
        call->number == SYS_recvfrom && (call->arguments[3] & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL;
    int buffer = call->number == SYS_getrandom ? 0 : 1;

    if (call->number != SYS_write && call->number != SYS_sendto && call->number != SYS_getrandom &&
        !receives_all)
        return -1;
    return call->result > 0 && (uint64_t)call->result < call->arguments[buffer + 1] ? buffer : -1;
}

static void resume_transfer(struct hold *hold, struct machine_syscall call, int buffer)
{
    struct user_regs_struct registers = hold->registers;

    call.arguments[buffer] += (uint64_t)call.result;
    call.arguments[buffer + 1] -= (uint64_t)call.result;
    machine_repeat_syscall(&registers, &call);
    ptrace(PTRACE_SETREGS, hold->tid, NULL, &registers);
    ptrace(PTRACE_SYSCALL, hold->tid, NULL, NULL);
    hold->stage = HOLD_RESUMING_TRANSFER;
}

/* Returns from the call that was cut short, with the sum of its two parts. */
static void end_transfer(struct hold *hold)
{
    struct user_regs_struct now;
    long moved = machine_read_syscall(&hold->registers).result;

    if (hold->stage == HOLD_IN_TRANSFER && ptrace(PTRACE_GETREGS, hold->tid, NULL, &now) == 0)
        moved += MAX(machine_read_syscall(&now).result, 0);
    machine_set_syscall_result(&hold->registers, moved);
    ptrace(PTRACE_SETREGS, hold->tid, NULL, &hold->registers);
}

static bool was_blocked(const struct machine_syscall *call)
{
    return call->number >= 0 && (call->result == -EINTR ||
                                 (-call->result >= ERESTARTSYS && -call->result <= ERESTART_RESTARTBLOCK));
}

static bool take_first_stop(struct hold *hold, int signal_number, hold_look *look, void *looker)
{
    if (ptrace(PTRACE_GETREGS, hold->tid, NULL, &hold->registers) != 0)
        return false;

    struct machine_syscall call = machine_read_syscall(&hold->registers);
    struct unwind_state state = machine_state_from_ptrace(&hold->registers);
    int buffer = unfinished_transfer(&call);

    if (!was_blocked(&call)) {
        look(looker, &state, call.number);
    } else if (call.result == -EINTR && call.number != SYS_close) {
        /* If a handler is about to run, this turns back into EINTR. */
        machine_set_syscall_result(&hold->registers, -ERESTARTNOHAND);
        ptrace(PTRACE_SETREGS, hold->tid, NULL, &hold->registers);
    }
    if (buffer < 0 || signal_number != 0)
        return release(hold, signal_number);
    resume_transfer(hold, call, buffer);
    return false;
}

bool hold_advance(struct hold *hold, hold_look *look, void *looker)
{
    siginfo_t stop;

    /* Asked this way because the launcher's own wait may take the report of a stop. */
    if (ptrace(PTRACE_GETSIGINFO, hold->tid, NULL, &stop) != 0)
        return has_ended(hold);

    bool at_syscall =
        hold->stage != HOLD_STOPPING && stop.si_signo == SIGTRAP && stop.si_code == SYSCALL_STOP;
    int signal_number = at_syscall || stop.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : stop.si_signo;

    if (hold->stage == HOLD_STOPPING)
        return take_first_stop(hold, signal_number, look, looker);
    if (hold->stage == HOLD_RESUMING_TRANSFER && at_syscall) {
        hold->stage = HOLD_IN_TRANSFER;
        ptrace(PTRACE_SYSCALL, hold->tid, NULL, NULL);
        return false;
    }
    end_transfer(hold);
    return release(hold, signal_number);
}
