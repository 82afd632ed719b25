// SPDX-License-Identifier: GPL-2.0-only
/* Describes the file, pipe or socket behind a descriptor. */
#include "object.h"
#include "ports.h"
#include "task.h"

#include <bpf/bpf_endian.h>

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFDIR 0040000
#define S_IFIFO 0010000
#define ANON_INODE_FS_MAGIC 0x09041934
#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_DGRAM 2
#define UNIX_PATH_MAX 108
#define MAX_PATH_STEPS 48

u64 described[DESCRIBED_SLOTS][2];

struct path_walk {
	struct dentry *dentry;
	struct mount *mount;
	char *text;
	u64 used;
};

static long path_step(u32 step, struct path_walk *walk)
{
	struct dentry *dentry = walk->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
	struct mount *mount = walk->mount, *mount_parent = BPF_CORE_READ(mount, mnt_parent);
	u64 used = walk->used & (WL_MAX_PATH - 1);
	long length;

	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root) && mount_parent != mount) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = mount_parent;
		return 0;
	}
	length = bpf_probe_read_kernel_str(walk->text + used, WL_MAX_PATH - used,
					   BPF_CORE_READ(dentry, d_name.name));
	walk->used = used + length;
	walk->dentry = parent;
	return length <= 0 || parent == dentry || walk->used >= WL_MAX_PATH;
}

static __always_inline void copy_path(char *text, struct file *file)
{
	struct path_walk walk = {
		.dentry = BPF_CORE_READ(file, f_path.dentry),
		.mount = (void *)BPF_CORE_READ(file, f_path.mnt) -
			 bpf_core_field_offset(struct mount, mnt),
		.text = text,
	};

	bpf_loop(MAX_PATH_STEPS, path_step, &walk, 0);
}

/* Returns false while the socket has no port yet: it is worth another look. */
static __always_inline bool describe_inet(struct wl_object *object, struct sock *sk, u16 family)
{
	struct wl_addresses *addresses = (void *)(object + 1);
	u16 port = BPF_CORE_READ(sk, __sk_common.skc_num);
	u16 protocol = BPF_CORE_READ(sk, sk_protocol);

	if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP)
		return true;
	object->kind = protocol == IPPROTO_TCP ? WL_OBJECT_TCP : WL_OBJECT_UDP;
	object->ports = WL_PORTS(port, bpf_ntohs(BPF_CORE_READ(sk, __sk_common.skc_dport)));
	if (family == AF_INET) {
		wl_map_ipv4(addresses->source, BPF_CORE_READ(sk, __sk_common.skc_rcv_saddr));
		wl_map_ipv4(addresses->destination, BPF_CORE_READ(sk, __sk_common.skc_daddr));
	} else if (bpf_core_field_exists(sk->__sk_common.skc_v6_daddr)) {
		bpf_core_read(addresses->source, 16, &sk->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(addresses->destination, 16, &sk->__sk_common.skc_v6_daddr);
	}
	if (port)
		chosen_ports[port] = true;
	return port;
}

static __always_inline void describe_unix(struct wl_object *object, struct unix_sock *sk)
{
	struct sock *peer = BPF_CORE_READ(sk, peer);
	u64 peer_inode = BPF_CORE_READ(peer, sk_socket, file, f_inode, i_ino);
	struct unix_address *address = BPF_CORE_READ(sk, addr);
	char *name = (void *)(object + 1);
	u64 length;

	if (peer_inode)
		object->peer = WL_OBJECT_ID(object->dev, peer_inode);
	if (!address)
		address = BPF_CORE_READ((struct unix_sock *)peer, addr);
	length = BPF_CORE_READ(address, len) - sizeof(short);
	barrier_var(length);
	if (length > UNIX_PATH_MAX)
		return;
	bpf_core_read(name, length, &address->name[0].sun_path);
	if (!name[0])
		name[0] = '@';
}

static __always_inline bool describe_socket(struct wl_object *object, struct socket *socket)
{
	struct sock *sk = BPF_CORE_READ(socket, sk);
	u16 family = BPF_CORE_READ(sk, __sk_common.skc_family);

	if (family == AF_INET || family == AF_INET6)
		return describe_inet(object, sk, family);
	if (family == AF_UNIX && bpf_core_type_exists(struct unix_sock)) {
		object->kind = BPF_CORE_READ(socket, type) == SOCK_DGRAM ? WL_OBJECT_UNIX_DGRAM :
									   WL_OBJECT_UNIX_STREAM;
		describe_unix(object, (void *)sk);
	}
	return true;
}

__noinline u64 describe(u64 file_address, u64 key)
{
	struct file *file = (void *)file_address;
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	u32 dev = BPF_CORE_READ(inode, i_sb, s_dev), type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	u64 id = WL_OBJECT_ID(dev, BPF_CORE_READ(inode, i_ino));
	struct wl_record *record;
	struct wl_object *object;
	bool settled = true;

	/* Every eventfd, epoll and timerfd has the same inode. */
	if (BPF_CORE_READ(inode, i_sb, s_magic) == ANON_INODE_FS_MAGIC) {
		id = WL_OBJECT_ID(dev, opaque_id(file_address));
		type = 0;
	}
	record = ring_reserve_definition(WL_NR_FIELDS(object), WL_MAX_PATH);
	if (!record)
		return id;
	object = (void *)record->field;
	object->id = id;
	object->dev = dev;
	if (type == S_IFSOCK) {
		settled = describe_socket(object, BPF_CORE_READ(file, private_data));
	} else {
		if (type == S_IFREG || type == S_IFDIR || type == S_IFBLK)
			object->kind = WL_OBJECT_FILE;
		else if (type == S_IFIFO)
			object->kind = WL_OBJECT_PIPE;
		copy_path((void *)(object + 1), file);
	}
	ring_commit(record, WL_EV_OBJECT, WL_NR_FIELDS(object), WL_MAX_PATH, WL_TID_OTHER);
	if (settled)
		*described_slot(key) = (struct described){ key ^ id, id };
	return id;
}
