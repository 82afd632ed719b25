/* SPDX-License-Identifier: GPL-2.0-only */
/* Packets arrive with no process attached, so their scope goes by local port. */
#ifndef BPF_PORTS_H
#define BPF_PORTS_H

#include "common.h"

#include <wakeline/packet.h>

#define IPPROTO_TCP 6
#define IPPROTO_UDP 17

/* Set when a chosen process uses the port, cleared when another one sends from it. */
extern u8 chosen_ports[65536];

#endif
