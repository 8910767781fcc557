/*
 * A binary's DWARF, open in libdwarf. All that differs between libdwarf's versions is behind this header.
 */
#pragma once

#include "profiler/symbols/binary.h"

#include <dwarf.h>
#include <libdwarf.h>

struct dwarf_file {
    Dwarf_Debug debug;       /* NULL if it could not be opened */
    struct dwarf_file *alt;  /* what dwz moved to a shared file, or NULL */
    GHashTable *file_lists;  /* for die_file_name */
    char *problem;           /* why something could not be read, or NULL */
    uint64_t inflated_bytes; /* how much had to be decompressed */
    Dwarf_Error error;       /* for DWARF_CALL */
    struct dwarf_input *input;
};

/*
 * From the binary itself or its separate debug file, which must stay open; NULL if neither has DWARF.
 * Location lists are large, and are read only if `with_locations`.
 */
struct dwarf_file *dwarf_file_open(struct binary *binary, bool with_locations);
void dwarf_file_close(struct dwarf_file *file);

/* Whether dwarf_file_open would find anything, at almost no cost. */
bool dwarf_file_exists(struct binary *binary);

/* Calls libdwarf, adding the error argument. True for DW_DLV_OK; an error becomes the file's problem. */
#define DWARF_CALL(file, function, ...) dwarf_file_check(file, function(__VA_ARGS__, &(file)->error))
bool dwarf_file_check(struct dwarf_file *file, int result);

/* Keeps the first problem. */
void dwarf_file_complain(struct dwarf_file *file, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A section that libdwarf has loaded; NULL and a size of 0 otherwise. */
const uint8_t *dwarf_file_section(const struct dwarf_file *file, const char *name, size_t *size);

void dwarf_file_free_ranges(struct dwarf_file *file, Dwarf_Ranges *ranges, Dwarf_Signed count);
void dwarf_file_free_locations(Dwarf_Loc_Head_c list);
