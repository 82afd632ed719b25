// SPDX-License-Identifier: GPL-2.0-only
/*
 * probe.h puts kinds, levels and arguments' names in a second ELF note, .note.wakeline, which other
 * tools ignore and strip keeps. The kernel raises a probe's semaphore while it is attached, and
 * lowers it again even if the collector is killed.
 */
#include "symbols/usdt.h"

#include <fnmatch.h>
#include <gelf.h>
#include <stdlib.h>

#define NOTE_STAPSDT 3
#define NOTE_WAKELINE 1

const char *const usdt_kind_names[NR_USDT_KINDS] = { "instant", "counter", "begin", "end" };
const char *const usdt_level_names[USDT_NR_LEVELS] = { NULL, "error", "warning", "info", "debug" };

/* What is left of a note. */
struct note {
	const char *at;
	size_t left;
	size_t address_size;
};

struct search {
	const struct image *image;
	GPtrArray *sites;
	GHashTable *by_address;
};

static bool take_address(struct note *note, u64 *address)
{
	u32 narrow;

	if (note->left < note->address_size)
		return false;
	memcpy(&narrow, note->at, sizeof(narrow));
	*address = narrow;
	if (note->address_size == sizeof(*address))
		memcpy(address, note->at, sizeof(*address));
	note->at += note->address_size;
	note->left -= note->address_size;
	return true;
}

static const char *take_string(struct note *note)
{
	const char *text = note->at;
	size_t length = strnlen(text, note->left);

	if (length == note->left)
		return NULL;
	note->at += length + 1;
	note->left -= length + 1;
	return text;
}

static void argument_clear(void *data)
{
	struct usdt_argument *argument = data;

	g_free(argument->name);
	g_free(argument->operand);
}

static void site_free(void *data)
{
	struct usdt_site *site = data;

	g_array_unref(site->arguments);
	g_free(site->provider);
	g_free(site->name);
	g_free(site);
}

/* "-4@%eax" is four signed bytes, "8f@%xmm0" a double. Old notes give only the operand. */
static void add_argument(struct usdt_site *site, const char *word, size_t address_size)
{
	const char *at = strchr(word, '@');
	long size = at ? strtol(word, NULL, 10) : (long)address_size;
	struct usdt_argument argument = {
		.name = g_strdup_printf("arg%u", site->arguments->len),
		.operand = g_strdup(at ? at + 1 : word),
		.size = size && size >= -8 && size <= 8 ? ABS(size) : 8,
		.is_signed = size < 0,
	};

	if (at && at > word && at[-1] == 'f')
		argument.type = USDT_FLOAT;
	else if (argument.size == address_size && !argument.is_signed)
		argument.type = USDT_INTEGER_OR_STRING;
	g_array_append_val(site->arguments, argument);
}

/* Some architectures have spaces inside an operand, as in "8@[sp, 16]". */
static void add_arguments(struct usdt_site *site, const char *text, size_t address_size)
{
	g_autoptr(GString) joined = g_string_new(text);
	g_auto(GStrv) words = NULL;

	g_string_replace(joined, ", ", ",", 0);
	words = g_strsplit(joined->str, " ", -1);
	for (char **word = words; *word; word++)
		if (**word)
			add_argument(site, *word, address_size);
}

static void read_probe(struct search *search, struct note *note)
{
	const char *provider, *name, *arguments;
	u64 address, base, semaphore, base_now;
	struct usdt_site *site;

	if (!take_address(note, &address) || !take_address(note, &base) ||
	    !take_address(note, &semaphore) || !(provider = take_string(note)) ||
	    !(name = take_string(note)) || !(arguments = take_string(note)))
		return;
	/* The linker leaves 0 or -1 where it discarded the code. */
	if (!image_contains(search->image, address) || !address ||
	    g_hash_table_contains(search->by_address, INT_KEY(address)))
		return;
	/* prelink moves sections, and leaves the notes as they were. */
	if (!image_section(search->image, ".stapsdt.base", &base_now) || !base)
		base_now = base;
	site = g_new0(struct usdt_site, 1);
	site->provider = g_strdup(provider);
	site->name = g_strdup(name);
	site->address = address + base_now - base;
	site->semaphore = semaphore ? semaphore + base_now - base : 0;
	site->arguments = g_array_new(FALSE, FALSE, sizeof(struct usdt_argument));
	g_array_set_clear_func(site->arguments, argument_clear);
	add_arguments(site, arguments, note->address_size);
	g_ptr_array_add(search->sites, site);
	g_hash_table_insert(search->by_address, INT_KEY(address), site);
}

/* probe.h's second note: the probe's address, and "KIND LEVEL NAME ARGUMENT:TYPE...". */
static void read_description(struct search *search, struct note *note)
{
	enum {
		KIND,
		LEVEL,
		NAME,
		ARGUMENTS
	};
	g_auto(GStrv) words = NULL;
	struct usdt_site *site;
	const char *text;
	u64 address;
	int kind = 0;

	if (!take_address(note, &address) || !(text = take_string(note)))
		return;
	site = g_hash_table_lookup(search->by_address, INT_KEY(address));
	words = g_strsplit(text, " ", -1);
	if (!site || g_strv_length(words) != ARGUMENTS + site->arguments->len)
		return;
	while (kind < NR_USDT_KINDS && strcmp(words[KIND], usdt_kind_names[kind]))
		kind++;
	if (kind == NR_USDT_KINDS || (kind != USDT_INSTANT && !site->arguments->len))
		return;
	site->kind = kind;
	site->level = MIN(strtoul(words[LEVEL], NULL, 10), USDT_NR_LEVELS - 1);
	g_free(site->name);
	site->name = g_strdup(words[NAME]);
	for (guint i = 0; i < site->arguments->len; i++) {
		struct usdt_argument *argument =
			&g_array_index(site->arguments, struct usdt_argument, i);
		const char *word = words[ARGUMENTS + i], *colon = strchr(word, ':');

		if (!colon)
			continue;
		g_free(argument->name);
		argument->name = g_strndup(word, colon - word);
		argument->type = MIN(strtoul(colon + 1, NULL, 10), USDT_POINTER);
	}
}

static void read_notes(struct search *search, const char *section, const char *owner, u32 type,
		       void (*read)(struct search *search, struct note *note))
{
	Elf_Data *data = image_section(search->image, section, NULL);
	size_t offset = 0, owner_at, body_at;
	GElf_Nhdr header;

	while (data && data->d_buf &&
	       (offset = gelf_getnote(data, offset, &header, &owner_at, &body_at))) {
		const char *bytes = data->d_buf;

		if (header.n_type == type && header.n_namesz == strlen(owner) + 1 &&
		    !memcmp(bytes + owner_at, owner, header.n_namesz))
			read(search, &(struct note){ bytes + body_at, header.n_descsz,
						     image_is_64_bit(search->image) ? 8 : 4 });
	}
}

GPtrArray *usdt_sites(const struct image *image)
{
	struct search search = { image, g_ptr_array_new_with_free_func(site_free),
				 g_hash_table_new(NULL, NULL) };

	read_notes(&search, ".note.stapsdt", "stapsdt", NOTE_STAPSDT, read_probe);
	read_notes(&search, ".note.wakeline", "wakeline", NOTE_WAKELINE, read_description);
	g_hash_table_unref(search.by_address);
	return search.sites;
}

char *usdt_type_name(const struct usdt_argument *argument)
{
	if (argument->type == USDT_STRING || argument->type == USDT_POINTER)
		return g_strdup(argument->type == USDT_STRING ? "string" : "pointer");
	return g_strdup_printf("%s%u",
			       argument->type == USDT_FLOAT ? "float" :
			       argument->is_signed	    ? "int" :
							      "uint",
			       argument->size * 8);
}

bool usdt_matches(const struct usdt_site *site, const char *provider, const char *name)
{
	g_autoptr(GString) dashed = g_string_new(site->name);

	g_string_replace(dashed, "__", "-", 0);
	return !fnmatch(provider, site->provider, 0) &&
	       (!fnmatch(name, site->name, 0) || !fnmatch(name, dashed->str, 0));
}
