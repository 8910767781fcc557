/* A profile, or a comparison of two, as one HTML page that loads nothing else. */
#pragma once

#include "report/diff/comparison.h"
#include "report/report.h"

bool report_write_html(const struct report *report, FILE *out, GError **error);
bool comparison_write_html(const struct comparison *comparison, FILE *out, GError **error);
