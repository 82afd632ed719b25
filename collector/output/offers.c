// SPDX-License-Identifier: GPL-2.0-only
#include "output/offers.h"

#include <fnmatch.h>

#include "base/text.h"
#include "output/format/json.h"
#include "output/format/table.h"
#include "output/format/terminal.h"
#include "symbols/usdt.h"

/* All the sites of one probe that are of one kind. */
struct offered_probe {
	const struct usdt_site *site;
	u32 nr_sites;
};

struct offer {
	GPtrArray *sites;
	GArray *probes;
	GPtrArray *functions; /* struct name */
};

static int compare_sites(const void *a, const void *b)
{
	const struct usdt_site *x = *(struct usdt_site *const *)a,
			       *y = *(struct usdt_site *const *)b;

	return strcmp(x->provider, y->provider) ?:
		       strcmp(x->name, y->name) ?:
						  (int)x->kind - (int)y->kind;
}

static void find_probes(struct offer *offer, const char *glob)
{
	g_auto(GStrv) parts = g_strsplit(glob, ":", 2);
	bool has_provider = g_strv_length(parts) == 2;

	g_ptr_array_sort(offer->sites, compare_sites);
	for (guint i = 0; i < offer->sites->len; i++) {
		struct offered_probe probe = { offer->sites->pdata[i], 1 };

		if (!usdt_matches(probe.site, has_provider ? parts[0] : "*",
				  has_provider ? parts[1] : glob))
			continue;
		if (i && !compare_sites(&offer->sites->pdata[i - 1], &probe.site))
			g_array_index(offer->probes, struct offered_probe, offer->probes->len - 1)
				.nr_sites++;
		else
			g_array_append_val(offer->probes, probe);
	}
}

static int compare_functions(const void *a, const void *b, void *names)
{
	return strcmp(names_readable(names, *(struct name *const *)a),
		      names_readable(names, *(struct name *const *)b));
}

/* A cold part is not a function to call, and one symbol may be in several tables. */
static void find_functions(struct offer *offer, struct names *names, const char *glob)
{
	size_t count;
	struct name *all = names_all(names, &count);

	for (size_t i = 0; i < count; i++)
		if (!strstr(all[i].raw, ".cold") &&
		    !fnmatch(glob, names_readable(names, &all[i]), 0) &&
		    !(i && all[i].address == all[i - 1].address &&
		      !strcmp(all[i].raw, all[i - 1].raw)))
			g_ptr_array_add(offer->functions, &all[i]);
	g_ptr_array_sort_with_data(offer->functions, compare_functions, names);
}

static struct offer offer_of(struct image *image, const struct offers_query *query)
{
	struct offer offer = { usdt_sites(image),
			       g_array_new(FALSE, FALSE, sizeof(struct offered_probe)),
			       g_ptr_array_new() };

	if (query->probes)
		find_probes(&offer, query->glob);
	if (query->functions)
		find_functions(&offer, image_functions(image), query->glob);
	return offer;
}

static void offer_release(struct offer *offer)
{
	g_ptr_array_unref(offer->functions);
	g_array_unref(offer->probes);
	g_ptr_array_unref(offer->sites);
}

static char *arguments_text(const struct usdt_site *site)
{
	GString *text = g_string_new(NULL);

	for (guint i = 0; i < site->arguments->len; i++) {
		const struct usdt_argument *argument =
			&g_array_index(site->arguments, struct usdt_argument, i);
		g_autofree char *type = usdt_type_name(argument);

		g_string_append_printf(text, "%s%s %s", i ? ", " : "", type, argument->name);
	}
	return g_string_free(text, FALSE);
}

static void print_probes(const GArray *probes)
{
	struct table *table =
		table_create("probe (--probe)", "kind", "level", ">sites", "arguments", NULL);

	for (guint i = 0; i < probes->len; i++) {
		const struct offered_probe *probe = &g_array_index(probes, struct offered_probe, i);
		g_autofree char *arguments = arguments_text(probe->site);

		table_cell(table, "%s:%s", probe->site->provider, probe->site->name);
		table_cell(table, "%s", usdt_kind_names[probe->site->kind]);
		table_cell(table, "%s", usdt_level_names[probe->site->level] ?: "-");
		table_count(table, probe->nr_sites);
		table_cell(table, "%s", arguments);
	}
	table_print(table);
}

static void print_functions(const GPtrArray *functions, struct names *names)
{
	struct table *table = table_create(">address", ">bytes", "function (-F)", NULL);

	for (guint i = 0; i < functions->len; i++) {
		struct name *name = functions->pdata[i];

		table_cell(table, "0x%" PRIx64, name->address);
		table_count(table, name->size);
		table_cell(table, "%s", names_readable(names, name));
	}
	table_print(table);
}

bool offers_print(const GPtrArray *images, const struct offers_query *query)
{
	bool any = false;

	for (guint i = 0; i < images->len; i++) {
		struct offer offer = offer_of(images->pdata[i], query);
		g_autofree char *path = text_printable(image_path(images->pdata[i]));

		if (offer.probes->len || offer.functions->len) {
			printf("%s%s%s%s\n", any ? "\n" : "", terminal_style(STYLE_BOLD), path,
			       terminal_style(STYLE_PLAIN));
			any = true;
		}
		if (offer.probes->len)
			print_probes(offer.probes);
		if (offer.probes->len && offer.functions->len)
			putchar('\n');
		if (offer.functions->len)
			print_functions(offer.functions, image_functions(images->pdata[i]));
		offer_release(&offer);
	}
	return any;
}

static void put_probe(struct json *json, const struct offered_probe *probe)
{
	const struct usdt_site *site = probe->site;

	json_begin_object(json, NULL);
	json_put_string(json, "provider", site->provider);
	json_put_string(json, "name", site->name);
	json_put_string(json, "kind", usdt_kind_names[site->kind]);
	json_put_string(json, "level", usdt_level_names[site->level]);
	json_put_uint(json, "sites", probe->nr_sites);
	json_put_bool(json, "semaphore", site->semaphore);
	json_begin_array(json, "arguments");
	for (guint i = 0; i < site->arguments->len; i++) {
		const struct usdt_argument *argument =
			&g_array_index(site->arguments, struct usdt_argument, i);
		g_autofree char *type = usdt_type_name(argument);

		json_begin_object(json, NULL);
		json_put_string(json, "name", argument->name);
		json_put_string(json, "type", type);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void put_binary(struct json *json, struct image *image, const struct offers_query *query)
{
	struct offer offer = offer_of(image, query);

	json_begin_object(json, NULL);
	json_put_string(json, "path", image_path(image));
	json_put_string(json, "build_id", image_build_id(image));
	json_begin_array(json, "probes");
	for (guint i = 0; i < offer.probes->len; i++)
		put_probe(json, &g_array_index(offer.probes, struct offered_probe, i));
	json_end_array(json);
	json_begin_array(json, "functions");
	for (guint i = 0; i < offer.functions->len; i++) {
		struct name *name = offer.functions->pdata[i];

		json_begin_object(json, NULL);
		json_put_string(json, "name", names_readable(image_functions(image), name));
		json_put_string(json, "symbol", name->raw);
		json_put_uint(json, "address", name->address);
		json_put_uint(json, "size", name->size);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
	offer_release(&offer);
}

void offers_print_json(const GPtrArray *images, const struct offers_query *query)
{
	struct json *json = json_begin_answer();

	json_begin_array(json, "binaries");
	for (guint i = 0; i < images->len; i++)
		put_binary(json, images->pdata[i], query);
	json_end_array(json);
	json_end_answer(json);
}
