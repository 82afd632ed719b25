// SPDX-License-Identifier: GPL-2.0-only
/* The output of nm and a JIT compiler's perf map, through the look-ups and the demanglers. */
#include <fcntl.h>

#include "input_file.h"
#include "symbols/names.h"
#include "symbols/perf_map.h"

static bool holds(const struct name *name, u64 address)
{
	return address >= name->address && address - name->address < MAX(name->size, 1);
}

/* The index must agree with a look at every entry. */
static void check_address(struct names *names, u64 address)
{
	size_t count;
	const struct name *all = names_all(names, &count), *found = names_at(names, address);

	if (found && !holds(found, address))
		abort();
	for (size_t i = 0; address != UINT64_MAX && i < count; i++)
		if (holds(&all[i], address) && (!found || found->address < all[i].address))
			abort();
}

static void check_and_destroy(struct names *names)
{
	size_t count;
	struct name *all = names_all(names, &count);

	for (size_t i = 0; i < count; i++) {
		if (!names_find(names, all[i].raw))
			abort();
		names_readable(names, &all[i]);
		g_free(readable_signature(all[i].raw));
		check_address(names, all[i].address);
		check_address(names, all[i].address + all[i].size);
	}
	names_destroy(names);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	struct names *listed = names_create();
	struct perf_map *compiled = perf_map_create();
	g_autofree char *label = g_strndup((const char *)bytes, size);
	struct jit_name name = jit_name_parse(label ?: "");
	const struct jit_code *code;
	const char *path = input_file(bytes, size / 2);
	__autoclose int fd = open(path, O_RDONLY);
	u64 address = g_ascii_strtoull(label ?: "", NULL, 16);

	/* A perf map is read while it grows. */
	perf_map_read(compiled, fd);
	input_file(bytes, size);
	perf_map_read(compiled, fd);
	code = perf_map_find(compiled, address);
	if (code && (address < code->start || address >= code->end))
		abort();
	perf_map_destroy(compiled);
	jit_name_release(&name);

	names_read_nm(listed, path);
	check_and_destroy(listed);
	return 0;
}
