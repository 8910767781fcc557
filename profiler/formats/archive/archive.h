/* Archived text reports: our own, Mercury's, and GNU and BSD gprof's. Their figures stand as printed. */
#pragma once

#include "profiler/formats/format.h"

extern const struct format archive_format;
