// SPDX-License-Identifier: GPL-2.0-only
/*
 * CPython's structures change with each minor version. Up to 3.12 the offsets have to be known.
 * From 3.13 on _PyRuntime starts with a list of them, and only the order of that has to be.
 */
#include "symbols/python.h"

#define OLDEST 11
#define FIRST_WITH_LIST 13
#define FINAL_RELEASE 0xf
#define TYPE_BASIC_SIZE 32
#define LIST_COOKIE "xdebugpy"
#define LIST_FREE_THREADED 2
#define LIST_WORDS 64

/* By minor version: offsets or, from FIRST_WITH_LIST on, indexes into the list. */
static const struct wl_python versions[] = {
	[11] = { .interpreters = 40,
		 .flags = WL_PYTHON_HAS_C_FRAMES | WL_PYTHON_MARKS_ENTRIES,
		 .interpreter_threads = 16,
		 .thread_next = 8,
		 .thread_id = 152,
		 .thread_frame = 56,
		 .c_frame_frame = 8,
		 .frame_previous = 48,
		 .frame_code = 32,
		 .frame_instruction = 56,
		 .frame_mark = 68,
		 .code_first_line = 72,
		 .code_file = 112,
		 .code_instructions = 184 },
	[12] = { .interpreters = 40,
		 .flags = WL_PYTHON_HAS_C_FRAMES,
		 .interpreter_threads = 72,
		 .thread_next = 8,
		 .thread_id = 136,
		 .thread_frame = 56,
		 .frame_previous = 8,
		 .frame_instruction = 56,
		 .frame_mark = 70,
		 .code_first_line = 68,
		 .code_file = 112,
		 .code_instructions = 192 },
#define LISTED(thread, id, frame, code)                                                           \
	{                                                                                         \
		.interpreters = 5, .interpreter_next = 8, .interpreter_threads = 9,               \
		.thread_next = (thread), .thread_frame = (thread) + 2, .thread_id = (id),         \
		.frame_previous = (frame), .frame_code = (frame) + 1,                             \
		.frame_instruction = (frame) + 2, .frame_mark = (frame) + 4, .code_file = (code), \
		.code_first_line = (code) + 4, .code_instructions = (code) + 8                    \
	}
	[13] = LISTED(21, 24, 29, 35),
	[14] = LISTED(24, 27, 32, 40),
	[15] = LISTED(24, 30, 40, 48),
#undef LISTED
};

static int look_up_offsets(struct image *image, u64 runtime, struct wl_python *python)
{
	u16 *const members[] = {
		&python->interpreter_next, &python->interpreter_threads, &python->thread_next,
		&python->thread_id,	   &python->thread_frame,	 &python->frame_previous,
		&python->frame_code,	   &python->frame_instruction,	 &python->frame_mark,
		&python->code_first_line,  &python->code_file,		 &python->code_instructions,
	};
	u64 list[LIST_WORDS];

	if (!image_read(image, runtime, list, sizeof(list)) ||
	    memcmp(list, LIST_COOKIE, sizeof(*list)))
		return fail(-EOPNOTSUPP, "it does not list its offsets");
	if (list[LIST_FREE_THREADED])
		return fail(-EOPNOTSUPP, "it is a free-threaded build");
	python->interpreters = list[python->interpreters];
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		*members[i] = list[*members[i]];
	return 0;
}

int python_layout(struct image *image, struct wl_python *python)
{
	u64 runtime = image_exported(image, "_PyRuntime"), code_size = 0;
	u64 code_type = image_exported(image, "PyCode_Type");
	u32 version = 0, minor;
	int err;

	/* Py_Version came with 3.11. */
	if (!image_is_64_bit(image) ||
	    !image_read(image, image_exported(image, "Py_Version") ?: UINT64_MAX, &version,
			sizeof(version)))
		return fail(-EOPNOTSUPP, "that needs a 64-bit CPython 3.%d or later", OLDEST);
	minor = version >> 16 & 0xff;
	if (version >> 24 != 3 || minor < OLDEST || minor >= ARRAY_SIZE(versions))
		return fail(-EOPNOTSUPP, "it is Python %u.%u, and this release knows 3.%d to 3.%zu",
			    version >> 24, minor, OLDEST, ARRAY_SIZE(versions) - 1);
	if ((version >> 4 & 0xf) != FINAL_RELEASE)
		return fail(-EOPNOTSUPP, "it is a pre-release of Python 3.%u", minor);
	*python = versions[minor];
	err = minor < FIRST_WITH_LIST ? 0 : look_up_offsets(image, runtime, python);
	if (err)
		return err;
	/* The last offset is also in the type, so this catches a build that has moved any before it. */
	image_read(image, code_type + TYPE_BASIC_SIZE, &code_size, sizeof(code_size));
	if (!code_type || code_size != python->code_instructions)
		return fail(-EOPNOTSUPP, "its objects are not laid out as Python 3.%u's", minor);
	python->interpreters += runtime;
	python->code_type = code_type;
	python->ascii_characters = minor == 11 ? 48 : 40;
	python->unicode_characters = minor == 11 ? 72 : 56;
	return 0;
}

/* The forms of an entry in a table of lines. Those below the first stay on the line. */
enum {
	FORM_SAME_LINE = 10, /* and the next two are one and two lines on */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

#define STARTS_ENTRY 0x80
#define MORE_DIGITS 0x40

/* Six bits a byte, the lowest first; the very lowest is the sign. */
static u32 read_change(const u8 *at, const u8 *end)
{
	u32 number = 0;

	for (int shift = 0; at < end && shift < 32; shift += 6, at++) {
		number |= (u32)(*at & (MORE_DIGITS - 1)) << shift;
		if (!(*at & MORE_DIGITS))
			break;
	}
	return number & 1 ? -(number >> 1) : number >> 1;
}

/* An entry's first byte is 1, four bits for its form, and three for its instructions less one. */
u32 python_line(const u8 *table, size_t size, u32 first_line, u64 offset)
{
	u32 line = first_line;
	u64 covered = 0;

	for (size_t at = 0; at < size; at++) {
		u32 form = table[at] >> 3 & 0xf;

		if (!(table[at] & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_change(table + at + 1, table + size);
		else if (form > FORM_SAME_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_SAME_LINE;
		covered += ((table[at] & 7) + 1) * sizeof(u16);
		if (offset < covered)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

char *python_text(const u8 *characters, size_t size, size_t width)
{
	GString *text = g_string_sized_new(size);

	for (size_t at = 0; width && width <= sizeof(gunichar) && at + width <= size; at += width) {
		gunichar character = 0;

		memcpy(&character, characters + at, width);
		/* That is how Python keeps a byte of a file's name that is not UTF-8. */
		if (character >= 0xdc80 && character <= 0xdcff)
			g_string_append_c(text, (char)character);
		else
			g_string_append_unichar(text, character && g_unichar_validate(character) ?
							      character :
							      0xfffd);
	}
	return g_string_free(text, FALSE);
}
