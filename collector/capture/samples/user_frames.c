// SPDX-License-Identifier: GPL-2.0-only
/*
 * Samples meet far more addresses than functions, so they share a symbol wherever a reader could
 * not tell them apart:
 *
 *	0x401136, 0x40113a	parse, line 12		one symbol for each line
 *	0x7f10, 0x7f58		memcpy			with no lines, one for the function
 *	0x5230, 0x5299		the function at 0x5200	with no name either, by the unwind table
 */
#include "capture/samples/user_frames.h"

#include <wakeline/frames.h>

#include "capture/mappings/mappings.h"
#include "capture/mappings/stacks.h"
#include "capture/runtimes/runtimes.h"
#include "capture/samples/loading.h"
#include "symbols/vdso.h"

#define RECENT_PLACES 16384
/* The first function of a program may only align the stack before it makes a call. */
#define FIRST_FRAME_SIZE 32

/* An address in a process. */
struct place {
	struct native_frame frame; /* all but its sp */
	u64 generation;
	u32 pid;
	bool after_call;
	bool is_generated;
	enum loaded loaded;
	const struct unwind_rule *rule; /* NULL if no code is mapped there */
};

struct symbol_key {
	const struct image *image;
	u64 function;
	const char *file; /* as the image hands it out */
	u32 line;
	bool is_named;
};

struct user_frames {
	struct mappings *mappings;
	struct stacks *stacks;
	struct loading *loading;
	struct runtimes *runtimes;
	struct image *vdso;
	GHashTable *symbols; /* ids by struct symbol_key */
	struct place recent[RECENT_PLACES];
	u32 depth;
	struct native_frame native[MAX_SAMPLED_DEPTH];
};

static guint key_hash(const void *pointer)
{
	const struct symbol_key *key = pointer;

	return (KEY_INT(key->image) ^ key->function) * 31 + key->line;
}

static gboolean keys_equal(const void *left, const void *right)
{
	const struct symbol_key *a = left, *b = right;

	return a->image == b->image && a->function == b->function && a->file == b->file &&
	       a->line == b->line && a->is_named == b->is_named;
}

struct user_frames *user_frames_create(struct capture *capture)
{
	struct user_frames *user = g_new0(struct user_frames, 1);

	user->mappings = capture_mappings(capture);
	user->stacks = capture_stacks(capture);
	user->loading = loading_create(capture);
	user->runtimes = capture_runtimes(capture);
	user->symbols = g_hash_table_new_full(key_hash, keys_equal, g_free, NULL);
	return user;
}

void user_frames_destroy(struct user_frames *user)
{
	loading_destroy(user->loading);
	image_unref(user->vdso);
	g_hash_table_unref(user->symbols);
	g_free(user);
}

static u32 symbol_in(struct user_frames *user, struct image *image, u64 address, enum loaded loaded)
{
	struct name *name = loaded >= LOADED_NAMES ? names_at(image_functions(image), address) :
						     NULL;
	struct symbol_key key = { image, name ? name->address : address, .is_named = name };
	const char *text = name ? names_readable(image_functions(image), name) : "";
	u64 size;
	u32 id;

	if (!name && image == user->vdso)
		key.function = 0;
	else if (!name)
		image_unwind_range(image, address, &key.function, &size);
	if (name && loaded == LOADED_LINES)
		image_source_line(image, address, &key.file, &key.line);
	id = KEY_INT(g_hash_table_lookup(user->symbols, &key));
	if (id)
		return id;
	/* No reader could find the vDSO's file. */
	if (image == user->vdso)
		id = mappings_define_name(user->mappings, WL_FRAME_NATIVE, name ? text : "[vdso]",
					  "", 0);
	else
		id = mappings_define_place(user->mappings, image, key.file ? address : key.function,
					   text, key.file ?: "", key.line);
	g_hash_table_insert(user->symbols, g_memdup2(&key, sizeof(key)), INT_KEY(id));
	return id;
}

static void locate(struct user_frames *user, struct native_frame *frame,
		   const struct mapping *mapping)
{
	frame->image = mapping->image;
	frame->bias = mapping->bias;
	/* A 32-bit process has another vDSO than ours, and is the only kind to have it this low. */
	if (!mapping->is_vdso || mapping->start <= UINT32_MAX)
		return;
	user->vdso = user->vdso ?: vdso_open();
	if (user->vdso && image_bias(user->vdso, mapping->start, 0, &frame->bias))
		frame->image = user->vdso;
}

static void describe(struct user_frames *user, const struct taken_stacks *taken,
		     struct place *place)
{
	struct native_frame *frame = &place->frame;
	const struct mapping *mapping =
		mappings_find(user->mappings, taken->pid, frame->address, taken->time);
	u64 address;

	if (!mapping)
		return;
	locate(user, frame, mapping);
	if (!frame->image) {
		place->is_generated =
			!mapping->is_vdso &&
			(!*mapping->path || g_str_has_prefix(mapping->path, "/memfd:"));
		place->rule = unwind_rule_frame_pointer();
		return;
	}
	runtimes_meet(user->runtimes, taken->pid, frame->image, frame->bias);
	address = frame->address - frame->bias;
	place->loaded = loading_want(user->loading, frame->image);
	place->rule =
		stacks_rule(user->stacks, frame->image, address + place->after_call, place->after_call) ?:
			unwind_rule_frame_pointer();
	if (place->loaded == LOADED_LINES)
		frame->inlined = stacks_inlined(user->stacks, frame->image, address);
	if (!frame->inlined)
		frame->symbol = symbol_in(user, frame->image, address, place->loaded);
}

static const struct place *find_place(struct user_frames *user, const struct taken_stacks *taken,
				      u64 generation, const struct unwind_state *state)
{
	bool after_call = !state->interrupted;
	u64 address = state->registers[UNWIND_IP] - after_call;
	struct place *place =
		&user->recent[(address ^ address >> 14 ^ taken->pid * 97UL) % RECENT_PLACES];

	if (place->frame.address != address || place->pid != taken->pid ||
	    place->generation != generation || place->after_call != after_call || !place->rule) {
		*place = (struct place){ { address }, generation, taken->pid, after_call };
		describe(user, taken, place);
	}
	/* Compiled code is replaced, and may be named only later. */
	if (place->is_generated)
		place->frame.symbol =
			mappings_jit_symbol(user->mappings, taken->pid, address, taken->time);
	else if (place->rule && !place->frame.image)
		place->frame.symbol = mappings_symbol(user->mappings, taken->pid, address,
						      taken->time, ADDRESS_INSTRUCTION);
	return place;
}

/* The dynamic loader's first function has no unwind table to say that it is the outermost. */
static bool is_at_stack_end(const struct taken_stacks *taken, const struct unwind_state *state)
{
	return taken->stack_end &&
	       taken->stack_end - state->registers[UNWIND_SP] <= FIRST_FRAME_SIZE;
}

/* No thread starts in generated code, where the frame pointer may be null like any register. */
static bool is_outermost(const struct taken_stacks *taken, const struct place *place,
			 const struct unwind_state *state)
{
	return (!place->is_generated && unwind_is_complete(state, place->rule)) ||
	       is_at_stack_end(taken, state);
}

/* Fills in the native frames. Returns whether they reach the start of the thread. */
static bool unwind(struct user_frames *user, const struct taken_stacks *taken)
{
	u64 generation =
		stacks_generation(user->stacks, taken->time) + loading_generation(user->loading);
	struct unwind_state state;

	unwind_start(&state, taken->registers, taken->copies[0].bytes, taken->copies[0].size);
	state.copies[1] = taken->copies[1];
	for (user->depth = 0; user->depth < MAX_SAMPLED_DEPTH;) {
		const struct place *place = find_place(user, taken, generation, &state);

		if (place->rule) {
			user->native[user->depth] = place->frame;
			user->native[user->depth++].sp = state.registers[UNWIND_SP];
		}
		if (taken->has_moved_on ||
		    (place->is_generated &&
		     !runtimes_meet_jit(user->runtimes, taken->pid, taken->time)))
			return false;
		/* A call through a bad pointer has left only its return address. */
		if (!place->rule && state.interrupted && taken->occasion == WL_AT_DEATH &&
		    unwind_leave_entry(&state))
			continue;
		if (!place->rule || !unwind_step(&state, place->rule))
			return is_outermost(taken, place, &state);
	}
	return false;
}

static void add_native(struct frames *frames, const struct native_frame *frame)
{
	if (!frame->inlined)
		frames_add(frames, frame->symbol);
	for (guint i = 0; frame->inlined && i < frame->inlined->len; i++)
		frames_add(frames, g_array_index(frame->inlined, u32, i));
}

/* How many of the native frames lie inside the one whose locals have this address. */
static u32 frames_inside(const struct user_frames *user, u32 first, u64 address)
{
	for (u32 i = first; i + 1 < user->depth; i++)
		if (address >= user->native[i].sp && address < user->native[i + 1].sp)
			return i;
	return user->depth;
}

/* The next call of the interpreter, but for the one at first if that has had its frames. */
static u32 first_interpreter_frame(const struct user_frames *user, u32 first)
{
	for (u32 i = first + !!first; i < user->depth; i++) {
		const struct native_frame *frame = &user->native[i];
		const struct name *name = frame->image ? names_at(image_functions(frame->image),
								  frame->address - frame->bias) :
							 NULL;

		if (name && g_str_has_prefix(name->raw, "_PyEval_EvalFrameDefault"))
			return i;
	}
	return MIN(first + 1, user->depth);
}

/*
 * Each run of Python frames ends with an address on the stack, among the locals of the call of the
 * interpreter that runs them. They go just inside that, or outside all if it was not reached:
 *
 *	native	qsort's callback: eval A	qsort < ffi_call < eval B < Py_RunMain
 *	Python	compare, entry A		sort_all < <module>, entry B
 *	both	compare < eval A < qsort < ffi_call < sort_all < <module> < eval B < Py_RunMain
 *
 * Returns how many native frames it has added.
 */
static u32 add_python(struct user_frames *user, struct frames *frames,
		      const struct python_stack *python)
{
	const struct wl_python_frame *all = (void *)python->frames->data;
	u32 count = python->frames->len, added = 0;

	for (u32 first = 0, end = 0; first < count; first = ++end) {
		u32 inside, symbol;

		while (end < count && all[end].code != WL_PYTHON_ENTRY)
			end++;
		if (end == first)
			continue;
		/* The run was cut, and its entry with it. The stack ends with what there is of it. */
		if (end == count) {
			user->depth = first_interpreter_frame(user, added);
			frames->truncated = true;
		}
		inside = end < count ? frames_inside(user, added, all[end].where) : user->depth;
		/* With no place to put them, they would seem to have called the thread's start. */
		if (inside == user->depth && !frames->truncated)
			return added;
		for (; added < inside; added++)
			add_native(frames, &user->native[added]);
		for (u32 i = first; i < end; i++) {
			symbol = runtimes_python_symbol(user->runtimes, &all[i]);
			if (symbol)
				frames_add(frames, symbol);
		}
	}
	return added;
}

u32 user_frames_stack(struct user_frames *user, const struct taken_stacks *taken)
{
	const struct python_stack *python;
	struct frames frames;

	if (!taken->has_user_stack || !taken->pid)
		return 0;
	frames.depth = 0;
	frames.truncated = !unwind(user, taken);
	if (user->depth && user->native[0].image && taken->occasion == WL_AT_SAMPLE &&
	    !taken->kernel_depth)
		loading_count_sample(user->loading, user->native[0].image);
	python = runtimes_python_stack(user->runtimes, taken);
	for (u32 i = python ? add_python(user, &frames, python) : 0; i < user->depth; i++)
		add_native(&frames, &user->native[i]);
	return stacks_define(user->stacks, &frames);
}
