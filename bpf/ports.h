/* SPDX-License-Identifier: GPL-2.0-only */
/* Packets arrive with no process attached, so their scope goes by local port. */
#ifndef BPF_PORTS_H
#define BPF_PORTS_H

#include "common.h"

#include <wakeline/record.h>

#define IPPROTO_TCP 6
#define IPPROTO_UDP 17

/* Set when a chosen process uses the port, cleared when another one sends from it. */
extern u8 chosen_ports[65536];

static __always_inline void map_ipv4(u8 *address, u32 ipv4)
{
	u32 *words = (u32 *)address;

	words[2] = 0xffff0000;
	words[3] = ipv4;
}

#endif
