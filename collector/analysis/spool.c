// SPDX-License-Identifier: GPL-2.0-only
#include "analysis/spool.h"

#include <fcntl.h>
#include <stdlib.h>

struct adopted {
	void *object;
	void (*release)(void *object);
};

struct spool *spool_create(u64 memory_budget)
{
	struct spool *spool = g_new0(struct spool, 1);

	spool->pages = g_ptr_array_new_with_free_func(g_free);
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

u64 spool_spilled_bytes(const struct spool *spool)
{
	u64 full_pages = spool->pages->len ? spool->pages->len - 1 : 0;

	return (full_pages - MIN(full_pages, spool->resident_pages)) * SPOOL_PAGE_SIZE;
}

static int open_spill_file(void)
{
	g_autofree char *path = g_build_filename(spill_directory(), "wakeline-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

static off_t file_offset(const struct spool *spool, u64 offset)
{
	return (off_t)(offset - spool->resident_pages * SPOOL_PAGE_SIZE);
}

static void spill_page(struct spool *spool, const u8 *page, u64 offset)
{
	if (spool->fd < 0 && !spool->error)
		spool->fd = open_spill_file();
	if (spool->fd < 0 && !spool->error)
		spool->error = errno;
	for (size_t done = 0; !spool->error && done < SPOOL_PAGE_SIZE;) {
		ssize_t written = pwrite(spool->fd, page + done, SPOOL_PAGE_SIZE - done,
					 file_offset(spool, offset + done));

		if (written > 0)
			done += written;
		else if (errno != EINTR)
			spool->error = errno;
	}
}

static void next_page(struct spool *spool)
{
	guint count = spool->pages->len;
	u8 *page;

	if (count > spool->resident_pages) {
		page = g_steal_pointer(&spool->pages->pdata[count - 1]);
		spill_page(spool, page, (u64)(count - 1) * SPOOL_PAGE_SIZE);
		spool->evictions++;
	} else {
		page = g_malloc0(SPOOL_PAGE_SIZE + SPOOL_SLACK);
	}
	g_ptr_array_add(spool->pages, page);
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
	got = pread(spool->fd, slot->bytes, SPOOL_PAGE_SIZE,
		    file_offset(spool, page * SPOOL_PAGE_SIZE));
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
