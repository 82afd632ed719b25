// SPDX-License-Identifier: GPL-2.0-only
/*
 * From the symbols that match to functions. The compiler splits a function into
 * clones, and the linker folds identical functions into one:
 *
 *   0x1100  parse          0x1180  parse.part.0          0x1200  encode, decode
 *
 * -F '*' gives two functions here: parse, with two bodies, and encode, of which
 * decode is a twin. Calls of twins cannot be told apart.
 */
#include "capture/mappings/mappings.h"
#include "capture/probes/functions.h"

#define MAX_NAMED_TWINS 8

/* A function that is being gathered from its symbols. */
struct family {
	const char *readable;
	const struct name *first;
	GPtrArray *members; /* struct name */
};

static void body_destroy(void *pointer)
{
	struct body *body = pointer;

	plan_destroy(body->plan);
	g_free(body);
}

static void function_destroy(void *pointer)
{
	struct function *function = pointer;

	g_ptr_array_unref(function->bodies);
	g_free(function->refusal);
	g_free(function->name);
	g_free(function);
}

struct probed_file *probed_file_of(struct functions *functions, struct image *image)
{
	struct probed_file *file;

	for (guint i = 0; i < functions->files->len; i++) {
		file = functions->files->pdata[i];
		if (file->image == image)
			return file;
	}
	file = g_new0(struct probed_file, 1);
	file->owner = functions;
	file->image = image;
	file->functions = g_ptr_array_new_with_free_func(function_destroy);
	file->bodies = g_hash_table_new(NULL, NULL);
	file->returns = g_hash_table_new(NULL, NULL);
	file->batches = g_ptr_array_new_with_free_func((GDestroyNotify)probe_batch_destroy);
	file->returns_to_learn = g_array_new(FALSE, FALSE, sizeof(u64));
	g_ptr_array_add(functions->files, file);
	return file;
}

void probed_file_destroy(struct probed_file *file)
{
	g_ptr_array_unref(file->batches);
	g_ptr_array_unref(file->functions);
	g_hash_table_unref(file->bodies);
	g_hash_table_unref(file->returns);
	g_array_unref(file->returns_to_learn);
	g_free(file);
}

static const char *suffix_of(const struct name *name)
{
	return (name->flags & NAME_VERBATIM ? NULL : clone_suffix(name->raw)) ?: "";
}

static size_t stem_length(const struct name *name)
{
	return strlen(name->raw) - strlen(suffix_of(name));
}

/* Static functions of one name are told apart by their source file; a global one has none. */
static struct family *find_family(const GPtrArray *namesakes, const struct name *name)
{
	struct family *global = NULL;

	for (guint i = 0; *suffix_of(name) && i < namesakes->len; i++) {
		struct family *family = namesakes->pdata[i];

		if (stem_length(family->first) != stem_length(name) ||
		    strncmp(family->first->raw, name->raw, stem_length(name)))
			continue;
		if (family->first->unit == name->unit)
			return family;
		if (!*suffix_of(family->first) && (!family->first->unit || !global))
			global = family;
	}
	return global;
}

static void family_destroy(void *pointer)
{
	struct family *family = pointer;

	g_ptr_array_unref(family->members);
	g_free(family);
}

static void gather(GPtrArray *families, GHashTable *by_name, const char *readable,
		   const struct name *name)
{
	GPtrArray *namesakes = g_hash_table_lookup(by_name, readable);
	struct family *family;

	if (!namesakes) {
		namesakes = g_ptr_array_new();
		g_hash_table_insert(by_name, (void *)readable, namesakes);
	}
	family = find_family(namesakes, name);
	if (!family) {
		family = g_new(struct family, 1);
		*family = (struct family){ readable, name, g_ptr_array_new() };
		g_ptr_array_add(namesakes, family);
		g_ptr_array_add(families, family);
	}
	g_ptr_array_add(family->members, (void *)name);
}

static int add_body(struct function *function, u64 address, u64 size, bool is_part)
{
	const struct functions *options = function->file->owner;
	struct body body = { function, address, is_part };
	int err = plan_function(function->file->image, address, size,
				(options->args ? PLAN_KEEP_ARGUMENTS : 0) |
					(options->fast_returns ? PLAN_BEFORE_FRAME : 0),
				&body.plan);

	if (!err)
		g_ptr_array_add(function->bodies, g_memdup2(&body, sizeof(body)));
	return err;
}

static bool is_probed(const struct probed_file *file, u64 address)
{
	const struct body *body = g_hash_table_lookup(file->bodies, INT_KEY(address));

	return body && !body->function->off;
}

/* Which one runs is decided in each process, so all are probed. */
static int add_ifunc_bodies(struct function *function, const struct name *resolver)
{
	g_autoptr(GArray) choices = plan_ifunc_choices(function->file->image, resolver);
	int err = fail(-ENOENT, "it is an IFUNC, and no implementation of its own was found");

	for (guint i = 0; i < choices->len; i++) {
		u64 address = g_array_index(choices, u64, i);
		const struct name *name = names_at(image_functions(function->file->image), address);

		if (is_probed(function->file, address))
			continue;
		err = add_body(function, address, name ? name->size : 0, false);
		if (err)
			return fail(err,
				    "it is an IFUNC, and of its implementation at 0x%" PRIx64
				    ", %s",
				    address, failure(err));
	}
	return err;
}

static int add_bodies(struct function *function, const struct family *family)
{
	int err = 0;

	/* Go's assembly does not keep the goroutine in its register, and switches stacks. */
	if (image_is_go(function->file->image) && g_str_has_suffix(family->first->raw, ".abi0"))
		return fail(-EOPNOTSUPP, "it is Go assembly, or a wrapper for it");
	for (guint i = 0; !err && i < family->members->len; i++) {
		const struct name *name = family->members->pdata[i];

		err = name->flags & NAME_IFUNC ? add_ifunc_bodies(function, name) :
						 add_body(function, name->address, name->size,
							  strstr(suffix_of(name), ".part"));
	}
	return err;
}

static bool implementations_are_probed(const struct probed_file *file, const struct name *resolver)
{
	g_autoptr(GArray) choices = plan_ifunc_choices(file->image, resolver);

	for (guint i = 0; i < choices->len; i++)
		if (!is_probed(file, g_array_index(choices, u64, i)))
			return false;
	return choices->len;
}

/* A uretprobe would fire again for each restart and each part, and always crashes Go. */
static bool may_use_uretprobe(const struct function *function)
{
	for (guint i = 0; i < function->bodies->len; i++) {
		const struct body *body = function->bodies->pdata[i];

		if (body->is_part || body->plan->restarts || body->plan->entry_depth)
			return false;
	}
	return !image_is_go(function->file->image);
}

static void add_function(struct probe_batch *batch, const struct family *family, bool overloaded)
{
	struct probed_file *file = batch->file;
	struct function *function = g_new0(struct function, 1);
	int err;

	function->file = file;
	function->name = overloaded && !(family->first->flags & NAME_VERBATIM) ?
				 readable_signature(family->first->raw) :
				 g_strdup(family->readable);
	function->plain_name = family->readable;
	function->address = family->first->address;
	function->bodies = g_ptr_array_new_with_free_func(body_destroy);
	err = add_bodies(function, family);
	if (err) {
		function->refusal = g_strdup(failure(err));
		g_ptr_array_set_size(function->bodies, 0);
		g_hash_table_insert(file->bodies, INT_KEY(function->address), NULL);
	}
	function->fast = file->owner->fast_returns && may_use_uretprobe(function);
	/* A clone takes other parameters than the source says. */
	function->has_signature =
		file->owner->args && family->members->len == 1 && !*suffix_of(family->first) &&
		!(family->first->flags & NAME_IFUNC) &&
		image_signature(file->image, function->address, &function->signature);
	for (guint i = 0; i < function->bodies->len; i++) {
		struct body *body = function->bodies->pdata[i];
		const struct body *earlier =
			g_hash_table_lookup(file->bodies, INT_KEY(body->address));

		if (earlier)
			function->symbol = earlier->function->symbol;
		g_hash_table_insert(file->bodies, INT_KEY(body->address), body);
	}
	g_ptr_array_add(file->functions, function);
	g_ptr_array_add(batch->functions, function);
}

/* One name for each address, with the clones after the functions that they are clones of. */
static GPtrArray *matching_names(struct probed_file *file, struct pattern *pattern)
{
	struct names *names = image_functions(file->image);
	GPtrArray *plain = g_ptr_array_new(), *clones = g_ptr_array_new();
	const struct name *last = NULL;
	size_t count;
	struct name *all = names_all(names, &count);

	for (struct name *name = all; count--; name++) {
		if ((last && last->address == name->address) || strstr(suffix_of(name), ".cold") ||
		    !pattern_matches(pattern, names, name))
			continue;
		last = name;
		pattern->matched = true;
		if (is_probed(file, name->address))
			pattern->probed = true;
		else if (g_hash_table_lookup(file->bodies, INT_KEY(name->address)) ||
			 !g_hash_table_contains(file->bodies, INT_KEY(name->address)))
			g_ptr_array_add(*suffix_of(name) ? clones : plain, name);
	}
	g_ptr_array_extend_and_steal(plain, clones);
	return plain;
}

void select_functions(struct probe_batch *batch, struct pattern *pattern)
{
	g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							      (GDestroyNotify)g_ptr_array_unref);
	g_autoptr(GPtrArray) families = g_ptr_array_new_with_free_func(family_destroy);
	g_autoptr(GPtrArray) matches = matching_names(batch->file, pattern);
	struct names *names = image_functions(batch->file->image);

	for (guint i = 0; i < matches->len; i++)
		gather(families, by_name, names_readable(names, matches->pdata[i]),
		       matches->pdata[i]);
	/* IFUNCs last: an implementation that matches by its own name keeps it. */
	for (u32 ifunc = 0; ifunc <= NAME_IFUNC; ifunc += NAME_IFUNC) {
		for (guint i = 0; i < families->len; i++) {
			const struct family *family = families->pdata[i];
			const GPtrArray *namesakes = g_hash_table_lookup(by_name, family->readable);
			const struct function *added;

			if ((family->first->flags & NAME_IFUNC) != ifunc)
				continue;
			if (ifunc && implementations_are_probed(batch->file, family->first)) {
				pattern->probed = true;
				continue;
			}
			add_function(batch, family,
				     namesakes->len > 1 || strchr(pattern->glob, '('));
			added = batch->functions->pdata[batch->functions->len - 1];
			pattern->probed |= !added->refusal;
			if (added->refusal && !pattern->obstacle)
				pattern->obstacle =
					g_strdup_printf("%s: %s", added->name, added->refusal);
		}
	}
}

bool function_matches(const struct function *function, const struct pattern *pattern)
{
	struct names *names = image_functions(function->file->image);
	size_t count;
	struct name *end = names_all(names, &count) + count;

	for (struct name *name = names_at(names, function->address);
	     name && name < end && name->address == function->address; name++)
		if (pattern_matches(pattern, names, name))
			return true;
	return false;
}

/* The other names of its code, or "". Reserved ones, such as __libc_malloc, are mere aliases. */
static char *twins_of(const struct function *function)
{
	struct names *names = image_functions(function->file->image);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GString *list = g_string_new("");
	size_t count, twins = 0;
	struct name *end = names_all(names, &count) + count;

	g_hash_table_add(seen, (void *)function->plain_name);
	for (struct name *name = names_at(names, function->address);
	     name && name < end && name->address == function->address; name++) {
		const char *readable = names_readable(names, name);

		if (*readable != '_' && g_hash_table_add(seen, (void *)readable) &&
		    twins++ < MAX_NAMED_TWINS)
			g_string_append_printf(list, "%s%s", list->len ? ", " : "", readable);
	}
	if (twins > MAX_NAMED_TWINS)
		g_string_append_printf(list, " and %zu more", twins - MAX_NAMED_TWINS);
	return g_string_free(list, FALSE);
}

u32 function_symbol(struct function *function)
{
	struct capture *capture = function->file->owner->capture;
	g_autofree char *twins = NULL;
	struct event ev;

	if (likely(function->symbol))
		return function->symbol;
	function->symbol = mappings_define_symbol(capture_mappings(capture), function->file->image,
						  function->address, function->name,
						  function_call_cost(function));
	twins = twins_of(function);
	if (!*twins)
		return function->symbol;
	ev = event_definition(WL_EV_FUNC_TWINS, 0, twins, strlen(twins));
	ev.func_twins.function = function->symbol;
	capture_emit(capture, &ev);
	if (function->file->owner->nr_twin_notes++ < MAX_NAMED_TWINS)
		capture_note(capture,
			     "%s is the same code as %s, whose calls are counted with its own",
			     function->name, twins);
	return function->symbol;
}
