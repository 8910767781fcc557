/* Finding a binary's separate debug file, in the places where GDB looks. */
#include "profiler/symbols/binary_private.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <zlib.h>

/* The folders of MPROF_DEBUG_PATH, then the system's. */
static GStrv debug_roots(void)
{
    const char *extra = g_getenv("MPROF_DEBUG_PATH");
    g_autofree char *list =
        g_strconcat(extra ? extra : "", extra && *extra ? ":" : "", "/usr/lib/debug", NULL);
    return g_strsplit(list, ":", -1);
}

static struct binary *open_by_build_id(const char *id)
{
    if (!*id)
        return NULL;
    g_auto(GStrv) roots = debug_roots();
    for (char **root = roots; *root; root++) {
        g_autofree char *path = g_strdup_printf("%s/.build-id/%.2s/%s.debug", *root, id, id + 2);
        g_autoptr(Binary) file = binary_open(path, NULL);
        if (file && g_str_equal(binary_build_id(file), id))
            return g_steal_pointer(&file);
    }
    return NULL;
}

static bool has_crc(const struct binary *file, uint32_t expected)
{
    struct stat status;
    if (fstat(file->fd, &status) != 0)
        return false;
    uint8_t block[64 * 1024];
    uLong crc = 0;
    for (off_t at = 0; at < status.st_size; at += sizeof block) {
        size_t size = MIN(sizeof block, (size_t)(status.st_size - at));
        if (!binary_read(file, block, at, size))
            return false;
        crc = crc32(crc, block, size);
    }
    return crc == expected;
}

static GPtrArray *debuglink_paths(const struct binary *binary, const char *name)
{
    g_autofree char *real_path = realpath(binary->path, NULL);
    g_autofree char *folder = g_path_get_dirname(real_path ? real_path : binary->path);
    g_auto(GStrv) roots = debug_roots();
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    /* A link may name the binary itself, and mean the file of that name in another folder. */
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    if (g_strcmp0(beside, real_path) != 0)
        g_ptr_array_add(paths, g_steal_pointer(&beside));
    g_ptr_array_add(paths, g_build_filename(folder, ".debug", name, NULL));
    for (char **root = roots; *root; root++) {
        g_ptr_array_add(paths, g_build_filename(*root, folder, name, NULL));
        g_ptr_array_add(paths, g_build_filename(*root, name, NULL));
    }
    return paths;
}

/* The section holds a file name, padding, and that file's CRC. */
static struct binary *open_by_debuglink(const struct binary *binary)
{
    GElf_Shdr header;
    Elf_Data *link = elf_getdata(binary_section(binary, ".gnu_debuglink", &header), NULL);
    uint32_t crc;
    if (!link || link->d_size <= sizeof crc || !memchr(link->d_buf, '\0', link->d_size - sizeof crc))
        return NULL;
    memcpy(&crc, (const char *)link->d_buf + link->d_size - sizeof crc, sizeof crc);

    g_autoptr(GPtrArray) paths = debuglink_paths(binary, link->d_buf);
    for (guint i = 0; i < paths->len; i++) {
        g_autoptr(Binary) file = binary_open(paths->pdata[i], NULL);
        if (file &&
            (binary->build_id ? g_strcmp0(binary->build_id, file->build_id) == 0 : has_crc(file, crc)))
            return g_steal_pointer(&file);
    }
    return NULL;
}

struct binary *binary_debug_file(struct binary *binary)
{
    if (!binary->sought_debug_file) {
        binary->sought_debug_file = true;
        binary->debug_file = open_by_build_id(binary_build_id(binary));
        if (!binary->debug_file)
            binary->debug_file = open_by_debuglink(binary);
    }
    return binary->debug_file;
}

static void append_identity(GString *text, const struct binary *file)
{
    struct stat status = {0};
    fstat(file->fd, &status);
    g_string_append_printf(text, "%s %ju:%ju %jd %jd.%ld\n", binary_build_id(file), (uintmax_t)status.st_dev,
                           (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                           (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

char *binary_fingerprint(struct binary *binary)
{
    GString *text = g_string_new(NULL);
    append_identity(text, binary);
    if (binary_debug_file(binary))
        append_identity(text, binary->debug_file);
    return g_string_free(text, false);
}
