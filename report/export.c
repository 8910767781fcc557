#include "report/export.h"

#include "profiler/formats/pprof.h"

/* The file holds every metric, and opens on the one that was asked for. */
bool report_write_pprof(const struct report *report, FILE *out, GError **error)
{
    struct profile view = *report->profile;

    view.default_metric = report->metric;
    return pprof_write(&view, out, error);
}
