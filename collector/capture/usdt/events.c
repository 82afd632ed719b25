// SPDX-License-Identifier: GPL-2.0-only
#include "base/units.h"
#include "capture/mappings/mappings.h"
#include "capture/usdt/usdt.h"

/* Shorter text is too often the first bytes of something else. */
#define SHORTEST_GUESSED_STRING 2

char *usdt_full_name(const struct usdt_site *site)
{
	return g_strconcat(site->provider, ":", site->name, NULL);
}

static const struct usdt_argument *argument_of(const struct armed_site *armed, u32 index)
{
	return &g_array_index(armed->site->arguments, struct usdt_argument, index);
}

static bool read_value(const struct armed_site *armed, const struct uprobe_hit *hit, u32 index,
		       u64 *value)
{
	const struct usdt_argument *argument = argument_of(armed, index);
	const struct operand *operand = &armed->operands[index];
	unsigned int unused_bits = 64 - 8 * argument->size;

	*value = operand->kind == OPERAND_CONSTANT ? operand->constant :
						     hit->values[index] >> operand->shift;
	*value <<= unused_bits;
	*value = argument->is_signed ? (u64)((s64)*value >> unused_bits) : *value >> unused_bits;
	/* The kernel has one mark for a value and for the string that it points to. */
	return operand->kind != OPERAND_UNREADABLE &&
	       (!(hit->unreadable >> index & 1) || !operand->value.load || *value ||
		operand->type == USDT_INTEGER_OR_STRING || operand->type == USDT_STRING);
}

/* The kernel cannot page in a literal that the program has not touched, but the file has it. */
static bool read_literal(const struct armed_site *armed, const struct uprobe_hit *hit, u64 pointer,
			 char text[WL_UPROBE_STRING_SIZE])
{
	u64 address = pointer - (hit->ip - armed->site->address), start;
	const Elf_Data *literals = image_section(armed->file->image, ".rodata", &start);

	if (!literals || !literals->d_buf || address - start >= literals->d_size)
		return false;
	memset(text, 0, WL_UPROBE_STRING_SIZE);
	memcpy(text, (const char *)literals->d_buf + (address - start),
	       MIN(WL_UPROBE_STRING_SIZE - 1, literals->d_size - (address - start)));
	return true;
}

static bool looks_like_text(const char *text)
{
	const char *end;
	size_t length = strlen(text);

	for (size_t i = 0; i < length; i++)
		if (g_ascii_iscntrl(text[i]) && !g_ascii_isspace(text[i]))
			return false;
	/* The copy may end inside a character. */
	g_utf8_validate(text, -1, &end);
	return length >= SHORTEST_GUESSED_STRING &&
	       (!*end || end - text > WL_UPROBE_STRING_SIZE - 5);
}

static bool append_string(GString *out, const struct armed_site *armed,
			  const struct uprobe_hit *hit, u32 index, u64 pointer)
{
	const char *text = hit->unreadable >> index & 1 ? NULL : hit->strings[index];
	bool certain = armed->operands[index].type == USDT_STRING;
	char literal[WL_UPROBE_STRING_SIZE];

	if (!text && pointer && read_literal(armed, hit, pointer, literal))
		text = literal;
	if (text && (certain || looks_like_text(text))) {
		g_string_append(out, text);
		if (strlen(text) == WL_UPROBE_STRING_SIZE - 1)
			g_string_append(out, "...");
		return true;
	}
	if (certain)
		g_string_append(out, pointer ? "(unreadable)" : "(null)");
	return certain;
}

static double as_double(u64 bits, u8 size)
{
	union {
		u64 bits;
		float single;
		double full;
	} number = { bits };

	return size == sizeof(float) ? number.single : number.full;
}

static void append_argument(GString *out, const struct armed_site *armed,
			    const struct uprobe_hit *hit, u32 index)
{
	const struct usdt_argument *argument = argument_of(armed, index);
	enum usdt_type type = armed->operands[index].type;
	u64 value;

	g_string_append_printf(out, "%s=", argument->name);
	if (!read_value(armed, hit, index, &value))
		g_string_append(out, "(unreadable)");
	else if (hit->strings[index] && append_string(out, armed, hit, index, value))
		;
	else if (type == USDT_POINTER)
		g_string_append_printf(out, "0x%" PRIx64, value);
	else if (type == USDT_FLOAT)
		g_string_append_printf(out, "%.9g", as_double(value, argument->size));
	else
		g_string_append_printf(out, argument->is_signed ? "%" PRId64 : "%" PRIu64, value);
	g_string_append_c(out, '\0');
}

/* All sites of a probe share a symbol: that is what pairs a span's two ends. */
static u32 symbol_of(struct usdt_file *file, const struct usdt_site *site)
{
	struct probes *probes = file->owner;
	g_autofree char *name = usdt_full_name(site);
	u32 id = KEY_INT(g_hash_table_lookup(probes->symbols, name));

	if (!id) {
		id = mappings_define_symbol(capture_mappings(probes->capture), file->image,
					    site->address, name, 0);
		g_hash_table_insert(probes->symbols, g_steal_pointer(&name), INT_KEY(id));
	}
	return id;
}

static void mark_truncated(struct usdt_file *file, const struct usdt_site *site)
{
	struct event ev = event_definition(WL_EV_FUNC_TRUNCATED, 0, NULL, 0);

	ev.func_truncated.function = symbol_of(file, site);
	capture_emit(file->owner->capture, &ev);
}

void usdt_switch_off(struct usdt_file *file, const struct usdt_site *like)
{
	for (guint i = 0; i < file->sets->len; i++) {
		struct armed_set *set = file->sets->pdata[i];
		g_autoptr(GArray) removed = g_array_new(FALSE, FALSE, sizeof(u32));

		for (u32 n = 0; n < set->sites->len; n++) {
			struct armed_site *armed = set->sites->pdata[n];

			if (armed->off || strcmp(armed->site->provider, like->provider) ||
			    strcmp(armed->site->name, like->name))
				continue;
			armed->off = true;
			g_array_append_val(removed, n);
		}
		if (set->uprobes)
			uprobes_remove(set->uprobes, (u32 *)removed->data, removed->len);
	}
	mark_truncated(file, like);
}

static void drop(const struct armed_site *armed, const char *why)
{
	g_autofree char *name = usdt_full_name(armed->site);

	if (armed->off)
		return;
	if (why)
		capture_note(armed->file->owner->capture, "%s was dropped: %s", name, why);
	usdt_disable(armed->file->owner, name);
}

static void keep_to_budget(struct armed_site *armed, u64 now)
{
	struct capture *capture = armed->file->owner->capture;
	g_autofree char *why = NULL;
	u64 rate;

	if (likely(!probe_rate_exceeds(&armed->rate, functions_probe_budget(capture), now, &rate)))
		return;
	why = g_strdup_printf("it fired %s times a second; --probe-budget off keeps it",
			      COUNT(rate));
	drop(armed, why);
}

static struct armed_site *armed_at(const struct armed_set *set, u32 site)
{
	return set->sites->pdata[site];
}

static void *group_of_site(void *set, u32 site)
{
	return INT_KEY(armed_at(set, site)->symbol);
}

static void drop_site(void *set, u32 site, const char *why)
{
	drop(armed_at(set, site), why);
}

static void site_escaped(void *set, u32 site)
{
	mark_truncated(armed_at(set, site)->file, armed_at(set, site)->site);
}

const struct uprobe_set_ops usdt_site_ops = { group_of_site, drop_site, site_escaped };

void usdt_take_hit(void *context, const struct uprobe_hit *hit)
{
	static const enum wl_event_type types[NR_USDT_KINDS] = {
		[USDT_INSTANT] = WL_EV_PROBE_INSTANT,
		[USDT_COUNTER] = WL_EV_PROBE_COUNTER,
		[USDT_SPAN_BEGIN] = WL_EV_SPAN_BEGIN,
		[USDT_SPAN_END] = WL_EV_SPAN_END,
	};
	const struct armed_set *set = context;
	struct armed_site *armed = set->sites->pdata[hit->site];
	enum usdt_kind kind = armed->site->kind;
	struct event ev = { .type = types[kind], .tid = hit->ev->tid, .cpu = hit->ev->cpu };
	g_autoptr(GString) arguments = g_string_new(NULL);
	u64 first = 0;

	if (!armed->symbol)
		armed->symbol = symbol_of(armed->file, armed->site);
	if (kind != USDT_INSTANT)
		read_value(armed, hit, 0, &first);
	for (u32 i = kind != USDT_INSTANT; i < armed->nr_operands; i++)
		append_argument(arguments, armed, hit, i);
	/* All four start with the probe; a counter's value and a span's id are second. */
	ev.span_begin = (struct wl_span_begin){ armed->symbol, first };
	ev.data = arguments->str;
	ev.size = kind == USDT_COUNTER ? 0 : arguments->len;
	capture_emit(armed->file->owner->capture, &ev);
	keep_to_budget(armed, hit->ev->time);
}
