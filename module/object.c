// SPDX-License-Identifier: GPL-2.0-only
/* What a descriptor refers to: its id at every use, its description at the first. */
#include <linux/fdtable.h>
#include <linux/file.h>
#include <linux/hash.h>
#include <linux/magic.h>
#include <net/af_unix.h>
#include <net/sock.h>
#include <wakeline/packet.h>

#include "object.h"
#include "ring.h"

struct description {
	struct wl_object fields;
	union {
		struct wl_addresses addresses;
		char name[WL_MAX_PATH];
	};
	u32 size; /* of the union's part that is used */
	bool settled; /* false while a socket has no port yet: it is worth another look */
};

/* A ring has a path's components last first, and "/" for the root. */
static void reverse_path(struct description *d, const char *path, bool unlinked)
{
	const char *end = path + strlen(path), *mark = strrchr(path, ' ');

	/* Not a part of the name. */
	if (unlinked && mark && !strcmp(mark, " (deleted)"))
		end = mark;

	for (const char *at = end; at-- > path;) {
		if (*at != '/')
			continue;
		if (end > at + 1) {
			memcpy(d->name + d->size, at + 1, end - at - 1);
			d->size += end - at;
		}
		end = at;
	}
	d->name[d->size] = '/';
	d->size += 2;
}

static noinline void describe_path(struct description *d, struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;
	/* Reversed, a path is two bytes longer. */
	char buffer[WL_MAX_PATH - 2];
	const char *path = ERR_PTR(-ENOENT);

	/* Pipes and the like make a name up. */
	if (!dentry->d_op || !dentry->d_op->d_dname)
		path = file_path(file, buffer, sizeof(buffer));
	if (!IS_ERR(path) && *path == '/')
		reverse_path(d, path, d_unlinked(dentry));
	else
		d->size = scnprintf(d->name, sizeof(d->name), "%pd", dentry) + 1;
}

static void describe_inet(struct session *s, struct description *d, const struct sock *sk)
{
	u16 port = READ_ONCE(sk->sk_num);

	if (sk->sk_protocol != IPPROTO_TCP && sk->sk_protocol != IPPROTO_UDP)
		return;
	d->fields.kind = sk->sk_protocol == IPPROTO_TCP ? WL_OBJECT_TCP : WL_OBJECT_UDP;
	d->fields.ports = WL_PORTS(port, ntohs(sk->sk_dport));
	d->size = sizeof(d->addresses);
	if (sk->sk_family == AF_INET) {
		wl_map_ipv4(d->addresses.source, (__force u32)sk->sk_rcv_saddr);
		wl_map_ipv4(d->addresses.destination, (__force u32)sk->sk_daddr);
	} else {
#if IS_ENABLED(CONFIG_IPV6)
		memcpy(d->addresses.source, &sk->sk_v6_rcv_saddr, sizeof(d->addresses.source));
		memcpy(d->addresses.destination, &sk->sk_v6_daddr,
		       sizeof(d->addresses.destination));
#endif
	}
	if (port)
		s->chosen_ports[port] = true;
	d->settled = port;
}

static void describe_unix(struct description *d, struct sock *sk)
{
	/* An address, once published, stays as it is for the socket's life. */
	struct unix_address *address = smp_load_acquire(&unix_sk(sk)->addr);
	struct sock *peer = unix_peer_get(sk);
	unsigned long peer_inode = peer ? sock_i_ino(peer) : 0;

	d->fields.kind = sk->sk_type == SOCK_DGRAM ? WL_OBJECT_UNIX_DGRAM : WL_OBJECT_UNIX_STREAM;
	if (peer_inode)
		d->fields.peer = WL_OBJECT_ID(d->fields.dev, peer_inode);
	if (!address && peer)
		address = smp_load_acquire(&unix_sk(peer)->addr);
	if (address) {
		size_t length = min_t(size_t, address->len - sizeof(short), UNIX_PATH_MAX);

		memcpy(d->name, address->name->sun_path, length);
		d->name[0] = d->name[0] ?: '@';
		d->size = length + 1;
	}
	if (peer)
		sock_put(peer);
}

static void describe_socket(struct session *s, struct description *d, struct sock *sk)
{
	if (sk->sk_family == AF_INET || sk->sk_family == AF_INET6)
		describe_inet(s, d, sk);
	else if (sk->sk_family == AF_UNIX)
		describe_unix(d, sk);
}

/* Every eventfd, epoll and timerfd has the same inode. */
static bool is_anonymous(const struct inode *inode)
{
	return inode->i_sb->s_magic == ANON_INODE_FS_MAGIC;
}

/* Returns whether the trace now has the last word on the file. */
static noinline bool describe(struct session *s, struct file *file, u64 id)
{
	struct inode *inode = file_inode(file);
	struct description d = { .fields = { .id = id, .dev = inode->i_sb->s_dev },
				 .settled = true };
	umode_t mode = is_anonymous(inode) ? 0 : inode->i_mode;
	struct socket *socket = sock_from_file(file);
	struct wl_record *record;

	memset(d.name, 0, sizeof(d.name));
	if (socket && socket->sk)
		describe_socket(s, &d, socket->sk);
	else
		describe_path(&d, file);
	if (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode))
		d.fields.kind = WL_OBJECT_FILE;
	else if (S_ISFIFO(mode))
		d.fields.kind = WL_OBJECT_PIPE;

	record = ring_reserve_definition(s, WL_NR_FIELDS(object), d.size);
	if (!record)
		return false;
	memcpy(record->field, &d, sizeof(d.fields) + d.size);
	ring_commit(record, WL_EV_OBJECT, WL_NR_FIELDS(object), d.size, WL_TID_OTHER);
	return d.settled;
}

static __always_inline u64 identify(struct session *s, struct file *file, bool describe_anew)
{
	struct inode *inode = file_inode(file);
	u64 id = WL_OBJECT_ID(inode->i_sb->s_dev,
			      unlikely(is_anonymous(inode)) ? opaque_id(s, file) : inode->i_ino);
	u64 key = (unsigned long)file + id * 0x10001;
	u64 *slot = &s->described[hash_64(key, ilog2(DESCRIBED_SLOTS))];

	if (unlikely(describe_anew || READ_ONCE(*slot) != key) && describe(s, file, id))
		WRITE_ONCE(*slot, key);
	return id;
}

u64 object_of(struct session *s, u32 fd, bool describe_anew)
{
	/* As the kernel's own fdget(): only a table that is shared can lose the file meanwhile. */
	bool shared = atomic_read_acquire(&current->files->count) > 1;
	struct file *file = shared ? fget_raw(fd) : files_lookup_fd_raw(current->files, fd);
	u64 id;

	if (!file)
		return 0;
	id = identify(s, file, describe_anew);
	if (shared)
		fput(file);
	return id;
}
