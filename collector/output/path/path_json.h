/* SPDX-License-Identifier: GPL-2.0-only */
/* Critical paths as JSON. Each function writes members into an open object. */
#ifndef OUTPUT_PATH_PATH_JSON_H
#define OUTPUT_PATH_PATH_JSON_H

#include "output/format/json.h"
#include "output/path/path_lines.h"

/* pid, tid, comm and host. */
void thread_identity_json(struct json *json, struct catalog *catalog, const struct thread *thread);
/* "file", if its command line names one that it compiles or makes. */
void file_json(struct json *json, struct catalog *catalog, const struct process *process);

/* The path's thread, start_ns and end_ns, and "subject", which says why it was chosen. */
void subject_json(struct json *json, const struct explanation *explanation);
void path_segments_json(struct json *json, struct paths *paths, const struct path *path);

/* wall_ns, by_state, summary, inferred_links, unrecorded, and at most limit of by_thread. */
void path_summary_json(struct json *json, const struct path_summary *summary, u64 limit);

/* "deadline", if the summary passes one. */
void deadline_json(struct json *json, const struct explanation *explanation, u64 limit);

/* The sum of all calls or requests as above, and tail, median and contrast. */
void path_bands_json(struct json *json, const struct explanation *explanation);

#endif
