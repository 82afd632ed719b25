// SPDX-License-Identifier: GPL-2.0-only
#include "output/path/whatif.h"

#include "cli/reading.h"
#include "output/format/terminal.h"

/* A thousand times as slow is far beyond what a recording can speak for. */
#define MIN_FACTOR 0.001
#define CPUS_UNSET UINT64_MAX

struct whatif_options {
	GPtrArray *faster;
	u64 cpus;
};

static const struct option_spec specs[] = {
	OPTION(0, "faster", "NAME=FACTOR", option_append, struct whatif_options, faster,
	       "a function, thread, wait or command; 2 halves its time; repeatable"),
	OPTION(0, "cpus", "N", option_count, struct whatif_options, cpus, "on this many CPUs"),
	{},
};

/* A name may hold '=' and ':' itself, as in "Row::operator==". */
static int parse_speedup(const char *text, struct speedup *speedup)
{
	const char *equals = strrchr(text, '='), *name = text;
	g_autofree char *bare = NULL;
	char *end = NULL;

	*speedup = (struct speedup){ { NR_TARGET_KINDS } };
	for (int kind = 0; kind < NR_TARGET_KINDS; kind++) {
		size_t length = strlen(target_kind_names[kind]);

		if (g_str_has_prefix(text, target_kind_names[kind]) && text[length] == ':' &&
		    text[length + 1] != ':') {
			speedup->target.kind = kind;
			name = text + length + 1;
		}
	}
	if (equals > name)
		speedup->factor = g_ascii_strtod(equals + 1, &end);
	if (!end || (*end && strcmp(end, "x") != 0) || !(speedup->factor >= MIN_FACTOR))
		return fail(-EUSAGE, "--faster takes NAME=FACTOR, such as parse=2 for %s; not '%s'",
			    "twice as fast", text);
	bare = g_strndup(name, equals - name);
	speedup->target.name = g_intern_string(bare);
	return 0;
}

static int show(const struct reading *reading, struct query *query, struct speedup *speedups,
		u32 count, u32 cpus)
{
	struct whatif *whatif;
	int err = whatif_create(query, speedups, count, cpus, &whatif);

	if (err)
		return err;
	if (reading->json) {
		struct json *json = json_begin_answer();

		whatif_json(json, query->catalog, whatif);
		json_end_answer(json);
	} else {
		pager_start();
		whatif_print(query->catalog, whatif);
	}
	whatif_destroy(whatif);
	return 0;
}

static int answer(struct reading *reading, void *data)
{
	const struct whatif_options *options = data;
	u32 count = options->faster ? options->faster->len : 0;
	g_autofree struct speedup *speedups = g_new(struct speedup, count);
	u64 cpus = options->cpus == CPUS_UNSET ? 0 : options->cpus;
	__autoquery struct query *query = NULL;
	int err = 0;

	if (!options->cpus || cpus > MAX_CPUS)
		return fail(-EUSAGE, "--cpus takes a number from 1 to %d", MAX_CPUS);
	for (u32 i = 0; i < count && !err; i++)
		err = parse_speedup(options->faster->pdata[i], &speedups[i]);
	if (err)
		return err;
	query = reading_query(reading, NEED_PREDICTIONS);
	err = query_load(query) ?: reading_check_choice(reading, THREAD_TRACED);
	err = err ?: reading_require_scheduling(reading, query);
	return err ?: show(reading, query, speedups, count, cpus);
}

static int run(const struct verb *verb, int argc, char **argv)
{
	return reading_run(verb, argc, argv, specs, &(struct whatif_options){ .cpus = CPUS_UNSET },
			   answer);
}

static const struct verb whatif_verb = {
	.name = "whatif",
	.section = VERB_ANSWERS,
	.summary = "what a change would gain, and what is worth making faster",
	.examples = "  wakeline whatif                            the best candidates\n"
		    "  wakeline whatif --faster parse=2           with parse() twice as fast\n"
		    "  wakeline whatif --faster command:big.c=3   one step of a build\n"
		    "  wakeline whatif --faster wait:disk=10 --cpus 8\n",
	.run = run,
};
REGISTER_VERB(whatif_verb);
