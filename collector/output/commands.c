// SPDX-License-Identifier: GPL-2.0-only
#include "output/commands.h"

#define MAX_ARGUMENTS_SHOWN 160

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

char *command_text(const struct process *process, const struct process *namesake)
{
	const char *command = process->command_line;
	g_auto(GStrv) words = g_strsplit_set(command, " ", -1);
	g_autofree bool *shown = g_new0(bool, g_strv_length(words));
	GString *text;

	choose_words(words, strlen(command) > MAX_ARGUMENTS_SHOWN / 2 ? namesake->command_line : "",
		     shown);
	text = g_string_new("$ ");
	g_string_append(text, strrchr(words[0], '/') ? strrchr(words[0], '/') + 1 : words[0]);
	for (size_t i = 1; words[i]; i++)
		if (shown[i] || shown[i - 1] || i == 1)
			g_string_append_printf(text, " %s", shown[i] ? words[i] : "…");
	return g_string_free(text, FALSE);
}

static bool is_source_file(const char *word)
{
	static const char *const extensions[] = { "c",	 "cc",	  "cpp", "cxx", "C",   "m",
						  "mm",	 "cu",	  "S",	 "rs",	"go",  "java",
						  "kt",	 "scala", "f",	 "f90", "adb", "swift",
						  "zig", "hs",	  NULL };
	const char *dot = strrchr(word, '.');

	return *word != '-' && dot && g_strv_contains(extensions, dot + 1);
}

/* What follows these names a file, but is not the compiler's input. */
static bool is_naming_option(const char *word)
{
	return !strcmp(word, "-main-file-name") || g_str_has_prefix(word, "-dumpbase") ||
	       !strcmp(word, "-include");
}

/* A compiler's source. An assembler's is a temporary file, so it goes by its output as a linker does. */
const char *file_of_process(struct catalog *catalog, const struct process *process)
{
	g_auto(GStrv) words = g_strsplit_set(process->command_line, " ", -1);
	const char *output = NULL;

	for (size_t i = 1; words[0] && words[i]; i++) {
		/* Every crate has a src/lib.rs. */
		if (!strcmp(words[i - 1], "--crate-name") ||
		    (is_source_file(words[i]) && !is_naming_option(words[i - 1])))
			return catalog_intern(catalog, words[i]);
		if (!strcmp(words[i - 1], "-o") && strchr(words[i], '.'))
			output = words[i];
	}
	return output ? catalog_intern(catalog, output) : NULL;
}

GArray *files_worked_on(struct catalog *catalog, const GArray *threads)
{
	struct tally by_file = {};
	u64 ns = 0, named_ns = 0;
	GArray *files;

	for (guint i = 0; i < threads->len; i++) {
		const struct tally_entry *entry = &g_array_index(threads, struct tally_entry, i);
		const char *file =
			file_of_process(catalog, ((const struct thread *)entry->key)->process);

		tally_add(&by_file, file, entry->amount);
		ns += entry->amount;
		named_ns += file ? entry->amount : 0;
	}
	files = tally_ranked(&by_file);
	tally_release(&by_file);
	if (files->len < 2 || named_ns <= ns / 2)
		g_clear_pointer(&files, g_array_unref);
	return files;
}
