/* Passes the agent on to a new image, whatever environment the program gives it. */
#include "collector/agent/hooks.h"
#include "collector/agent/mailbox.h"
#include "collector/agent/process.h"
#include "collector/agent/text.h"
#include "collector/agent/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { VARIABLE_BYTES = PATH_MAX + 64 };

/* What one exec needs. It is not on the stack, of which posix_spawn's child has little. */
struct exec_room {
    size_t size;
    char path[PATH_MAX], audit[VARIABLE_BYTES], recording[VARIABLE_BYTES];
    char *environment[];
};

static struct exec_room *room_for(size_t variables)
{
    struct agent_thread *thread = machine_thread();
    size_t size = page_ceil(sizeof(struct exec_room) + (variables + 3) * sizeof(char *));

    if (!thread->exec_room || thread->exec_room->size < size) {
        struct exec_room *room = sys_map(size);

        if (!room)
            return NULL;
        if (thread->exec_room)
            sys(SYS_munmap, thread->exec_room, thread->exec_room->size);
        room->size = size;
        thread->exec_room = room;
    }
    return thread->exec_room;
}

/* Fails for an environment that the kernel will refuse, or that belongs to an mprof that we profile. */
static bool count_variables(char *const *environment, size_t *count)
{
    *count = 0;
    if (environment && !sys_is_readable((uint64_t)environment))
        return false;
    for (; environment && environment[*count]; ++*count)
        if (text_after(environment[*count], RECORDING_VARIABLE))
            return false;
    return true;
}

/* The loader would print an error if it could not open the agent. */
static bool is_reachable(void)
{
    return sys(SYS_faccessat, AT_FDCWD, recording->agent_path, R_OK) == 0 &&
           sys(SYS_faccessat, AT_FDCWD, process.recording_path, R_OK | W_OK) == 0;
}

static void name_program(char *buffer, int folder, const char *path)
{
    struct text text = text_in(buffer, PATH_MAX);

    if (path[0] != '/' && folder == AT_FDCWD) {
        text_add(&text, "/proc/self/cwd/");
    } else if (path[0] != '/') {
        text_add(&text, "/proc/self/fd/");
        text_add_number(&text, (uint64_t)folder);
        text_add(&text, path[0] ? "/" : "");
    }
    text_add(&text, path);
}

static char *const *extend(struct exec_room *room, char *const *environment, size_t count)
{
    struct text audit = text_in(room->audit, VARIABLE_BYTES), file = text_in(room->recording, VARIABLE_BYTES);

    text_add(&audit, AUDIT_VARIABLE);
    text_add(&audit, recording->agent_path);
    text_add(&file, RECORDING_VARIABLE);
    text_add_number(&file, machine_thread()->tid == sys(SYS_gettid) ? machine_thread()->clocks.total_ns : 0);
    text_add(&file, ":");
    text_add(&file, process.recording_path);
    if (count)
        memcpy(room->environment, environment, count * sizeof *environment);
    room->environment[count] = room->audit;
    room->environment[count + 1] = room->recording;
    room->environment[count + 2] = NULL;
    return room->environment;
}

static char *const *environment_for(int folder, const char *path, char *const *environment)
{
    size_t count = 0;

    /* Most execs that fail are a search of PATH, which the launcher need not hear of. */
    if (!sys_is_readable((uint64_t)path) || (path[0] && sys(SYS_faccessat, folder, path, F_OK) == -ENOENT) ||
        !count_variables(environment, &count))
        return environment;

    struct exec_room *room = room_for(count);
    if (!room)
        return environment;

    struct request request = {.kind = REQUEST_EXEC, .agent_unreachable = !is_reachable()};
    name_program(room->path, folder, path);
    /* With the launcher gone, nobody can tell whether the loader would complain. */
    return mailbox_ask(request, room->path, false) ? extend(room, environment, count) : environment;
}

int hook_execve(const char *path, char *const *arguments, char *const *environment)
{
    return ORIGINAL(execve)(path, arguments, environment_for(AT_FDCWD, path, environment));
}

int hook_execveat(int folder, const char *path, char *const *arguments, char *const *environment, int flags)
{
    return ORIGINAL(execveat)(folder, path, arguments, environment_for(folder, path, environment), flags);
}

int hook_fexecve(int fd, char *const *arguments, char *const *environment)
{
    /* Unlike the kernel, fexecve refuses a null environment. */
    return ORIGINAL(fexecve)(fd, arguments, environment ? environment_for(fd, "", environment) : NULL);
}
