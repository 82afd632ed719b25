/* SPDX-License-Identifier: GPL-2.0-only */
/* Critical paths as JSON. Each function writes members into an open object. */
#ifndef OUTPUT_PATH_JSON_H
#define OUTPUT_PATH_JSON_H

#include "analysis/path_calls.h"
#include "output/json.h"

/* pid, tid, comm and host. */
void thread_identity_json(struct json *json, struct catalog *catalog, const struct thread *thread);

/* The thread, start_ns, end_ns, and at most limit segments; 0 for all. */
void path_json(struct json *json, struct paths *paths, const struct path *path, u64 limit);

/* wall_ns, by_state, summary, inferred_links, unrecorded, and at most limit of by_thread. */
void path_summary_json(struct json *json, const struct path_summary *summary, u64 limit);

/* The sum of all calls as above, and tail, median and contrast. */
void call_paths_json(struct json *json, const struct call_paths *result);

#endif
