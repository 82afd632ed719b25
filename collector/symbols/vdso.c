// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/vdso.h"

#include <sys/auxv.h>
#include <sys/mman.h>

struct image *vdso_open(void)
{
	const Elf64_Ehdr *header = INT_KEY(getauxval(AT_SYSINFO_EHDR));
	int fd __autoclose = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
	struct image *image;
	ssize_t size;

	if (fd < 0)
		return NULL;
	/* The whole file is mapped, and it ends with its section headers. */
	size = (ssize_t)header->e_shoff + (ssize_t)header->e_shnum * header->e_shentsize;
	if (write(fd, header, size) != size ||
	    image_open_fd(g_steal_fd(&fd), "[vdso]", NULL, &image))
		return NULL;
	return image;
}
