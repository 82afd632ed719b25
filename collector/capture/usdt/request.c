// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "capture/usdt/usdt.h"

static int parse_level(const char *text, u8 *level)
{
	for (*level = USDT_NR_LEVELS - 1; text && *level; --*level)
		if (!g_ascii_strcasecmp(text, usdt_level_names[*level]))
			return 0;
	return text ? fail(-EUSAGE, "--probe-level: '%s' is not error, warning, info or debug",
			   text) :
		      0;
}

static int parse_types(struct probe_request *request, const char *list)
{
	static const char *const names[] = {
		[USDT_INTEGER] = "int",
		[USDT_STRING] = "str",
		[USDT_POINTER] = "hex",
	};
	g_auto(GStrv) words = g_strsplit(list, ",", -1);

	for (char **word = words; *word; word++) {
		enum usdt_type type = 0;

		while (type < ARRAY_SIZE(names) && strcmp(g_strstrip(*word), names[type]))
			type++;
		if (type == ARRAY_SIZE(names))
			return fail(-EUSAGE, "--probe %s: '%s' is not int, str or hex",
				    request->text, *word);
		g_array_append_val(request->types, type);
	}
	return 0;
}

/* From the end, since only a path may hold colons and brackets of its own. */
static int parse(struct probe_request *request, char *text)
{
	char *name = strrchr(text, ':'), *provider, *types = name ? strchr(name, '(') : NULL;
	g_autofree char *file = NULL;
	int err = 0;

	if (types && g_str_has_suffix(types, ")")) {
		*types++ = '\0';
		types[strlen(types) - 1] = '\0';
		err = parse_types(request, types);
	}
	if (name)
		*name++ = '\0';
	provider = strrchr(text, ':') ? strrchr(text, ':') + 1 : text;
	if (!name || !*name || !*provider || provider == text + 1 || strchr(name, '('))
		return fail(-EUSAGE, "--probe '%s': expected [BINARY:]PROVIDER:NAME, such as %s",
			    request->text, "'shop:*'; 'wakeline list BINARY' shows what there is");
	request->provider = g_strdup(provider);
	request->name = g_strdup(name);
	if (provider == text)
		return err;
	file = g_strdup_printf("%.*s*", (int)(provider - text), text);
	return err ?: pattern_create(file, &request->file);
}

int probe_request_create(const char *text, const char *level, struct probe_request **result)
{
	struct probe_request *request = g_new0(struct probe_request, 1);
	g_autofree char *copy = g_strdup(text);
	int err;

	request->text = g_strdup(text);
	request->types = g_array_new(FALSE, FALSE, sizeof(enum usdt_type));
	err = parse_level(level, &request->level) ?: parse(request, copy);
	if (err)
		probe_request_destroy(request);
	else
		*result = request;
	return err;
}

void probe_request_destroy(struct probe_request *request)
{
	g_clear_pointer(&request->file, pattern_destroy);
	g_array_unref(request->types);
	g_free(request->obstacle);
	g_free(request->provider);
	g_free(request->name);
	g_free(request->text);
	g_free(request);
}

static bool takes_file(const struct probe_request *request, const struct usdt_file *file)
{
	return !request->file || g_ptr_array_find(request->file->images, file->image, NULL) ||
	       pattern_names_file(request->file, image_path(file->image));
}

bool probe_request_names(const struct probe_request *request, const struct usdt_file *file,
			 const struct usdt_site *site)
{
	return takes_file(request, file) && usdt_matches(site, request->provider, request->name);
}

char *probe_request_explain(const struct probe_request *request, const GPtrArray *files)
{
	g_autofree char *wanted = g_strconcat(request->provider, ":", request->name, NULL);
	size_t least = strlen(wanted) / 4 + 2;
	g_autofree char *nearest = NULL;
	const char *example = NULL;

	if (request->obstacle)
		return g_strdup(request->obstacle);
	for (guint i = 0; i < files->len; i++) {
		const struct usdt_file *file = files->pdata[i];

		if (!takes_file(request, file))
			continue;
		example = example ?: image_path(file->image);
		for (guint n = 0; n < file->sites->len; n++) {
			const struct usdt_site *site = file->sites->pdata[n];
			g_autofree char *name = usdt_full_name(site);

			if (probe_request_names(request, file, site))
				return g_strdup_printf(
					"%s has the level %s, which --probe-level leaves out", name,
					usdt_level_names[site->level]);
			if (text_distance(wanted, name) < least) {
				least = text_distance(wanted, name);
				g_free(nearest);
				nearest = g_steal_pointer(&name);
			}
		}
	}
	if (nearest)
		return g_strdup_printf("there is no such probe; did you mean %s?", nearest);
	if (example)
		return g_strdup_printf("there is no such probe; 'wakeline list %s' shows %s",
				       example, "what that file offers");
	return request->file ? g_strdup_printf("%s was not found", request->file->binary) :
			       g_strdup("no program was found; say which, as BINARY:PROVIDER:NAME");
}
