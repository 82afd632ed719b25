// SPDX-License-Identifier: GPL-2.0-only
#include "capture/runtimes/python_frames.h"

#include <wakeline/frames.h>

#include "capture/procfs.h"
#include "capture/runtimes/python_codes.h"
#include "symbols/python.h"

/* A stack's records follow each other closely, so few stacks are unfinished at once. */
#define UNFINISHED_SLOTS 256

/* A process whose memory the collector walks. */
struct python_host {
	u32 tid;
	const struct wl_python *layout;
};

static int python_read(const struct python_host *host, void *to, u64 address, size_t size)
{
	return process_read_memory(host->tid, address, to, size) != size;
}

#define python_of(host, walk) ((host)->layout)
#define noinline
#define verifier_barrier(variable) ((void)0)
#define repeat_until(count, function, context)                         \
	for (u32 i_ = 0; i_ < (count) && !function(i_, context); i_++) \
	continue

#include <wakeline/python_walk.h>

struct unfinished {
	struct python_stack stack;
	u32 tid; /* 0 if the slot is free */
	u32 occasion;
	u32 records;
	u64 sp;
};

struct python_frames {
	struct mappings *mappings;
	struct python_codes *codes;
	GHashTable *symbols; /* ids by line, name and file: each process has other ids for its code */
	struct python_stack read;
	struct unfinished unfinished[UNFINISHED_SLOTS];
};

struct python_frames *python_frames_create(struct mappings *mappings)
{
	struct python_frames *python = g_new0(struct python_frames, 1);

	python->mappings = mappings;
	python->codes = python_codes_create();
	python->symbols = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return python;
}

void python_frames_destroy(struct python_frames *python)
{
	for (size_t i = 0; i < UNFINISHED_SLOTS; i++)
		g_clear_pointer(&python->unfinished[i].stack.frames, g_array_unref);
	g_clear_pointer(&python->read.frames, g_array_unref);
	python_codes_destroy(python->codes);
	g_hash_table_unref(python->symbols);
	g_free(python);
}

static void empty(struct python_stack *stack)
{
	if (!stack->frames)
		stack->frames = g_array_new(FALSE, FALSE, sizeof(struct wl_python_frame));
	g_array_set_size(stack->frames, 0);
	stack->ending = WL_PYTHON_GOES_ON;
}

static struct unfinished *slot_of(struct python_frames *python, u32 tid, u64 occasion)
{
	return &python->unfinished[((u64)tid * WL_NR_OCCASIONS + occasion) % UNFINISHED_SLOTS];
}

static void add_frames(struct python_frames *python, const struct event *ev)
{
	const struct wl_python_stack *fields = &ev->python_stack;
	struct unfinished *slot = slot_of(python, ev->tid, fields->occasion);

	if (!fields->index) {
		empty(&slot->stack);
		*slot = (struct unfinished){ slot->stack, ev->tid, fields->occasion, 0,
					     fields->sp };
	}
	if (slot->tid != ev->tid || slot->records != fields->index ||
	    fields->count > ev->size / sizeof(struct wl_python_frame))
		return;
	g_array_append_vals(slot->stack.frames, ev->data, fields->count);
	slot->stack.ending = fields->ending;
	slot->records++;
}

void python_frames_add(struct python_frames *python, const struct event *ev)
{
	if (ev->type == WL_EV_PYTHON_CODE)
		python_codes_add(python->codes, &ev->python_code, ev->data, ev->size, true);
	else
		add_frames(python, ev);
}

const struct python_stack *python_frames_take(struct python_frames *python,
					      const struct taken_stacks *taken)
{
	struct unfinished *slot = slot_of(python, taken->tid, taken->occasion);

	if (likely(slot->tid != taken->tid))
		return NULL;
	slot->tid = 0;
	return slot->sp == taken->registers[WL_REG_SP] && !taken->has_moved_on ? &slot->stack :
										 NULL;
}

static void read_code(struct python_frames *python, struct python_host *host,
		      struct python_walk *walk)
{
	u8 data[2 * PYTHON_MAX_TEXT + PYTHON_MAX_LINE_TABLE];
	const struct python_text *name = &walk->name_text, *file = &walk->file_text;
	const struct python_code *known = python_codes_find(python->codes, walk->code_id);

	/* An earlier reading is not trusted: that thread may have woken in the middle of it. */
	if (known && known->is_from_kernel)
		return;
	if (python_find_texts(host, walk) && !python_read(host, data, name->address, name->size) &&
	    !python_read(host, data + name->size, file->address, file->size) &&
	    !python_read(host, data + name->size + file->size, walk->lines.address,
			 walk->lines.size))
		python_codes_add(python->codes,
				 &(struct wl_python_code){ walk->code_id, walk->first_line,
							   name->size, name->width, file->size,
							   file->width },
				 data, name->size + file->size + walk->lines.size, false);
}

const struct python_stack *python_frames_read(struct python_frames *python,
					      const struct taken_stacks *taken,
					      const struct wl_python *layout)
{
	struct python_host host = { taken->tid, layout };
	struct python_stack *stack = &python->read;
	enum python_step step = PYTHON_STEP_FOUND;
	struct python_walk walk = {};
	u64 last_read = 0;

	if (!python_start(&host, &walk, taken->thread_pointer, 0))
		return NULL;
	empty(stack);
	while (stack->frames->len < WL_PYTHON_MAX_RECORDS * WL_PYTHON_FRAMES_PER_RECORD &&
	       (step = python_step(&host, &walk)) == PYTHON_STEP_FOUND) {
		g_array_append_val(stack->frames, walk.found);
		if (walk.found.code <= WL_PYTHON_UNREADABLE || walk.found.code == last_read)
			continue;
		read_code(python, &host, &walk);
		last_read = walk.found.code;
	}
	stack->ending = step == PYTHON_STEP_ENDED ? WL_PYTHON_COMPLETE : WL_PYTHON_CUT;
	return stack;
}

static u32 symbol_of(struct python_frames *python, const char *name, const char *file, u32 line)
{
	g_autofree char *key = g_strdup_printf("%u %zu %s%s", line, strlen(name), name, file);
	u32 id = KEY_INT(g_hash_table_lookup(python->symbols, key));

	if (!id) {
		id = mappings_define_name(python->mappings, WL_FRAME_PYTHON, name, file, line);
		g_hash_table_insert(python->symbols, g_steal_pointer(&key), INT_KEY(id));
	}
	return id;
}

u32 python_frames_symbol(struct python_frames *python, const struct wl_python_frame *frame)
{
	struct python_code *code = python_codes_find(python->codes, frame->code);
	u32 id, line;

	if (!code)
		return symbol_of(python, "[Python code]", "", 0);
	code->symbols = code->symbols ?: g_hash_table_new(NULL, NULL);
	id = KEY_INT(g_hash_table_lookup(code->symbols, INT_KEY(frame->where)));
	/* Since 3.13 such a frame checks what each __init__ returns. Tracebacks hide it too. */
	if (id || (!strcmp(code->name, "__init__") && !strcmp(code->file, "__init__")))
		return id;
	line = python_line(code->table, code->table_size, code->first_line, frame->where);
	id = symbol_of(python, code->name, code->file, line);
	g_hash_table_insert(code->symbols, INT_KEY(frame->where), INT_KEY(id));
	return id;
}
