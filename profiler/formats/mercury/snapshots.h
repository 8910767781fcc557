/* Mercury's Prof.Snapshots: the cells that were live at each snapshot, by allocation site. */
#pragma once

#include "profiler/formats/format.h"

/* How the type of the runtime's own cells begins. Reports leave them out unless asked. */
#define MERCURY_RUNTIME_TYPE "runtime struct ("

/* Words are those that the collector would use without profiling, where the file's size map tells. */
extern const struct format mercury_snapshots_format;

/* The same with words as they were recorded, which include a word of profiling overhead in each cell. */
extern const struct format mercury_recorded_snapshots_format;
