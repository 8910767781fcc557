/* A profile as one HTML page that loads nothing else. */
#pragma once

#include "report/report.h"

bool report_write_html(const struct report *report, FILE *out, GError **error);
