#include "collector/attach.h"

#include "cli/message.h"
#include "cli/output.h"
#include "collector/outside/executable.h"
#include "collector/outside/proc.h"
#include "collector/outside/sampler.h"
#include "collector/save.h"
#include "collector/session.h"
#include "collector/summary.h"
#include "profiler/formats/load.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

enum { END_CHECK_NS = 20 * MILLISECOND_NS };

static bool has_ended(pid_t pid)
{
    struct proc_status status;

    return !proc_read_status(pid, &status) || (status.state == 'Z' && proc_thread_count(pid) <= 1);
}

static bool check_process(pid_t pid, GError **error)
{
    struct proc_status status;

    if (!proc_read_status(pid, &status))
        return failed(error, "there is no process %d", pid);
    if (tgkill(pid, pid, 0) != 0 && errno == ESRCH)
        return failed(error, "%d is a thread; give the id of its process", pid);
    if (has_ended(pid))
        return failed(error, "process %d has already ended", pid);

    g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);

    if (executable_classify(AT_FDCWD, program) == EXECUTABLE_OTHER_MACHINE)
        return failed(error, "process %d %s", pid, executable_describe(EXECUTABLE_OTHER_MACHINE));
    return true;
}

static char *command_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid), *words = NULL;
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    gsize size = 0;

    g_file_get_contents(path, &words, &size, NULL);
    for (gsize at = 0; at < size; at += strlen(words + at) + 1)
        g_ptr_array_add(argv, words + at);
    g_ptr_array_add(argv, NULL);
    return quoted_command((char *const *)argv->pdata);
}

static void await_end(const struct run_settings *settings, const sigset_t *stop_signals)
{
    int64_t duration_ns = (int64_t)(settings->duration_seconds * SECOND_NS);
    int64_t end_ns = duration_ns > 0 ? now_ns() + duration_ns : INT64_MAX;

    if (!settings->quiet)
        message("sampling process %d; Ctrl-C ends it, and leaves the process running", settings->attach_pid);
    for (int64_t left_ns; (left_ns = end_ns - now_ns()) > 0 && !has_ended(settings->attach_pid);)
        if (sigtimedwait(stop_signals, NULL, &(struct timespec){0, MIN(left_ns, END_CHECK_NS)}) > 0)
            return;
}

static bool sample(const struct run_settings *settings, struct profile *profile, GError **error)
{
    struct sampler_settings wanted = settings_for_sampler(settings);
    g_autoptr(Sampler) sampler = sampler_new(&wanted);
    sigset_t stop_signals;

    /* For good, so that a second Ctrl-C cannot cost the profile. */
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    session_suit_ourselves();
    if (!sampler_attach(sampler, settings->attach_pid, error))
        return false;
    await_end(settings, &stop_signals);
    sampler_stop(sampler);

    struct binaries *binaries = binaries_new();

    sampler_export(sampler, binaries, NULL, profile);
    binaries_stamp_sources(binaries, profile);
    binaries_free(binaries);
    return true;
}

bool attach_and_profile(const struct run_settings *settings, GError **error)
{
    pid_t pid = settings->attach_pid;
    g_autofree char *path = settings_output_path(settings, DEFAULT_PROFILE_PATH, pid),
                    *command = command_of(pid);
    g_autoptr(Profile) profile = profile_new();

    if (!settings->time && settings->event_count == 0)
        return misused(error, "only time and events can be sampled in a process that is already running");
    profile->producer = profile_string(profile, "mprof " MPROF_VERSION);
    profile->command = profile_string(profile, command);
    profile_warn(profile, "", "process %d was already running, so it has time only: no calls and no memory",
                 pid);
    if (!check_process(pid, error) || !output_check(path, error) || !sample(settings, profile, error))
        return false;
    profile->default_metric = 0;
    if (profile->samples->len == 0)
        profile_warn(profile, "",
                     "it hardly ran, so there are no samples; --clock=real shows where it waits");
    if (!save_profile(profile, path, true, error))
        return false;
    if (!settings->quiet)
        summary_print(profile, path);
    return true;
}
