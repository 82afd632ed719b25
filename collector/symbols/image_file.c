// SPDX-License-Identifier: GPL-2.0-only
/*
 * The descriptors of images. A recording may meet thousands of files, and must be able
 * to read each one later, even if it has been deleted or its container has gone. So an
 * image that has not been used for a while swaps its descriptor for a mapping of one
 * page. That keeps the file alive, and /proc/self/map_files opens it again:
 *
 *	open	fd 7, an Elf on fd 7
 *	closed	a page at 0x7f00; all that the Elf has read stays valid
 *	open	fd 12, from /proc/self/map_files/7f00-7f01; a second Elf, if one is asked for
 *
 * That takes privileges. Without them the file is opened again by its name.
 */
#include <sys/mman.h>

#include "symbols/image_private.h"

#define MAX_OPEN_IMAGES 32

/* One descriptor for all the images of a container. */
struct root {
	int fd;
	struct stat stat;
	unsigned int users;
};

/* Guards these lists and every struct image_file, since any thread may ask for a descriptor. */
static GMutex lock;
static GQueue closable = G_QUEUE_INIT; /* the most recently used first */
static GSList *roots;

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static struct root *take_root(const char *path)
{
	struct stat own, other;
	struct root *root;
	int fd;

	if (!path || stat("/", &own) || stat(path, &other) || is_same_file(&own, &other))
		return NULL;
	for (GSList *at = roots; at; at = at->next) {
		root = at->data;
		if (is_same_file(&root->stat, &other)) {
			root->users++;
			return root;
		}
	}
	fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	root = g_new(struct root, 1);
	*root = (struct root){ fd, other, 1 };
	roots = g_slist_prepend(roots, root);
	return root;
}

static void drop_root(struct root *root)
{
	if (!root || --root->users)
		return;
	roots = g_slist_remove(roots, root);
	close(root->fd);
	g_free(root);
}

static void unlist(struct image_file *file)
{
	if (file->link.data)
		g_queue_unlink(&closable, &file->link);
	file->link.data = NULL;
}

/* -1 if it cannot be opened again. */
static int use(struct image_file *file)
{
	struct stat now;

	if (file->fd < 0) {
		file->fd = open_in_root(-1, file->way_back);
		if (file->fd >= 0 && !file->page &&
		    (fstat(file->fd, &now) || !is_same_file(&now, &file->stat))) {
			close(file->fd);
			file->fd = -1;
		}
	}
	unlist(file);
	file->user = g_thread_self();
	if (file->fd >= 0 && !file->stays_open) {
		file->link.data = file;
		g_queue_push_head_link(&closable, &file->link);
	}
	return file->fd;
}

struct image_file *image_file_create(int fd, const char *root)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	struct image_file *file = g_new0(struct image_file, 1);

	file->fd = fd;
	file->root = take_root(root);
	if (fd >= 0)
		use(file);
	return file;
}

static void end_elf(void *elf)
{
	elf_end(elf);
}

void image_file_destroy(struct image_file *file)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	unlist(file);
	drop_root(file->root);
	elf_end(file->elf);
	g_slist_free_full(file->earlier_elves, end_elf);
	if (file->page)
		munmap(file->page, getpagesize());
	close_if_open(&file->fd);
	g_free(file->way_back);
	g_free(file);
}

static bool find_way_back(struct image_file *file)
{
	/* Shared, because uprobes are put into private mappings. */
	char *page = mmap(NULL, getpagesize(), PROT_NONE, MAP_SHARED, file->fd, 0);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file->fd);
	g_autofree char *path = NULL;
	struct stat found;

	if (page != MAP_FAILED) {
		path = g_strdup_printf("/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR,
				       (uintptr_t)page, (uintptr_t)page + getpagesize());
		if (!stat(path, &found)) {
			file->page = page;
			file->way_back = g_steal_pointer(&path);
			return true;
		}
		munmap(page, getpagesize());
		g_free(path);
	}
	path = g_file_read_link(link, NULL);
	if (path && !stat(path, &found) && is_same_file(&found, &file->stat))
		file->way_back = g_steal_pointer(&path);
	return file->way_back;
}

static void close_for_now(struct image_file *file)
{
	unlist(file);
	file->stays_open = !file->way_back && !find_way_back(file);
	if (file->stays_open)
		return;
	if (file->elf) {
		elf_cntl(file->elf, ELF_C_FDDONE);
		file->earlier_elves =
			g_slist_prepend(file->earlier_elves, g_steal_pointer(&file->elf));
	}
	close(file->fd);
	file->fd = -1;
}

void images_close_idle(void)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	for (GList *at = closable.tail, *before; at && closable.length > MAX_OPEN_IMAGES;
	     at = before) {
		struct image_file *file = at->data;

		before = at->prev;
		/* Another thread may be in the middle of reading its own. */
		if (file->user == g_thread_self())
			close_for_now(file);
	}
}

void image_file_disown(struct image_file *file)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	file->user = NULL;
}

int image_fd(const struct image *image)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	image->file->stays_open = true;
	return use(image->file);
}

int image_borrow_fd(const struct image *image)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

	return use(image->file);
}

int image_root_fd(const struct image *image)
{
	return image->file->root ? image->file->root->fd : -1;
}

Elf *image_elf(const struct image *image)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	struct image_file *file = image->file;

	/* Not mapped: a file that is cut short while we hold it must not raise SIGBUS. */
	if (use(file) >= 0 && !file->elf && S_ISREG(file->stat.st_mode))
		file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	return file->elf;
}

const struct stat *image_stat(const struct image *image)
{
	return &image->file->stat;
}

bool image_has_changed(const struct image *image)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
	const struct image_file *file = image->file;
	struct stat now;

	return (file->fd >= 0 ? fstat(file->fd, &now) : stat(file->way_back, &now)) ||
	       now.st_size != file->stat.st_size ||
	       memcmp(&now.st_mtim, &file->stat.st_mtim, sizeof(now.st_mtim)) != 0;
}
