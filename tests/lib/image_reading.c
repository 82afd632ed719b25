// SPDX-License-Identifier: GPL-2.0-only
#include "image_reading.h"

#include "capture/probes/plan.h"
#include "capture/usdt/usdt.h"
#include "symbols/inlines.h"
#include "symbols/python.h"
#include "symbols/unwind.h"

/* Where a sanitizer sees it, unlike a read inside a library. */
static void touch(const char *text)
{
	volatile size_t length = strlen(text);

	(void)length;
}

static void read_probes(struct image *image)
{
	g_autoptr(GPtrArray) sites = usdt_sites(image);

	for (guint i = 0; i < sites->len; i++) {
		const struct usdt_site *site = sites->pdata[i];

		usdt_matches(site, "*", "a-b");
		for (guint n = 0; n < site->arguments->len; n++) {
			const struct usdt_argument *argument =
				&g_array_index(site->arguments, struct usdt_argument, n);

			g_free(usdt_type_name(argument));
			arch_parse_operand(image, site, argument);
		}
	}
}

static void unwind_from(struct image *image, u64 address)
{
	static const u64 stack[64] = { 1 << 12, 1 << 12 | 64 };
	struct unwind_rule *rule = unwind_rule_create(image, address) ?:
					   unwind_rule_without_table(image, address, address % 2);
	struct unwind_state state;
	struct plain_rule plain;

	if (!rule)
		return;
	unwind_resume(&state, address, 1 << 12, 1 << 12 | 32, stack, sizeof(stack));
	unwind_rule_is_plain(rule, &plain);
	unwind_step(&state, rule);
	unwind_rule_destroy(rule);
}

static void read_place(struct image *image, u64 address)
{
	g_autoptr(GArray) calls = inlines_at(image, address);
	u64 start, size;
	const char *file;
	u32 line;

	for (guint i = 0; i < calls->len; i++)
		touch(g_array_index(calls, struct inlined_call, i).file);
	if (image_source_line(image, address, &file, &line))
		touch(file);
	image_unwind_range(image, address, &start, &size);
	unwind_from(image, address);
}

static bool read_function(struct image *image, struct name *name)
{
	struct function_plan *plan;
	struct signature signature;

	touch(names_readable(image_functions(image), name));
	g_free(readable_signature(name->raw));
	image_signature(image, name->address, &signature);
	read_place(image, name->address);
	read_place(image, name->address + name->size / 2);
	if (name->flags & NAME_IFUNC)
		g_array_unref(plan_ifunc_choices(image, name));
	if (plan_function(image, name->address, name->size, 0, &plan))
		return false;
	plan_destroy(plan);
	return true;
}

size_t image_read_everything(struct image *image, size_t most_functions)
{
	size_t count, planned = 0;
	struct name *names = names_all(image_functions(image), &count);

	g_strfreev(image_run_path(image));
	python_layout(image, &(struct wl_python){});
	image_symbol_starting(image, "ma");
	image_debug_path(image);
	arch_import_stub(image, image_import_slot(image, "usleep"));
	read_probes(image);
	read_place(image, image_entry_point(image));
	for (size_t i = 0; i < MIN(count, most_functions); i++)
		planned += read_function(image, &names[i]);
	return planned;
}
