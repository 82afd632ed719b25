/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a CTF 1.8 trace's packets give their sizes, which libbabeltrace2 does not tell. */
#ifndef IMPORT_CTF_LAYOUT_H
#define IMPORT_CTF_LAYOUT_H

#include "base/base.h"

struct packet_field {
	u32 offset; /* in bytes, from the packet's start */
	u32 bytes; /* 0 if there is no such field */
	u32 is_big_endian;
};

struct packet_layout {
	struct packet_field magic;
	struct packet_field content_size; /* these two count bits */
	struct packet_field packet_size;
	u32 head_bytes; /* of the header and the context */
};

/* False unless the metadata gives all its streams the same fixed layout, with a packet size. */
bool ctf_packet_layout(const char *metadata, struct packet_layout *layout);

u64 packet_field_get(const struct packet_field *field, const u8 *packet);
void packet_field_set(const struct packet_field *field, u8 *packet, u64 value);

#endif
