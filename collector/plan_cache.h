/* Plans are kept in the user's cache, since a large module takes seconds to decode. */
#pragma once

#include "collector/planner.h"

/* What planner_plan gives, as bytes that start with a struct plan. */
GBytes *plan_cache_plan(struct binary *binary, const struct plan_request *request);
