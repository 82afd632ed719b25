// SPDX-License-Identifier: GPL-2.0-only
/* Ids are given out by name, because many traces name a syscall and never number it. */
#include "import/syscall_names.h"

#include <stdlib.h>

#include "import/syscall_arch.h"

#define ARCH_VARIABLE "WAKELINE_ARCH"
#define SURVEY_TRACEPOINTS 200000
#define SURVEY_SYSCALLS 5000
#define NEVER_COMPAT INT_MIN

/* Tracepoints carry the name of the kernel's function, which is not always the syscall's. */
static const char *const aliases[][2] = {
	{ "newstat", "stat" },	 { "newlstat", "lstat" },      { "newfstat", "fstat" },
	{ "newuname", "uname" }, { "sendfile64", "sendfile" }, { "llseek", "_llseek" },
};

struct syscall_state {
	GHashTable *kinds[2]; /* by name: native and 32-bit */
	bool arch_chosen;
	const struct architecture *arch; /* NULL if numbers cannot be named */
	struct syscall_tables *tables;
};

static void kind_free(void *data)
{
	struct named_syscall *kind = data;

	g_free(kind->name);
	g_free(kind);
}

static struct syscall_state *state_of(struct importer *im)
{
	if (unlikely(!im->syscalls)) {
		im->syscalls = g_new0(struct syscall_state, 1);
		for (int compat = 0; compat < 2; compat++)
			im->syscalls->kinds[compat] =
				g_hash_table_new_full(g_str_hash, g_str_equal, g_free, kind_free);
	}
	return im->syscalls;
}

void syscall_names_destroy(struct syscall_state *syscalls)
{
	g_hash_table_unref(syscalls->kinds[0]);
	g_hash_table_unref(syscalls->kinds[1]);
	g_clear_pointer(&syscalls->tables, syscall_tables_destroy);
	g_free(syscalls);
}

const struct named_syscall *syscall_by_name(struct importer *im, const char *name, bool compat)
{
	GHashTable *kinds = state_of(im)->kinds[compat];
	struct named_syscall *kind = g_hash_table_lookup(kinds, name);
	guint count = g_hash_table_size(kinds);

	if (likely(kind))
		return kind;
	if (count >= WL_SYSCALL_INVALID - 1) {
		name = "unknown";
		kind = g_hash_table_lookup(kinds, name);
		if (kind)
			return kind;
	}
	kind = g_new0(struct named_syscall, 1);
	g_hash_table_insert(kinds, g_strdup(name), kind);
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcmp(name, aliases[i][0]))
			name = aliases[i][1];
	kind->name = g_strdup(name);
	kind->id = count + (compat ? WL_SYSCALL_COMPAT : 0);
	kind->traits = syscall_traits_named(name);
	import_define(im, WL_EV_SYSCALL_NAME, name, NULL)->syscall_name.id = kind->id;
	return kind;
}

bool syscall_read_numbered(const struct tracepoint *tp, s64 *number, u64 args[NR_SYSCALL_ARGS])
{
	memset(args, 0, NR_SYSCALL_ARGS * sizeof(*args));
	return !strstr(tp->name, "exit") && field_number(tp, "id", number) &&
	       tp->ops->array(tp, "args", args, NR_SYSCALL_ARGS);
}

/* Reads the start of the trace once more, for its syscalls alone. */
static const struct architecture *survey(const struct importer *im, struct syscall_tables *tables)
{
	const struct tracepoint *tp;
	struct importer *scout;
	u64 args[NR_SYSCALL_ARGS];
	size_t votes = 0;
	s64 number;

	if (importer_create(&im->input, &scout))
		return NULL;
	for (u64 i = 0; i < im->nr_tracepoints + SURVEY_TRACEPOINTS && votes < SURVEY_SYSCALLS &&
			scout->source->next(scout->source, &tp) > 0;
	     i++) {
		if (!tp->user && syscall_read_numbered(tp, &number, args)) {
			syscall_tables_vote(tables, number, args);
			votes++;
		}
	}
	stream_destroy(&scout->stream);
	return syscall_tables_winner(tables);
}

static void choose_architecture(struct importer *im, struct syscall_state *state)
{
	const char *name = getenv(ARCH_VARIABLE) ?: im->arch;
	g_autofree char *chosen = NULL;
	int err = syscall_tables_create(&state->tables);

	state->arch_chosen = true;
	if (err) {
		import_note(im, "syscalls are shown by number: %s", failure(err));
		return;
	}
	state->arch = name ? architecture_named(name) : survey(im, state->tables);
	if (!state->arch) {
		import_note(im, "syscalls are shown by number: %s%s; set %s to one such as aarch64",
			    name ? "there is no table for " : "the trace names no architecture",
			    name ?: "", ARCH_VARIABLE);
		return;
	}
	chosen = g_strndup(state->arch->names, strcspn(state->arch->names, " "));
	if (!name)
		import_note(im, "syscalls are named as on %s, %s; %s=NAME chooses another", chosen,
			    "which their arguments fit best", ARCH_VARIABLE);
	if (!name || name != im->arch)
		import_property(im, "arch", chosen);
}

/* raw_syscalls does not say which ABI a call uses, but a 32-bit program has no wide argument. */
static void vote_on_abi(struct syscall_state *state, struct task *task, s64 number, const u64 *args)
{
	if (task->compat_votes == NEVER_COMPAT)
		return;
	if (syscall_args_are_wide(args)) {
		task->compat_votes = NEVER_COMPAT;
		return;
	}
	task->compat_votes +=
		syscall_tables_fit(state->tables, state->arch->compat_table, number, args) -
		syscall_tables_fit(state->tables, state->arch->table, number, args) + 1;
	task->compat_votes = CLAMP(task->compat_votes, -100, 100);
}

const struct named_syscall *syscall_by_number(struct importer *im, s64 number, const u64 *args)
{
	struct syscall_state *state = state_of(im);
	bool compat = g_str_has_prefix(im->tp->name, "compat_");
	const char *name = NULL;
	char numbered[32];

	if (unlikely(!state->arch_chosen))
		choose_architecture(im, state);
	if (state->arch && state->arch->compat_table && im->task &&
	    !strstr(im->tp->name, "unknown")) {
		if (args)
			vote_on_abi(state, im->task, number, args);
		compat = im->task->compat_votes > 2;
	}
	if (state->arch && (!compat || state->arch->compat_table))
		name = syscall_tables_name(state->tables,
					   compat ? state->arch->compat_table : state->arch->table,
					   number);
	if (!name)
		g_snprintf(numbered, sizeof(numbered), "syscall_%" PRId64, number);
	return syscall_by_name(im, name ?: numbered, compat);
}
