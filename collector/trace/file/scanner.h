/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the whole chunks of a file that may be cut, damaged or still growing. */
#ifndef TRACE_FILE_SCANNER_H
#define TRACE_FILE_SCANNER_H

#include "trace/file/format.h"

struct scanner {
	int fd;
	char *path;
	u64 inode;
	u64 size;
	u64 offset; /* of the next chunk */
	struct file_bounds bounds;
	GArray *index;
	GByteArray *payload;
};

/* Takes over the descriptor. Call scanner_release() even if it fails. */
int scanner_open(struct scanner *scanner, int fd, const char *path);
void scanner_release(struct scanner *scanner);

/* Gives the descriptor up, and takes one again provided that the file is still the same. */
void scanner_close(struct scanner *scanner);
int scanner_reopen(struct scanner *scanner, const char *file);

/* Goes to the last checkpoint before this time, if there is one. */
void scanner_seek(struct scanner *scanner, u64 time);

enum scanner_result {
	SCAN_CHUNK,
	SCAN_BAD_PAYLOAD, /* the header is good */
	SCAN_BAD_BYTES, /* skipped, up to the next header */
	SCAN_NO_MORE, /* at least for now */
};

/* Returns one of those or an error. The payload is in scanner->payload. */
int scanner_next(struct scanner *scanner, struct chunk_header *header);

#endif
