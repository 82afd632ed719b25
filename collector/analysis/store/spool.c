// SPDX-License-Identifier: GPL-2.0-only
/*
 * Pages stay in memory until the budget is used up. Later ones are filled in two batches by
 * turns, so that one is being written to the file while the other fills:
 *
 *   pages   [ in memory ... ][ in the file ... ][ being written ][ filling ]
 *
 * Pages of the file are read back through a small cache.
 */
#include "analysis/store/spool.h"

#include <fcntl.h>
#include <stdlib.h>

#define BATCH_PAGES 64
#define BATCH_SIZE (BATCH_PAGES * SPOOL_PAGE_SIZE)

struct adopted {
	void *object;
	void (*release)(void *object);
};

struct spool *spool_create(u64 memory_budget)
{
	struct spool *spool = g_new0(struct spool, 1);

	spool->pages = g_ptr_array_new();
	spool->resident_pages = memory_budget / SPOOL_PAGE_SIZE;
	spool->fd = -1;
	spool->adopted = g_array_new(FALSE, FALSE, sizeof(struct adopted));
	return spool;
}

void spool_destroy(struct spool *spool)
{
	if (!spool)
		return;
	for (guint i = 0; i < spool->adopted->len; i++) {
		struct adopted *adopted = &g_array_index(spool->adopted, struct adopted, i);

		adopted->release(adopted->object);
	}
	g_array_unref(spool->adopted);
	for (size_t i = 0; i < ARRAY_SIZE(spool->batches); i++) {
		g_clear_pointer(&spool->batches[i].writer, g_thread_join);
		g_free(spool->batches[i].bytes);
	}
	for (guint i = 0; i < MIN(spool->pages->len, spool->resident_pages); i++)
		g_free(spool->pages->pdata[i]);
	g_ptr_array_unref(spool->pages);
	close_if_open(&spool->fd);
	for (int i = 0; i < SPOOL_CACHED_PAGES; i++)
		g_free(spool->cached[i].bytes);
	g_free(spool->shared);
	g_free(spool);
}

/* Not /tmp by default, which is often memory too. */
static const char *spill_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/var/tmp";
}

int spool_error(const struct spool *spool)
{
	if (!spool->error)
		return 0;
	return fail(-spool->error, "this trace needs scratch space in %s: %s; %s",
		    spill_directory(), strerror(spool->error), "set TMPDIR to another directory");
}

static int open_spill_file(void)
{
	g_autofree char *path = g_build_filename(spill_directory(), "wakeline-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

static off_t file_offset(const struct spool *spool, u64 page)
{
	return (off_t)((page - spool->resident_pages) * SPOOL_PAGE_SIZE);
}

static void *write_batch(void *context)
{
	struct spool_batch *batch = context;

	for (off_t done = 0; !batch->error && done < BATCH_SIZE;) {
		ssize_t written = pwrite(batch->fd, batch->bytes + done, BATCH_SIZE - done,
					 batch->offset + done);

		if (written > 0)
			done += written;
		else if (errno != EINTR)
			batch->error = errno;
	}
	return NULL;
}

/* In a thread, or a long trace would take longer for each event than a short one. */
static void start_spilling(struct spool *spool, struct spool_batch *batch)
{
	if (spool->fd < 0 && !spool->error)
		spool->fd = open_spill_file();
	if (spool->fd < 0 && !spool->error)
		spool->error = errno;
	if (spool->error)
		return;
	batch->fd = spool->fd;
	batch->offset = file_offset(spool, batch->first_page);
	batch->writer = g_thread_try_new("wakeline-spill", write_batch, batch, NULL);
	if (!batch->writer)
		write_batch(batch);
}

/* Until now its pages could be read where they were. */
static void finish_spilling(struct spool *spool, struct spool_batch *batch)
{
	g_clear_pointer(&batch->writer, g_thread_join);
	spool->error = spool->error ?: batch->error;
	for (u64 i = 0; i < BATCH_PAGES; i++)
		spool->pages->pdata[batch->first_page + i] = NULL;
	spool->spilled_bytes += BATCH_SIZE;
	spool->evictions++;
}

static u8 *page_in_batch(struct spool *spool, u64 page)
{
	u64 number = (page - spool->resident_pages) / BATCH_PAGES;
	struct spool_batch *batch = &spool->batches[number % 2];

	if ((page - spool->resident_pages) % BATCH_PAGES == 0) {
		if (batch->bytes)
			finish_spilling(spool, batch);
		else
			batch->bytes = g_malloc0(BATCH_SIZE + SPOOL_SLACK);
		batch->first_page = page;
		if (number)
			start_spilling(spool, &spool->batches[(number - 1) % 2]);
	}
	return batch->bytes + (page - batch->first_page) * SPOOL_PAGE_SIZE;
}

static void next_page(struct spool *spool)
{
	guint page = spool->pages->len;

	g_ptr_array_add(spool->pages, page < spool->resident_pages ?
					      g_malloc0(SPOOL_PAGE_SIZE + SPOOL_SLACK) :
					      page_in_batch(spool, page));
	spool->used = 0;
}

u64 spool_write(struct spool *spool, const void *bytes, size_t size)
{
	guint last;

	if (!spool->pages->len || spool->used + size > SPOOL_PAGE_SIZE)
		next_page(spool);
	last = spool->pages->len - 1;
	memcpy((u8 *)spool->pages->pdata[last] + spool->used, bytes, size);
	spool->used += size;
	return (u64)last * SPOOL_PAGE_SIZE + spool->used - size;
}

/* A whole page: what was written together is mostly read together. */
static const u8 *fetch_page(struct spool *spool, u64 page)
{
	__auto_type slot = &spool->cached[page % SPOOL_CACHED_PAGES];
	ssize_t got;

	if (spool->error)
		return NULL;
	if (slot->bytes && slot->page == page)
		return slot->bytes;
	if (!slot->bytes)
		slot->bytes = g_malloc0(SPOOL_PAGE_SIZE + SPOOL_SLACK);
	slot->page = page;
	spool->evictions++;
	got = pread(spool->fd, slot->bytes, SPOOL_PAGE_SIZE, file_offset(spool, page));
	if (got == SPOOL_PAGE_SIZE)
		return slot->bytes;
	spool->error = got < 0 ? errno : EIO;
	return NULL;
}

const void *spool_read(struct spool *spool, u64 offset)
{
	const u8 *page = spool->pages->pdata[offset / SPOOL_PAGE_SIZE] ?:
				 fetch_page(spool, offset / SPOOL_PAGE_SIZE);

	return page ? page + offset % SPOOL_PAGE_SIZE : NULL;
}

void spool_adopt(struct spool *spool, void *object, void (*release)(void *object))
{
	struct adopted adopted = { object, release };

	g_array_append_val(spool->adopted, adopted);
}

void *spool_shared(struct spool *spool, size_t size)
{
	if (!spool->shared)
		spool->shared = g_malloc0(size);
	return spool->shared;
}
