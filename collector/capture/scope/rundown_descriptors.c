// SPDX-License-Identifier: GPL-2.0-only
/* The descriptors of a running process, read from /proc without touching the process. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "capture/procfs.h"
#include "capture/scope/rundown.h"

enum {
	INET_LOCAL = 1,
	INET_REMOTE = 2,
	INET_STATE = 3,
	INET_INODE = 9
};
enum {
	UNIX_TYPE = 4,
	UNIX_INODE = 6,
	UNIX_PATH = 7
};

static u32 device_of(const struct stat *file)
{
	return WL_DEV(major(file->st_dev), minor(file->st_dev));
}

static u64 look_at(u32 pid, u32 fd, struct stat *file, char **name)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/fd/%u", pid, fd);

	*name = procfs_link("%s", path);
	/* Those share one inode; the kernel side tells them apart at their first use. */
	if (!*name || g_str_has_prefix(*name, "anon_inode:") || stat(path, file))
		return 0;
	return WL_OBJECT_ID(device_of(file), file->st_ino);
}

u64 rundown_object_id(u32 pid, u32 fd)
{
	g_autofree char *name = NULL;
	struct stat file;

	return look_at(pid, fd, &file, &name);
}

/* "0100007F:1F90": the address in native words of eight digits, then the port. */
static u16 parse_endpoint(const char *text, u8 address[16])
{
	size_t words = MIN(strcspn(text, ":") / 8, 4);

	if (words == 1)
		memset(address + 10, 0xff, 2);
	for (size_t i = 0; i < words; i++) {
		g_autofree char *digits = g_strndup(text + 8 * i, 8);
		u32 word = strtoul(digits, NULL, 16);

		memcpy(address + 16 - 4 * (words - i), &word, sizeof(word));
	}
	return text[8 * words] ? strtoul(text + 8 * words + 1, NULL, 16) : 0;
}

static void add_socket(GHashTable *sockets, GHashTable *listening, enum wl_object_kind kind,
		       char **words)
{
	struct event ev = event_definition(WL_EV_OBJECT, 0, NULL, 0);
	bool is_unix = kind == WL_OBJECT_UNIX_STREAM;
	guint inode_at = is_unix ? UNIX_INODE : INET_INODE;
	struct wl_addresses addresses = {};

	if (g_strv_length(words) <= inode_at)
		return;
	ev.object.kind = kind;
	if (is_unix) {
		if (strtoul(words[UNIX_TYPE], NULL, 16) == SOCK_DGRAM)
			ev.object.kind = WL_OBJECT_UNIX_DGRAM;
		ev.data = words[UNIX_PATH];
		ev.size = words[UNIX_PATH] ? strlen(words[UNIX_PATH]) : 0;
	} else {
		ev.object.ports =
			WL_PORTS(parse_endpoint(words[INET_LOCAL], addresses.source),
				 parse_endpoint(words[INET_REMOTE], addresses.destination));
		ev.data = &addresses;
		ev.size = sizeof(addresses);
	}
	if (kind == WL_OBJECT_TCP && strtoul(words[INET_STATE], NULL, 16) == TCP_LISTEN)
		g_hash_table_add(listening, INT_KEY(ev.object.ports >> 16));
	g_hash_table_insert(sockets, INT_KEY(strtoull(words[inode_at], NULL, 10)), event_copy(&ev));
}

static char **split_words(const char *line)
{
	char **words = g_strsplit(line, " ", -1), **kept = words;

	for (char **word = words; *word; word++) {
		if (**word)
			*kept++ = *word;
		else
			g_free(*word);
	}
	*kept = NULL;
	return words;
}

/* A thread may be in a read already, and what it gets is a request only if it is the server. */
static void set_role(void *inode, void *definition, void *listening)
{
	struct wl_object *socket = &((struct event *)definition)->object;

	if (socket->kind == WL_OBJECT_TCP && (u16)socket->ports)
		socket->role = g_hash_table_contains(listening, INT_KEY(socket->ports >> 16)) ?
				       WL_ROLE_SERVER :
				       WL_ROLE_CLIENT;
}

/* Half-made definitions, by inode, of the sockets in the process's network namespace. */
static GHashTable *read_sockets(u32 pid)
{
	static const struct {
		const char *file;
		enum wl_object_kind kind;
	} tables[] = {
		{ "tcp", WL_OBJECT_TCP },	   { "tcp6", WL_OBJECT_TCP },
		{ "udp", WL_OBJECT_UDP },	   { "udp6", WL_OBJECT_UDP },
		{ "unix", WL_OBJECT_UNIX_STREAM },
	};
	GHashTable *sockets = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) listening = g_hash_table_new(NULL, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		g_autofree char *text = procfs_line("/proc/%u/net/%s", pid, tables[i].file);
		char *rest = text;

		while (rest) {
			g_auto(GStrv) words = split_words(strsep(&rest, "\n"));

			add_socket(sockets, listening, tables[i].kind, words);
		}
	}
	g_hash_table_foreach(sockets, set_role, listening);
	return sockets;
}

static struct event describe_file(const struct stat *file, const char *name)
{
	struct event ev = event_definition(WL_EV_OBJECT, 0, name, *name == '/' ? strlen(name) : 0);

	if (S_ISREG(file->st_mode) || S_ISDIR(file->st_mode) || S_ISBLK(file->st_mode))
		ev.object.kind = WL_OBJECT_FILE;
	else if (S_ISFIFO(file->st_mode))
		ev.object.kind = WL_OBJECT_PIPE;
	return ev;
}

/* A request can arrive long before the server next touches its socket. */
static void choose_port(struct capture *capture, u32 pid, u16 port)
{
	g_autofree char *path = NULL;
	struct stat namespace = {};

	if (!port || !capture->backend)
		return;
	path = g_strdup_printf("/proc/%u/ns/net", pid);
	stat(path, &namespace);
	capture->backend->ops->choose_port(capture->backend, port, WL_PORT_MARK(namespace.st_ino));
}

void rundown_descriptors(struct capture *capture, u32 pid)
{
	g_autoptr(GArray) fds = procfs_numbers("/proc/%u/fd", pid);
	g_autoptr(GHashTable) sockets = NULL;

	for (guint i = 0; i < fds->len; i++) {
		u32 fd = g_array_index(fds, u32, i);
		const struct event *socket = NULL;
		g_autofree char *name = NULL;
		struct stat file;
		u64 id = look_at(pid, fd, &file, &name);
		struct event ev;

		if (!id)
			continue;
		if (S_ISSOCK(file.st_mode)) {
			if (!sockets)
				sockets = read_sockets(pid);
			socket = g_hash_table_lookup(sockets, INT_KEY(file.st_ino));
		}
		ev = socket ? *socket : describe_file(&file, name);
		ev.object.id = id;
		ev.object.dev = device_of(&file);
		capture_emit(capture, &ev);
		choose_port(capture, pid, ev.object.ports >> 16);

		ev = event_definition(WL_EV_DESCRIPTOR, 0, NULL, 0);
		ev.tid = pid;
		ev.descriptor = (struct wl_descriptor){ fd, id };
		capture_emit(capture, &ev);
	}
}
