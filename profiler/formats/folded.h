/* Folded stacks, as flame graph tools use them: "main;parse;term 12", a stack a line. */
#pragma once

#include "profiler/formats/format.h"

extern const struct format folded_format;
