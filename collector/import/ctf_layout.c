// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads just enough of the metadata to find a damaged file's packets:
 *
 *   typealias integer { size = 32; align = 8; } := u32;
 *   packet.header := struct { u32 magic; u32 stream_id; };              bytes 0 to 7
 *   packet.context := struct { u32 content_size; u32 packet_size; };    at 8, and at 12
 *
 * Structures of integers and of arrays of them are understood. Anything else gives no
 * layout, and then no packet is touched.
 */
#include "import/ctf_layout.h"

#include <stdlib.h>

#define MAX_HEAD_BITS (UINT64_C(8) << 16)
#define BRACES(name) "(?<" name ">\\{(?:[^{}]++|(?&" name "))*+\\})"

struct integer {
	u64 bits;
	u64 align;
	bool is_big_endian;
};

/* A group of the first match, or NULL. The caller frees it. */
static char *search(const char *text, const char *pattern, const char *group)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	return regex && g_regex_match(regex, text, 0, &match) ?
		       g_match_info_fetch_named(match, group) :
		       NULL;
}

static u64 number_after(const char *text, const char *prefix, u64 absent)
{
	g_autofree char *pattern = g_strconcat(prefix, "\\s*(?<it>\\w+)", NULL);
	g_autofree char *value = search(text, pattern, "it");

	return value ? strtoull(value, NULL, 0) : absent;
}

static bool is_big_endian(const char *attributes, bool otherwise)
{
	g_autofree char *order =
		search(attributes, "\\bbyte_order\\s*=\\s*(?<it>be|network|le)\\b", "it");

	return order ? strcmp(order, "le") != 0 : otherwise;
}

/* type is "integer { ... }", or the name of one. */
static bool read_integer(const char *metadata, const char *type, bool big_endian,
			 struct integer *integer)
{
	g_autofree char *name = g_regex_escape_string(type, -1);
	g_autofree char *alias = g_strdup_printf(
		"typealias\\s+integer\\s*(?<it>\\{[^}]*\\})\\s*:=\\s*%s\\s*;", name);
	g_autofree char *attributes = strchr(type, '{') ? g_strdup(type) :
							  search(metadata, alias, "it");

	if (!attributes)
		return false;
	integer->bits = number_after(attributes, "\\bsize\\s*=", 0);
	integer->align = number_after(attributes, "\\balign\\s*=", integer->bits % 8 ? 1 : 8);
	integer->is_big_endian = is_big_endian(attributes, big_endian);
	return integer->bits && integer->bits <= 64 && integer->align &&
	       integer->align <= MAX_HEAD_BITS;
}

static u64 aligned(u64 at, u64 align)
{
	return (at + align - 1) / align * align;
}

static struct packet_field *field_named(struct packet_layout *layout, const char *name)
{
	if (!strcmp(name, "magic"))
		return &layout->magic;
	if (!strcmp(name, "content_size"))
		return &layout->content_size;
	return strcmp(name, "packet_size") ? NULL : &layout->packet_size;
}

/* Lays the members out from bit *at on, and raises *align to the strictest of theirs. */
static bool place_members(const char *metadata, const char *structure, bool big_endian,
			  struct packet_layout *layout, u64 *at, u64 *align)
{
	g_autoptr(GRegex)
		regex = g_regex_new("\\G[{\\s]*(integer\\s*\\{[^}]*\\}|[\\w ]+?)\\s*\\b(\\w+)"
				    "\\s*(?:\\[\\s*(\\d{1,4})\\s*\\])?\\s*;",
				    G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	int end = 1;

	for (g_regex_match(regex, structure, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);
		struct packet_field *field = field_named(layout, parts[2]);
		u64 count = parts[3] ? strtoull(parts[3], NULL, 10) : 1;
		struct integer integer;

		if (!read_integer(metadata, parts[1], big_endian, &integer) || *at > MAX_HEAD_BITS)
			return false;
		*at = aligned(*at, integer.align);
		*align = MAX(*align, integer.align);
		if (field && (*at % 8 || integer.bits % 8))
			return false;
		if (field)
			*field = (struct packet_field){ *at / 8, integer.bits / 8,
							integer.is_big_endian };
		*at += count * aligned(integer.bits, count > 1 ? integer.align : 1);
		g_match_info_fetch_pos(match, 0, NULL, &end);
	}
	return structure[end + strspn(structure + end, " \t\r\n")] == '}';
}

/* declaration is what follows "struct": a body, or the name of one. */
static bool place_structure(const char *metadata, const char *declaration, bool big_endian,
			    struct packet_layout *layout, u64 *at)
{
	g_autofree char *name = search(declaration, "^\\s*(?<it>\\w+)", "it");
	g_autofree char *named = g_strdup_printf(
		"struct\\s+%s\\s*(?<it>" BRACES("body") "(?:\\s*align\\s*\\(\\w+\\))?)",
		name ?: "");
	g_autofree char *body = strchr(declaration, '{') ? g_strdup(strchr(declaration, '{')) :
							   search(metadata, named, "it");
	u64 align, unused = 0;

	if (!body)
		return false;
	align = CLAMP(number_after(body, "\\}\\s*align\\s*\\(", 1), 1, MAX_HEAD_BITS);
	/* Where it starts depends on its members, so they are gone through twice. */
	if (!place_members(metadata, body, big_endian, layout, &unused, &align))
		return false;
	*at = aligned(*at, align);
	return place_members(metadata, body, big_endian, layout, at, &align);
}

#define DECLARATION(scope)                                       \
	"packet\\." scope                                        \
	"\\s*:=\\s*struct\\b(?<it>[\\w\\s]*+" BRACES("body") "?" \
							     "(?:\\s*align\\s*\\(\\w+\\))?)"

bool ctf_packet_layout(const char *metadata, struct packet_layout *layout)
{
	g_autoptr(GRegex) comments = g_regex_new(
		"(?s)\"(?:[^\"\\\\]|\\\\.)*+\"|/\\*.*?\\*/|//[^\\n]*", G_REGEX_RAW, 0, NULL);
	g_autoptr(GRegex) contexts = g_regex_new(DECLARATION("context"), G_REGEX_RAW, 0, NULL);
	g_autofree char *text = g_regex_replace_literal(comments, metadata, -1, 0, " ", 0, NULL);
	g_autofree char *trace = text ? search(text, "\\btrace\\s*(?<it>\\{[^{}]*)", "it") : NULL;
	g_autofree char *header = text ? search(text, DECLARATION("header"), "it") : NULL;
	bool big_endian = trace && is_big_endian(trace, false);
	g_autoptr(GMatchInfo) match = NULL;

	*layout = (struct packet_layout){};
	if (!trace || !strstr(trace, "byte_order"))
		return false;
	for (g_regex_match(contexts, text, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *context = g_match_info_fetch_named(match, "it");
		struct packet_layout own = {};
		u64 at = 0;

		if ((header && !place_structure(text, header, big_endian, &own, &at)) ||
		    !place_structure(text, context, big_endian, &own, &at))
			return false;
		own.head_bytes = aligned(at, 8) / 8;
		if (layout->head_bytes && memcmp(layout, &own, sizeof(own)) != 0)
			return false;
		*layout = own;
	}
	return layout->packet_size.bytes;
}

static u32 place_of_byte(const struct packet_field *field, u32 significance)
{
	return field->offset +
	       (field->is_big_endian ? field->bytes - 1 - significance : significance);
}

u64 packet_field_get(const struct packet_field *field, const u8 *packet)
{
	u64 value = 0;

	for (u32 i = 0; i < field->bytes; i++)
		value |= (u64)packet[place_of_byte(field, i)] << 8 * i;
	return value;
}

void packet_field_set(const struct packet_field *field, u8 *packet, u64 value)
{
	for (u32 i = 0; i < field->bytes; i++)
		packet[place_of_byte(field, i)] = value >> 8 * i;
}
