// SPDX-License-Identifier: GPL-2.0-only
#include "written/written_stacks.h"

/* The schedule's calls take the ids below. */
static u64 last_id = 1000;

static void define_with_two_texts(struct schedule *s, struct event ev, const char *first,
				  const char *second)
{
	ev.data = strf("%s%c%s", first, 0, second);
	ev.size = strlen(first) + 1 + strlen(second);
	schedule_add(s, &ev);
}

static u64 define_frame(struct schedule *s, char *frame, bool *in_kernel)
{
	char *at = strchr(frame, '@'), *colon;
	const char *home = at ? at + 1 : "app", *file = "app.c";
	struct wl_symbol symbol = { ++last_id };

	if (at)
		*at = '\0';
	colon = strrchr(frame, ':');
	if (colon && g_ascii_isdigit(colon[1])) {
		*colon = '\0';
		symbol.line = strtoul(colon + 1, NULL, 10);
	}
	*in_kernel = !strcmp(home, "kernel");
	if (*in_kernel || !strcmp(home, "jit")) {
		symbol.kind = *in_kernel ? WL_FRAME_KERNEL : WL_FRAME_JIT;
		file = "";
	} else if (g_str_has_suffix(home, ".py")) {
		symbol.kind = WL_FRAME_PYTHON;
		file = home;
	} else {
		symbol.binary = g_str_hash(home);
		define_with_two_texts(s, *EV_DEFINITION(BINARY, 0, .binary = { symbol.binary }),
				      strf("/bin/%s", home), "");
	}
	symbol.address = g_str_has_prefix(frame, "0x") ? strtoul(frame, NULL, 16) : 0;
	define_with_two_texts(s, *EV_DEFINITION(SYMBOL, 0, .symbol = symbol),
			      symbol.address ? "" : frame, file);
	return symbol.id;
}

static u64 define_stack(struct schedule *s, const GArray *symbols, bool truncated)
{
	if (!symbols->len)
		return 0;
	schedule_add(s, EV_DEFINITION(STACK, 0, .stack = { ++last_id, truncated },
				      .data = symbols->data, .size = symbols->len * sizeof(u64)));
	return last_id;
}

static struct wl_wait_stack define_stacks(struct schedule *s, const char *text)
{
	g_autoptr(GArray) user = g_array_new(FALSE, FALSE, sizeof(u64));
	g_autoptr(GArray) kernel = g_array_new(FALSE, FALSE, sizeof(u64));
	g_auto(GStrv) frames = g_strsplit(text, " > ", -1);
	bool truncated = !strcmp(frames[0], "..."), in_kernel;
	struct wl_wait_stack ids;

	for (char **frame = frames + truncated; *frame; frame++) {
		u64 symbol = define_frame(s, *frame, &in_kernel);

		g_array_prepend_val(in_kernel ? kernel : user, symbol);
	}
	ids.stack = define_stack(s, user, truncated);
	ids.kernel_stack = define_stack(s, kernel, false);
	return ids;
}

u64 schedule_stack(struct schedule *s, const char *frames)
{
	return define_stacks(s, frames).stack;
}

void schedule_samples(struct schedule *s, u64 from, u64 to, u32 tid, const char *frames)
{
	struct wl_wait_stack ids = define_stacks(s, frames);

	for (u64 time = from + SAMPLE_PERIOD_US / 2; time < to; time += SAMPLE_PERIOD_US)
		schedule_add(
			s, EV(CPU_SAMPLE, time, OWN_CPU(tid), tid,
			      .cpu_sample = { ids.stack, ids.kernel_stack, US(SAMPLE_PERIOD_US) }));
}

void schedule_wait_stack(struct schedule *s, u64 time, u32 tid, const char *frames)
{
	struct wl_wait_stack ids = define_stacks(s, frames);

	schedule_add(s, EV(WAIT_STACK, time, OWN_CPU(tid), tid, .wait_stack = ids));
}
