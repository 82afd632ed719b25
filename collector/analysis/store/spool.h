/* SPDX-License-Identifier: GPL-2.0-only */
/* Bytes that are written once and read back: in memory up to a budget, then on disk. */
#ifndef ANALYSIS_STORE_SPOOL_H
#define ANALYSIS_STORE_SPOOL_H

#include "base/base.h"

#define SPOOL_DEFAULT_BUDGET (UINT64_C(256) << 20)
#define SPOOL_PAGE_SIZE (1U << 14)
#define SPOOL_SLACK 8
#define SPOOL_CACHED_PAGES 256

/* Pages on their way to the file. */
struct spool_batch {
	u8 *bytes;
	u64 first_page;
	int fd;
	off_t offset;
	GThread *writer; /* NULL unless it is being written */
	int error;
};

struct spool {
	u64 spilled_bytes;
	u64 evictions; /* what spool_read() gave is good until this changes */

	/* private */
	GPtrArray *pages; /* NULL where the page is in the file */
	size_t used; /* of the last page */
	u64 resident_pages; /* those after them are filled in the two batches by turns */
	struct spool_batch batches[2];
	int fd;
	int error; /* an errno */
	struct {
		u64 page;
		u8 *bytes;
	} cached[SPOOL_CACHED_PAGES];
	void *shared;
	GArray *adopted;
};

struct spool *spool_create(u64 memory_budget);
void spool_destroy(struct spool *spool);

/* 0, or the first failure to write or read the file, with its message. */
int spool_error(const struct spool *spool);

/* For series. size is at most SPOOL_PAGE_SIZE; the result is what spool_read() takes. */
u64 spool_write(struct spool *spool, const void *bytes, size_t size);
/* NULL after a failure. At least SPOOL_SLACK more bytes may be loaded from behind those. */
const void *spool_read(struct spool *spool, u64 offset);
/* Has release() called on the object when the spool is destroyed. */
void spool_adopt(struct spool *spool, void *object, void (*release)(void *object));
/* Zeroed memory that all the spool's series share. Every caller gives the same size. */
void *spool_shared(struct spool *spool, size_t size);

#endif
