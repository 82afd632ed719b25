// SPDX-License-Identifier: GPL-2.0-only
#include "capture/scope/cgroup_finder.h"

#include <glob.h>
#include <stdlib.h>

#include "capture/procfs.h"
#include "trace/cgroup_owner.h"

#define CGROUP_ROOT "/sys/fs/cgroup"
#define MOST_IDS_LISTED 4

struct hierarchy {
	char *directory;
	char *root; /* the cgroup that is mounted there */
	char *controllers; /* among other options; NULL for version 2 */
};

static void hierarchy_release(void *object)
{
	struct hierarchy *hierarchy = object;

	g_free(hierarchy->directory);
	g_free(hierarchy->root);
	g_free(hierarchy->controllers);
}

/* From lines such as "33 25 0:29 / /sys/fs/cgroup/cpu rw shared:9 - cgroup cgroup rw,cpu". */
static GArray *list_hierarchies(void)
{
	GArray *hierarchies = g_array_new(FALSE, FALSE, sizeof(struct hierarchy));
	g_autofree char *mounts = procfs_line("/proc/self/mountinfo");
	g_auto(GStrv) lines = g_strsplit(mounts ?: "", "\n", -1);

	g_array_set_clear_func(hierarchies, hierarchy_release);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit(*line, " ", -1);
		bool is_v1 = strstr(*line, " - cgroup ");
		guint count = g_strv_length(words);
		struct hierarchy hierarchy;

		if (count < 5 || (!is_v1 && !strstr(*line, " - cgroup2 ")))
			continue;
		hierarchy = (struct hierarchy){ g_strcompress(words[4]), g_strcompress(words[3]),
						is_v1 ? g_strdup(words[count - 1]) : NULL };
		g_array_append_val(hierarchies, hierarchy);
	}
	return hierarchies;
}

#define for_each_hierarchy(hierarchies, hierarchy)                                     \
	for (const struct hierarchy *hierarchy = (void *)(hierarchies)->data;          \
	     hierarchy < (struct hierarchy *)(hierarchies)->data + (hierarchies)->len; \
	     hierarchy++)

static bool is_cgroup(const char *directory)
{
	g_autofree char *list = g_build_filename(directory, "cgroup.procs", NULL);

	return !access(list, F_OK);
}

/* NULL unless it is mounted there. */
static char *directory_of(const struct hierarchy *hierarchy, const char *path)
{
	size_t skipped = strcmp(hierarchy->root, "/") ? strlen(hierarchy->root) : 0;
	g_autofree char *directory = NULL;

	if (strncmp(path, hierarchy->root, skipped) != 0 ||
	    (skipped && path[skipped] && path[skipped] != '/'))
		return NULL;
	directory = g_build_filename(hierarchy->directory, path + skipped, NULL);
	return is_cgroup(directory) ? g_steal_pointer(&directory) : NULL;
}

/* wanted is as in /proc/PID/cgroup: "cpu,cpuacct", "name=systemd", or "" for version 2. */
static bool has_controllers(const struct hierarchy *hierarchy, const char *wanted)
{
	g_auto(GStrv) own = g_strsplit(hierarchy->controllers ?: "", ",", -1);
	g_auto(GStrv) names = g_strsplit(wanted, ",", -1);

	return *names ? g_strv_contains((const char *const *)own, *names) : !*own;
}

static bool has_processes(const char *directory)
{
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);

	return find_in_cgroup(directory, found);
}

/* Takes a path as /proc/PID/cgroup has it, or a whole line of that file. */
static int find_in_hierarchies(const char *text, GPtrArray *paths)
{
	g_auto(GStrv) fields = g_strsplit(text, ":", 3);
	bool is_line = g_ascii_isdigit(*text) && g_strv_length(fields) == 3;
	g_autoptr(GArray) hierarchies = list_hierarchies();
	guint before = paths->len;
	bool exists = false;

	for_each_hierarchy(hierarchies, hierarchy)
	{
		g_autofree char *directory = directory_of(hierarchy, is_line ? fields[2] : text);

		if (!directory || (is_line && !has_controllers(hierarchy, fields[1])))
			continue;
		exists = true;
		if (has_processes(directory))
			g_ptr_array_add(paths, g_steal_pointer(&directory));
	}
	if (!exists)
		return fail(-ENOENT, "'%s' is not a cgroup; /proc/PID/cgroup names a process's",
			    text);
	return paths->len > before ? 0 : fail(-ESRCH, "there is no process in %s", text);
}

int find_cgroup(const char *path, GPtrArray *paths)
{
	g_autofree char *directory = is_cgroup(path) ? g_canonicalize_filename(path, NULL) :
						       g_build_filename(CGROUP_ROOT, path, NULL);

	if (!is_cgroup(directory))
		return find_in_hierarchies(path, paths);
	g_ptr_array_add(paths, g_steal_pointer(&directory));
	return 0;
}

/* The directory and all below it, those nearer the top first. */
static GPtrArray *list_tree(const char *top)
{
	GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(directories, g_strdup(top));
	for (guint i = 0; i < directories->len; i++) {
		g_autoptr(GDir) dir = procfs_open_directory(directories->pdata[i]);
		const char *name;

		while (dir && (name = g_dir_read_name(dir))) {
			g_autofree char *path = g_build_filename(directories->pdata[i], name, NULL);

			if (g_file_test(path, G_FILE_TEST_IS_DIR) &&
			    !g_file_test(path, G_FILE_TEST_IS_SYMLINK))
				g_ptr_array_add(directories, g_steal_pointer(&path));
		}
	}
	return directories;
}

/* systemd names a unit's cgroup after it, so this needs neither D-Bus nor systemctl. */
int find_unit(const char *unit, GPtrArray *paths)
{
	g_autofree char *service = g_strconcat(unit, ".service", NULL);
	g_autoptr(GPtrArray) directories = list_tree(CGROUP_ROOT);

	for (guint i = 0; i < directories->len; i++) {
		g_autofree char *name = g_path_get_basename(directories->pdata[i]);

		if (!strcmp(name, service) || (strchr(unit, '.') && !strcmp(name, unit)))
			return find_cgroup(directories->pdata[i], paths);
	}
	return fail(-ESRCH, "unit '%s' is not running; 'systemctl list-units' shows those that are",
		    unit);
}

/* Called directly, these runtimes take any name as an id, and give the cgroup that name. */
static bool is_known_to_runtime(const char *name)
{
	g_autofree char *pattern =
		g_strdup_printf("/run/{crun,runc,containerd/runc/*}/%s/{status,state.json}", name);
	glob_t found;
	bool is_known = !strpbrk(name, "*?[{,\\") && !glob(pattern, GLOB_BRACE, NULL, &found);

	if (is_known)
		globfree(&found);
	return is_known;
}

/* The id of the container whose own cgroup this is, if it begins so; else NULL. */
static char *container_at(const char *directory, const char *prefix)
{
	g_autofree char *name = g_path_get_basename(directory);
	__autoowner struct cgroup_owner owner = cgroup_owner_of(name);
	const char *id = owner.container ?: name;

	return g_str_has_prefix(id, prefix) && (owner.container || is_known_to_runtime(name)) &&
			       has_processes(directory) ?
		       g_strdup(id) :
		       NULL;
}

static int fail_ambiguous(const char *prefix, GHashTable *directories)
{
	g_autoptr(GList)
		ids = g_list_sort(g_hash_table_get_keys(directories), (GCompareFunc)strcmp);
	g_autoptr(GString) list = g_string_new(NULL);
	int listed = 0;

	for (GList *id = ids; id && listed <= MOST_IDS_LISTED; id = id->next, listed++)
		g_string_append_printf(list, "%s%s", listed ? ", " : "",
				       listed < MOST_IDS_LISTED ? (char *)id->data : "...");
	return fail(-EINVAL, "the ids of %u containers begin with '%s' (%s); give more of one",
		    g_hash_table_size(directories), prefix, list->str);
}

/* Runtimes name a container's cgroup after it, so this needs none of their daemons. */
int find_container(const char *prefix, GPtrArray *paths, GHashTable *ids)
{
	g_autoptr(GHashTable)
		directories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GArray) hierarchies = list_hierarchies();
	const char *scheme = strstr(prefix, "://"); /* as Kubernetes gives it */
	g_autoptr(GList) all = NULL;
	const char *chosen;

	prefix = scheme ? scheme + strlen("://") : prefix;
	if (!*prefix)
		return fail(-EUSAGE, "--container needs an id, or the start of one");
	for_each_hierarchy(hierarchies, hierarchy)
	{
		g_autoptr(GPtrArray) tree = list_tree(hierarchy->directory);

		for (guint i = 1; i < tree->len; i++) {
			const char *directory = tree->pdata[i];
			char *id = container_at(directory, prefix);

			if (!id)
				continue;
			g_hash_table_insert(ids, g_strdup(directory + strlen(hierarchy->directory)),
					    g_strdup(id));
			g_hash_table_insert(directories, id, g_strdup(directory));
		}
	}
	all = g_hash_table_get_values(directories);
	chosen = g_hash_table_lookup(directories, prefix) ?: all && !all->next ? all->data : NULL;
	if (!all)
		return fail(-ESRCH,
			    "no running container has an id that begins with '%s'; 'docker ps', "
			    "'podman ps' and 'crictl ps' give the ids, and names are not taken",
			    prefix);
	return chosen ? find_cgroup(chosen, paths) : fail_ambiguous(prefix, directories);
}

static size_t depth_of(const char *path)
{
	size_t depth = 0;

	for (; *path; path++)
		depth += path[0] == '/' && path[1];
	return depth;
}

char *cgroup_of_thread(u32 pid, u32 tid)
{
	g_autofree char *text = procfs_line("/proc/%u/task/%u/cgroup", pid, tid);
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
	const char *deepest = NULL;

	for (char **line = lines; *line; line++) {
		const char *path = strstr(*line, ":/");

		if (!path++ || strstr(*line, ":name="))
			continue;
		if (g_str_has_prefix(*line, "0::") && depth_of(path))
			return g_strdup(path);
		if (!deepest || depth_of(path) >= depth_of(deepest))
			deepest = path;
	}
	return g_strdup(deepest);
}

bool find_in_cgroup(const char *directory, GHashTable *found)
{
	g_autoptr(GPtrArray) directories = list_tree(directory);
	bool any = false;

	for (guint i = 0; i < directories->len; i++) {
		g_autofree char *list =
			procfs_line("%s/cgroup.procs", (char *)directories->pdata[i]);
		g_auto(GStrv) lines = g_strsplit(list ? list : "", "\n", -1);

		for (char **line = lines; *line; line++) {
			/* One outside our pid namespace is listed as 0. */
			u32 pid = strtoul(*line, NULL, 10);

			if (pid && pid != (u32)getpid()) {
				g_hash_table_add(found, INT_KEY(pid));
				any = true;
			}
		}
	}
	return any;
}
