// SPDX-License-Identifier: GPL-2.0-only
/* Puts a group of segments into words. */
#include "analysis/path_groups.h"
#include "base/units.h"

#define NAMES_LISTED 3
#define POLLING_MIN_SLEEPS 8
#define POLLING_MAX_SLEEP_NS (50 * NSEC_PER_MSEC)
#define MAX_ARGUMENTS_SHOWN 160

#define entry_at(entries, i) (&g_array_index(entries, struct tally_entry, i))

static void append_thread(GString *text, struct catalog *catalog, const struct thread *thread)
{
	g_autofree char *label = thread_label(catalog, thread);

	g_string_append(text, label);
}

char *route_text(struct catalog *catalog, const struct route *route)
{
	GString *text = g_string_new(NULL);

	for (u32 i = 0; i < MIN(route->length, ROUTE_THREADS); i++) {
		if (i == ROUTE_THREADS / 2 && route->length > ROUTE_THREADS)
			g_string_append_printf(text, " > %s more",
					       COUNT(route->length - ROUTE_THREADS));
		g_string_append(text, i ? " > " : "");
		append_thread(text, catalog, route->threads[i]);
	}
	return g_string_free(text, FALSE);
}

void append_place(GString *text, const struct group_key *key)
{
	wait_append(text, &(struct wait){ .function = key->function,
					  .syscall = key->syscall,
					  .object = key->object });
}

/* "a/1, b/2, c/3 and 4 more" */
static void append_threads(GString *text, struct catalog *catalog, const GArray *threads)
{
	guint listed = threads->len == NAMES_LISTED + 1 ? threads->len : NAMES_LISTED;

	for (guint i = 0; i < MIN(threads->len, listed); i++) {
		g_string_append(text, i ? ", " : "");
		append_thread(text, catalog, entry_at(threads, i)->key);
	}
	if (threads->len > listed)
		g_string_append_printf(text, " and %s more", COUNT(threads->len - listed));
}

static void add_note(struct path_line *line, GString *note)
{
	g_ptr_array_add(line->notes, g_string_free(note, FALSE));
}

/* Another process on the path with this one's name, but other arguments. */
static const struct process *find_namesake(const struct path_summary *summary,
					   const struct thread *thread)
{
	g_autoptr(GArray) threads = tally_ranked(&summary->by_thread);

	for (guint i = 0; i < threads->len; i++) {
		const struct thread *other = entry_at(threads, i)->key;

		if (other->comm == thread->comm &&
		    other->process->command_line != thread->process->command_line)
			return other->process;
	}
	return NULL;
}

/* Words that the other command lacks, while there is room. Operands say more than options. */
static void choose_words(char **words, const char *other_command, bool *shown)
{
	g_autoptr(GHashTable) common = g_hash_table_new(g_str_hash, g_str_equal);
	g_auto(GStrv) others = g_strsplit_set(other_command, " ", -1);
	size_t room = MAX_ARGUMENTS_SHOWN;

	for (char **word = others; *word; word++)
		g_hash_table_add(common, *word);
	for (int operands = 1; operands >= 0; operands--) {
		for (size_t i = 1; words[i]; i++) {
			bool is_operand = *words[i] != '-' && *words[i - 1] != '-';

			if (is_operand != operands || strlen(words[i]) >= room ||
			    g_hash_table_contains(common, words[i]))
				continue;
			shown[i] = true;
			room -= strlen(words[i]) + 1;
		}
	}
}

/* The command line, less the long runs of arguments that its namesakes have too. */
static void note_command(const struct path_summary *summary, const struct thread *thread,
			 struct path_line *line)
{
	const struct process *namesake = find_namesake(summary, thread);
	const char *command = thread->process->command_line;
	g_auto(GStrv) words = g_strsplit_set(command, " ", -1);
	g_autofree bool *shown = g_new0(bool, g_strv_length(words));
	GString *note;

	if (!namesake || !*command)
		return;
	choose_words(words, strlen(command) > MAX_ARGUMENTS_SHOWN / 2 ? namesake->command_line : "",
		     shown);
	note = g_string_new("$ ");
	g_string_append(note, strrchr(words[0], '/') ? strrchr(words[0], '/') + 1 : words[0]);
	for (size_t i = 1; words[i]; i++)
		if (shown[i] || shown[i - 1] || i == 1)
			g_string_append_printf(note, " %s", shown[i] ? words[i] : "…");
	add_note(line, note);
}

/* With the waiters of its name that wait in the same place, such as a thread for each request. */
static u64 with_namesakes(const GArray *waiters, struct group_key *waiter)
{
	u64 ns = 0;

	for (guint i = 0; i < waiters->len; i++) {
		const struct group_key *other = entry_at(waiters, i)->key;

		if (other->comm != waiter->comm || other->function != waiter->function ||
		    other->syscall != waiter->syscall)
			continue;
		ns += entry_at(waiters, i)->amount;
		if (other->thread != waiter->thread)
			waiter->thread = NULL;
		if (other->object != waiter->object)
			waiter->object = NULL;
	}
	return ns;
}

static void note_waiter(struct catalog *catalog, const struct group *group, struct path_line *line)
{
	g_autoptr(GArray) waiters = tally_ranked(&group->tallies[TALLY_WAITERS]);
	struct group_key waiter;
	GString *note;

	if (!waiters->len)
		return;
	waiter = *(const struct group_key *)entry_at(waiters, 0)->key;
	if (entry_at(waiters, 0)->amount <= group->ns / 2 &&
	    with_namesakes(waiters, &waiter) < group->ns / 2)
		return;
	if (!waiter.thread && !waiter.function && !waiter.syscall)
		return;
	note = g_string_new(waiter.thread ? "" : waiter.comm);
	if (waiter.thread)
		append_thread(note, catalog, waiter.thread);
	g_string_append(note, " waits for it");
	/* The child that it waits for is the one on this line. */
	if (waiter.object && g_str_has_prefix(waiter.object, "child "))
		waiter.object = NULL;
	append_place(note, &waiter);
	add_note(line, note);
}

static void append_holders(GString *text, struct catalog *catalog, const struct group *group)
{
	g_autoptr(GArray) holders = tally_ranked(&group->tallies[TALLY_HOLDERS]);
	g_autoptr(GArray) cpus = tally_ranked(&group->tallies[TALLY_CPUS]);
	bool unnamed = false;
	u64 idle_ns = 0;

	if (!holders->len)
		return;
	g_string_append(text, "; CPU");
	if (cpus->len == 1)
		g_string_append_printf(text, " %" PRIu64, KEY_INT(entry_at(cpus, 0)->key) - 1);
	for (guint i = holders->len; i--;) {
		if (((const struct thread *)entry_at(holders, i)->key)->tid)
			continue;
		idle_ns += entry_at(holders, i)->amount;
		g_array_remove_index(holders, i);
	}
	if (!holders->len || idle_ns > group->ns / 2) {
		g_string_append(text, " waking from idle");
		return;
	}
	/* Those that had it for a moment are only noise. */
	for (guint i = 1; i < holders->len; i++)
		if (entry_at(holders, i)->amount < entry_at(holders, 0)->amount / 20)
			g_array_set_size(holders, i);
	g_string_append(text, " held by ");
	for (guint i = holders->len; i--;) {
		if (((const struct thread *)entry_at(holders, i)->key)->tid != WL_TID_OTHER)
			continue;
		unnamed = true;
		g_array_remove_index(holders, i);
	}
	append_threads(text, catalog, holders);
	if (unnamed && holders->len <= NAMES_LISTED + 1)
		g_string_append(text, holders->len ? " and others" : "unrecorded tasks");
}

static void append_names(GString *text, const struct tally *tally)
{
	g_autoptr(GArray) names = tally_ranked(tally);

	for (guint i = 0; i < MIN(names->len, NAMES_LISTED - 1); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : " > ",
				       (const char *)entry_at(names, i)->key);
}

static void note_disk(struct catalog *catalog, const struct group *group, struct path_line *line)
{
	g_autoptr(GArray) ahead = tally_ranked(&group->tallies[TALLY_AHEAD]);
	u64 before = group->ns - group->queued_ns - group->service_ns;
	GString *note;

	if (!group->queued_ns && !group->service_ns)
		return;
	note = g_string_new(NULL);
	if (before > group->ns / 20)
		g_string_append_printf(note, "%s before the request, ", DURATION(before));
	g_string_append_printf(note, "%s queued, %s in service", DURATION(group->queued_ns),
			       DURATION(group->service_ns));
	for (guint i = 0; i < MIN(ahead->len, NAMES_LISTED); i++) {
		u64 requests = entry_at(ahead, i)->amount;

		g_string_append_printf(note, "%s%s request%s of ", i ? ", " : "; behind ",
				       COUNT(requests), requests == 1 ? "" : "s");
		append_thread(note, catalog, entry_at(ahead, i)->key);
	}
	add_note(line, note);
}

static void note_polling(const struct group *group, struct path_line *line)
{
	line->polling = group->segments >= POLLING_MIN_SLEEPS &&
			group->ns / group->segments <= POLLING_MAX_SLEEP_NS &&
			!(group->key.flags & SEGMENT_PARKED);
	if (line->polling)
		g_ptr_array_add(line->notes,
				g_strdup_printf("polling: %s sleeps of about %s",
						COUNT(group->segments),
						DURATION(group->ns / group->segments)));
}

static void note_outsider(struct catalog *catalog, const struct thread *waker,
			  struct path_line *line)
{
	GString *note = g_string_new("woken by ");

	append_thread(note, catalog, waker);
	if (!thread_is_traced(waker))
		g_string_append(note, ", which was not recorded");
	add_note(line, note);
}

static void describe_who(GString *text, struct catalog *catalog, const struct group *group,
			 const GArray *threads)
{
	const struct group_key *key = group->places == 1 ? &group->first_place : &group->key;

	if (key->flags & SEGMENT_IN_TRANSIT && key->counterpart) {
		g_string_append(text, "from ");
		append_thread(text, catalog, key->counterpart);
		g_string_append(text, " to ");
	}
	if (group->detail == DETAIL_BY_NAME && threads->len > 1)
		g_string_append_printf(text, "%s (%s threads)", key->comm, COUNT(threads->len));
	else
		append_threads(text, catalog, threads);
	append_place(text, key);
	if (group->places > 1 && threads->len == 1)
		g_string_append_printf(text, ", in %s places", COUNT(group->places));
}

void group_describe(const struct path_summary *summary, const struct group *group,
		    struct path_line *line)
{
	struct catalog *catalog = paths_timeline(summary->paths)->catalog;
	g_autoptr(GArray) threads = tally_ranked(&group->tallies[TALLY_THREADS]);
	GString *text = g_string_new(NULL);
	enum state state = group->key.state;

	describe_who(text, catalog, group, threads);
	if (state == STATE_RUNNABLE)
		append_holders(text, catalog, group);
	append_names(text, &group->tallies[TALLY_HELPERS]);
	append_names(text, &group->tallies[TALLY_DEVICES]);
	if (state == STATE_UNKNOWN)
		g_string_append(text, "; its scheduling is missing from the trace");
	line->text = g_string_free(text, FALSE);
	if (group->detail == DETAIL_BY_STATE)
		return;

	if (threads->len == 1)
		note_command(summary, entry_at(threads, 0)->key, line);
	if (group->key.flags & SEGMENT_PARKED)
		g_ptr_array_add(line->notes,
				g_strdup("its event loop served others while the request waited"));
	if (state == STATE_TIMER)
		note_polling(group, line);
	else if (state == STATE_DISK)
		note_disk(catalog, group, line);
	else if (state == STATE_BLOCKED && group->key.counterpart)
		note_outsider(catalog, group->key.counterpart, line);
	if (state != STATE_RUNNABLE)
		note_waiter(catalog, group, line);
}
