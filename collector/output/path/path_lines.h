/* SPDX-License-Identifier: GPL-2.0-only */
/* The words for waits and for a path's lines. Texts are unescaped, and the caller frees them. */
#ifndef OUTPUT_PATH_PATH_LINES_H
#define OUTPUT_PATH_PATH_LINES_H

#include "output/labels.h"
#include "query/explanation.h"

/* A path, "tcp A > B", "pipe:7", "futex cache", "child cc1/12"; NULL if nothing is known. */
char *wait_object_text(struct catalog *catalog, const struct wait_object *object);
/* " in function > syscall(object)", or as much of it as is known. */
void wait_append(GString *text, struct catalog *catalog, const struct wait *wait);

/* As files_worked_on(), if the line stands for several processes of one name. */
GArray *path_line_files(struct catalog *catalog, const struct path_line *line);
/* "refresher/130 in refresh_cache > clock_nanosleep" */
char *path_line_text(struct catalog *catalog, const struct path_line *line);
/* Strings such as "worker/131 waits for it in cache_get > futex(cache)". */
GPtrArray *path_line_notes(struct catalog *catalog, const struct path_line *line);

/* "refresher in refresh_cache > clock_nanosleep" */
char *contrast_text(struct catalog *catalog, const struct contrast *contrast);
/* "client/1 > nginx/12 > worker/131" */
char *route_text(struct catalog *catalog, const struct route *route);
/* "curl/8 was killed at 1.00 s by timeout/7; ..."; NULL if there was no deadline. */
char *deadline_text(const struct explanation *explanation);
/* "postgres at 127.0.0.1:5432" */
char *round_trip_peer_text(const struct peer_trips *peer);
/* "fetch_page, slowest of 40 calls", "the command" */
char *subject_title(const struct subject *subject);

#endif
