#include "profiler/formats/load.h"

#include "profiler/formats/format.h"
#include "profiler/formats/mercury/files.h"

#include <elf.h>

static void (*recover_profile)(const char *path);

void profile_load_set_recovery(void (*recover)(const char *path))
{
    recover_profile = recover;
}

static struct input *open_path(const char *path, GError **error)
{
    if (recover_profile && !g_str_equal(path, "-"))
        recover_profile(path);
    return input_open(path, error);
}

static bool is_program(struct input *input)
{
    struct span head = input_head(input);

    return span_take(&head, ELFMAG);
}

bool profile_load_is_program(const char *path)
{
    g_autoptr(Input) input = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? input_open(path, NULL) : NULL;

    return input && is_program(input);
}

struct path_list {
    char *const *next, *const *end;
    const char *program; /* the last executable among those passed */
};

/* One of Mercury's files stands for its folder, and `Prof.*` in the shell names the one run several times. */
static struct profile *load_mercury_run(struct path_list *paths, GError **error)
{
    const char *path = *paths->next;
    g_autofree char *folder = g_path_get_dirname(path);
    struct profile *profile = mercury_load(&(struct mercury_files){.folder = folder}, error);

    paths->next += mercury_count_files_of_run(paths->next, paths->end - paths->next);
    if (profile)
        mercury_prefer_file(profile, path);
    return profile;
}

/* Reads the next file that is not a program. */
static struct profile *load_next(struct path_list *paths, GError **error)
{
    while (paths->next < paths->end) {
        if (mercury_is_usual_file(*paths->next))
            return load_mercury_run(paths, error);

        const char *path = *paths->next++;
        if (mercury_has_files(path))
            return mercury_load(&(struct mercury_files){.folder = path}, error);

        g_autoptr(Input) input = open_path(path, error);

        if (!input)
            return NULL;
        if (!is_program(input)) {
            input_set_program(input, paths->program);
            return format_read(input, error);
        }
        paths->program = path;
    }
    g_set_error(
        error, MPROF_ERROR, ERROR_INPUT,
        "%s: this is a program, not a profile; profile it with 'mprof run', or name its gmon.out after it",
        paths->program);
    return NULL;
}

static struct profile *load_default(GError **error)
{
    if (recover_profile)
        recover_profile(DEFAULT_PROFILE_PATH);
    if (g_file_test(DEFAULT_PROFILE_PATH, G_FILE_TEST_EXISTS)) {
        g_autoptr(Input) input = input_open(DEFAULT_PROFILE_PATH, error);
        return input ? format_read(input, error) : NULL;
    }
    if (mercury_has_files(NULL))
        return mercury_load(&(struct mercury_files){0}, error);
    g_set_error(error, MPROF_ERROR, ERROR_INPUT,
                "there is no " DEFAULT_PROFILE_PATH
                " here; make one with 'mprof run PROGRAM', or name a file");
    return NULL;
}

struct profile *profile_load(char *const *paths, size_t count, GError **error)
{
    if (count == 0)
        return load_default(error);

    struct path_list list = {paths, paths + count, NULL};
    return load_next(&list, error);
}
