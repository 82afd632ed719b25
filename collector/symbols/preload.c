// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/preload.h"

#include "symbols/image_private.h"

/* Compressed DWARF grows about this much. */
#define USUAL_EXPANSION 4

static u64 section_bytes(const struct image *image, const char *name)
{
	GElf_Shdr header;

	if (!image || !elf_section_named(image_elf(image), name, &header) ||
	    header.sh_type == SHT_NOBITS)
		return 0;
	return header.sh_size * (header.sh_flags & SHF_COMPRESSED ? USUAL_EXPANSION : 1);
}

u64 image_preload_bytes(struct image *image, enum loaded wanted)
{
	const struct image *debug = image_debug(image);
	u64 bytes = 0;

	if (!image->functions)
		bytes += section_bytes(image, ".symtab") + section_bytes(image, ".dynsym") +
			 section_bytes(image, ".gnu_debugdata") * USUAL_EXPANSION +
			 section_bytes(image, ".gopclntab") + section_bytes(debug, ".symtab");
	if (!image->read_cfi)
		bytes += section_bytes(image, ".eh_frame");
	if (wanted == LOADED_LINES && !image->units)
		bytes += section_bytes(image, ".debug_info") + section_bytes(debug, ".debug_info");
	return bytes;
}

bool image_lines_are_packed(struct image *image)
{
	GElf_Shdr header;

	return !image->units && !section_bytes(image, ".debug_info") && image_debug(image) &&
	       elf_section_named(image_elf(image->debug), ".debug_info", &header) &&
	       header.sh_flags & SHF_COMPRESSED;
}

static struct image *open_again(const struct image *image)
{
	g_autofree char *root = image_root_fd(image) < 0 ?
					NULL :
					g_strdup_printf("/proc/self/fd/%d", image_root_fd(image));
	int fd = fcntl(image_borrow_fd(image), F_DUPFD_CLOEXEC, 0);
	struct image *again;

	if (fd < 0 || image_open_fd(fd, image->path, root, &again))
		return NULL;
	/* Or this thread might find it idle, and close it under the other. */
	image_file_disown(again->file);
	return again;
}

struct image *image_open_twin(struct image *image)
{
	struct image *twin = open_again(image);

	if (!twin)
		return NULL;
	twin->looked_for_debug = true;
	twin->debug = image_debug(image) ? open_again(image->debug) : NULL;
	return twin;
}

void image_preload(struct image *twin, enum loaded wanted)
{
	u64 start, size;
	size_t count;

	names_all(image_functions(twin), &count);
	image_cfi(twin);
	image_unwind_range(twin, 0, &start, &size);
	if (wanted == LOADED_LINES)
		image_unit_at(twin, 0);
}

/* Whoever used a descriptor last is the one to close it when it is idle. */
static void adopt_descriptors(struct image *image)
{
	struct image *debug = image->debug;
	struct image *all[] = { image, image->shared_debug, debug,
				debug ? debug->shared_debug : NULL };

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i])
			image_borrow_fd(all[i]);
}

void image_take_preloaded(struct image *image, struct image *twin)
{
	adopt_descriptors(twin);
	if (!image->functions) {
		image->functions = g_steal_pointer(&twin->functions);
		image->variables = g_steal_pointer(&twin->variables);
	}
	if (!image->read_cfi) {
		image->cfi = g_steal_pointer(&twin->cfi);
		image->read_cfi = true;
	}
	if (!image->unwind_ranges)
		image->unwind_ranges = g_steal_pointer(&twin->unwind_ranges);
	if (!image->units && twin->units) {
		image->units = g_steal_pointer(&twin->units);
		image->dwarf_strings = twin->dwarf_strings;
	}
	/* What was taken points into the twin's memory. */
	image->twins = g_slist_prepend(image->twins, twin);
}
