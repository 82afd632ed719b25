// SPDX-License-Identifier: GPL-2.0-only
#include "capture/heap/allocator.h"

#include "capture/probes/plan.h"

#define MAX_TAIL_CALLS 8
#define NR_ARGUMENTS 3

struct function {
	const char *name;
	enum allocator_role role;
	u8 size_arguments;
};

static const struct function c_functions[] = {
	{ "malloc", ROLE_ALLOCATE, 0x1 },
	{ "calloc", ROLE_ALLOCATE, 0x3 },
	{ "realloc", ROLE_REALLOCATE, 0x2 },
	{ "posix_memalign", ROLE_ALLOCATE_THROUGH, 0x4 },
	{ "aligned_alloc", ROLE_ALLOCATE, 0x2 },
	{ "memalign", ROLE_ALLOCATE, 0x2 },
	{ "valloc", ROLE_ALLOCATE, 0x1 },
	{ "pvalloc", ROLE_ALLOCATE, 0x1 },
	{ "free", ROLE_FREE },
	/* jemalloc's own */
	{ "mallocx", ROLE_ALLOCATE, 0x1 },
	{ "rallocx", ROLE_REALLOCATE, 0x2 },
	{ "dallocx", ROLE_FREE },
	{ "sdallocx", ROLE_FREE },
};

/* A jemalloc that is linked in: as redis builds it, and as Rust does. */
static const char *const prefixes[] = { "", "je_", "_rjem_" };

struct planning {
	struct image *image;
	const struct allocator_options *options;
	const struct calling_convention *convention;
	struct allocator *allocator;
	GHashTable *probed; /* addresses; a function may have several names */
};

/* Not the dynamic loader's private functions of the same names. */
static const struct name *find_function(struct image *image, const char *prefix, const char *name)
{
	g_autofree char *whole = g_strconcat(prefix, name, NULL);
	const struct name *found = names_find(image_functions(image), whole);

	if (!found || found->flags & NAME_IFUNC ||
	    (found->flags & NAME_LOCAL && !*prefix && !image_is_program(image)))
		return NULL;
	return found;
}

bool image_has_allocator(struct image *image)
{
	for (size_t i = 0; i < ARRAY_SIZE(prefixes) && !arch_check(image); i++)
		if (find_function(image, prefixes[i], "malloc") &&
		    find_function(image, prefixes[i], "free"))
			return true;
	return false;
}

static void add_site(struct planning *planning, u64 address, struct allocator_site site,
		     const struct wl_uprobe_site *record)
{
	struct uprobe_site probe = { .record = *record };

	if (!image_file_offset(planning->image, address, &probe.offset) ||
	    (!record->flags && !g_hash_table_add(planning->probed, INT_KEY(address))))
		return;
	g_array_append_val(planning->allocator->probes, probe);
	g_array_append_val(planning->allocator->sites, site);
}

static void add_exit(struct planning *planning, u64 address, bool by_uretprobe)
{
	const struct wl_uprobe_site record = {
		.flags = by_uretprobe ? WL_SITE_RETURN : 0,
		.nr_values = 1,
		.values = { uprobe_register(planning->convention->result) },
	};

	add_site(planning, address,
		 (struct allocator_site){ SITE_EXIT,
					  .to_return_address = by_uretprobe ? -ARCH_WORD : 0 },
		 &record);
}

/* Its return instructions, and those of the functions that it jumps to. */
static void add_returns(struct planning *planning, const struct function_plan *first)
{
	struct function_plan *plans[MAX_TAIL_CALLS];
	size_t count = 0;

	for (size_t done = 0; done <= count; done++) {
		const GArray *exits = (done ? plans[done - 1] : first)->exits;

		for (guint i = 0; i < exits->len; i++) {
			const struct insn *exit = &g_array_index(exits, struct insn, i);
			bool is_new = exit->target && !plan_contains(first, exit->target);

			if (exit->flow == FLOW_RETURN)
				add_exit(planning, exit->address, false);
			for (size_t n = 0; is_new && n < count; n++)
				is_new = !plan_contains(plans[n], exit->target);
			if (is_new && count < MAX_TAIL_CALLS &&
			    !plan_function(planning->image, exit->target, 0, 0, &plans[count]))
				count++;
		}
	}
	while (count)
		plan_destroy(plans[--count]);
}

/* At the return, the pointer through which the block went is in no register any more. */
static void add_stores(struct planning *planning, const struct function_plan *plan)
{
	for (guint piece = 0; piece < plan->pieces->len; piece++) {
		g_autoptr(GArray) insns =
			decode_around(planning->image,
				      g_array_index(plan->pieces, struct code_range, piece).start);

		for (guint i = 0; insns && i < insns->len; i++) {
			const struct insn *insn = &g_array_index(insns, struct insn, i);
			const struct wl_uprobe_site record = {
				.nr_values = 2,
				.values = { uprobe_register(insn->stored_at),
					    uprobe_register(insn->stored) },
			};

			if (insn->stores_word && insn->stored_at != WL_REG_SP)
				add_site(planning, insn->address,
					 (struct allocator_site){ SITE_STORE }, &record);
		}
	}
}

static void add_function(struct planning *planning, const struct name *name,
			 const struct function *function)
{
	struct wl_uprobe_site record = { .nr_values = NR_ARGUMENTS };
	struct function_plan *plan;

	if (plan_function(planning->image, name->address, name->size,
			  PLAN_KEEP_ARGUMENTS | PLAN_BEFORE_FRAME, &plan)) {
		g_string_append_printf(planning->allocator->unprobed, " %s (%s)", name->raw,
				       failure());
		return;
	}
	if (g_hash_table_contains(planning->probed, INT_KEY(plan->entry.address))) {
		plan_destroy(plan);
		return;
	}
	for (int i = 0; i < NR_ARGUMENTS; i++)
		record.values[i] = uprobe_register(planning->convention->arguments[i]);
	if (function->role != ROLE_FREE) {
		record.stack_bytes = WL_MAX_STACK;
		record.sample_values = function->size_arguments;
		record.sample_bytes = planning->options->sample_bytes;
	}
	add_site(planning, plan->entry.address,
		 (struct allocator_site){ SITE_ENTRY, function->role, function->size_arguments,
					  (s32)plan->entry_depth },
		 &record);

	/* No exception leaves a C allocator, so a uretprobe is safe there, and cheaper. */
	if (function->role == ROLE_ALLOCATE_THROUGH)
		add_stores(planning, plan);
	if (function->role == ROLE_NEW || (function->role != ROLE_FREE &&
					   (planning->options->no_uretprobes || plan->entry_depth)))
		add_returns(planning, plan);
	else if (function->role != ROLE_FREE)
		add_exit(planning, plan->entry.address, true);
	plan_destroy(plan);
}

/* Beside a malloc, these may bypass it. Placement new and delete allocate nothing. */
static void add_operators(struct planning *planning)
{
	static const struct function new = { "new", ROLE_NEW, 0x1 },
				     delete = { "delete", ROLE_FREE };
	size_t count;
	const struct name *names = names_all(image_functions(planning->image), &count);

	for (const struct name *name = names; name < names + count; name++) {
		if (!g_str_has_prefix(name->raw, "_Zn") && !g_str_has_prefix(name->raw, "_Zd"))
			continue;
		if (g_regex_match_simple("^_Zn[wa]m(St11align_val_t)?(RKSt9nothrow_t)?$", name->raw,
					 0, 0))
			add_function(planning, name, &new);
		else if (g_regex_match_simple("^_Zd[la]Pvm?(St11align_val_t)?(RKSt9nothrow_t)?$",
					      name->raw, 0, 0))
			add_function(planning, name, &delete);
	}
}

struct allocator *allocator_plan(struct image *image, const struct allocator_options *options)
{
	struct allocator *allocator = g_new0(struct allocator, 1);
	g_autoptr(GHashTable) probed = g_hash_table_new(NULL, NULL);
	struct planning planning = { image, options, arch_convention(image), allocator, probed };

	allocator->probes = g_array_new(FALSE, FALSE, sizeof(struct uprobe_site));
	allocator->sites = g_array_new(FALSE, FALSE, sizeof(struct allocator_site));
	allocator->unprobed = g_string_new(NULL);
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		for (size_t n = 0; n < ARRAY_SIZE(c_functions); n++) {
			const struct name *name =
				find_function(image, prefixes[i], c_functions[n].name);

			if (name)
				add_function(&planning, name, &c_functions[n]);
		}
	}
	add_operators(&planning);
	return allocator;
}

void allocator_destroy(struct allocator *allocator)
{
	g_array_unref(allocator->probes);
	g_array_unref(allocator->sites);
	g_string_free(allocator->unprobed, TRUE);
	g_free(allocator);
}
