// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sends known amounts of data over loopback, in the less usual ways.
 *
 *	packets mptcp		a server takes its time over a request; it waits for a line first
 *	packets ipv6		TCP with hop-by-hop and destination options; a UDP datagram in fragments
 *	packets offload		one send of several datagrams, read one by one and then all at once
 *	packets cut		IPv6 packets that end before their extension header does; needs root
 */
#include <net/ethernet.h>
#include <net/if.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <netpacket/packet.h>
#include <sys/wait.h>

#include "sockets.h"

#define REQUEST 300
#define REPLY 700
#define DATAGRAM 500
#define BATCH (4 * DATAGRAM + 123)
#define LARGEST_DATAGRAM 65527

static char data[LARGEST_DATAGRAM];

static void set_option(int fd, int level, int name, int value)
{
	MUST(setsockopt(fd, level, name, &value, sizeof(value)));
}

/* Binds the server's socket to a port on loopback, and connects the client's. Returns the port. */
static int join(int family, int server, int client)
{
	struct sockaddr_in6 v6 = { .sin6_family = AF_INET6, .sin6_addr = in6addr_loopback };
	struct sockaddr_in v4 = address_of("127.0.0.1", "0");
	struct sockaddr *address = family == AF_INET ? (void *)&v4 : (void *)&v6;
	socklen_t size = family == AF_INET ? sizeof(v4) : sizeof(v6);

	MUST(bind(server, address, size));
	MUST(getsockname(server, address, &size));
	/* A datagram socket refuses, and needs none. */
	listen(server, 1);
	MUST(connect(client, address, size));
	return ntohs(v4.sin_port | v6.sin6_port);
}

static void use_mptcp(void)
{
	int listener = (int)MUST(socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP));
	int client = (int)MUST(socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP));
	int port = join(AF_INET, listener, client);
	int server = (int)MUST(accept(listener, NULL, NULL));
	pid_t pid = (pid_t)MUST(fork());

	if (!pid) {
		MUST(recv(server, data, REQUEST, MSG_WAITALL));
		await_sleep_of(getppid());
		sleep_for(200 * MS);
		MUST(write(server, data, REPLY));
		_exit(0);
	}
	close(server);
	await_sleep_of(pid);
	printf("port=%d client=%d server=%d request=%d reply=%d\n", port, getpid(), pid, REQUEST,
	       REPLY);
	fflush(stdout);
	getchar();
	MUST(write(client, data, REQUEST));
	MUST(recv(client, data, REPLY, MSG_WAITALL));
	wait(NULL);
}

/* Their options are padding (type 1) and one for experiments (0x1e), which receivers skip. */
static void add_extension_headers(int fd)
{
	static const char eight[8] = { 0, 0, 1, 4 },
			  sixteen[16] = { 0, 1, 1, 4, 0, 0, 0, 0, 0x1e, 6 };

	MUST(setsockopt(fd, IPPROTO_IPV6, IPV6_HOPOPTS, eight, sizeof(eight)));
	MUST(setsockopt(fd, IPPROTO_IPV6, IPV6_DSTOPTS, sixteen, sizeof(sixteen)));
}

static void use_ipv6(void)
{
	int listener = (int)MUST(socket(AF_INET6, SOCK_STREAM, 0));
	int client = (int)MUST(socket(AF_INET6, SOCK_STREAM, 0));
	int receiver = (int)MUST(socket(AF_INET6, SOCK_DGRAM, 0));
	int sender = (int)MUST(socket(AF_INET6, SOCK_DGRAM, 0)), mtu;
	socklen_t size = sizeof(mtu);

	add_extension_headers(client);
	printf("port=%d request=%d\n", join(AF_INET6, listener, client), REQUEST);
	MUST(write(client, data, REQUEST));
	MUST(recv((int)MUST(accept(listener, NULL, NULL)), data, REQUEST, MSG_WAITALL));

	printf("udp_port=%d\n", join(AF_INET6, receiver, sender));
	MUST(getsockopt(sender, IPPROTO_IPV6, IPV6_MTU, &mtu, &size));
	/* After the IPv6 and fragment headers come units of 8 bytes; the first is UDP's header. */
	printf("first_fragment=%d\n", (mtu - 40 - 8) / 8 * 8 - 8);
	MUST(write(sender, data, LARGEST_DATAGRAM));
	MUST(read(receiver, data, sizeof(data)));
}

static void use_offload(void)
{
	int receiver = (int)MUST(socket(AF_INET, SOCK_DGRAM, 0));
	int sender = (int)MUST(socket(AF_INET, SOCK_DGRAM, 0));
	int port = join(AF_INET, receiver, sender), reads[2] = {};

	set_option(sender, SOL_UDP, UDP_SEGMENT, DATAGRAM);
	for (int gro = 0; gro < 2; gro++) {
		set_option(receiver, SOL_UDP, UDP_GRO, gro);
		MUST(write(sender, data, BATCH));
		for (long left = BATCH; left; reads[gro]++)
			left -= MUST(read(receiver, data, sizeof(data)));
	}
	printf("port=%d datagram=%d batch=%d datagrams=%d\n", port, DATAGRAM, BATCH, reads[0]);
}

static void send_cut_packets(void)
{
	struct sockaddr_ll loopback = { .sll_family = AF_PACKET,
					.sll_protocol = htons(ETHERTYPE_IPV6),
					.sll_ifindex = (int)if_nametoindex("lo"),
					.sll_halen = ETH_ALEN };
	int fd = (int)MUST(socket(AF_PACKET, SOCK_DGRAM, 0)), sent = 0;
	struct {
		struct ip6_hdr ip;
		struct ip6_ext options;
		char padding[6];
	} packet = { .options.ip6e_nxt = IPPROTO_TCP };

	packet.ip.ip6_vfc = 6 << 4;
	packet.ip.ip6_plen = htons(4096);
	packet.ip.ip6_nxt = IPPROTO_DSTOPTS;
	packet.ip.ip6_src = packet.ip.ip6_dst = in6addr_loopback;
	for (; sent <= UINT8_MAX; sent++) {
		packet.options.ip6e_len = sent;
		MUST(sendto(fd, &packet, sizeof(packet), 0, (void *)&loopback, sizeof(loopback)));
	}
	printf("sent=%d\n", sent);
}

int main(int argc, char **argv)
{
	const char *mode = argc == 2 ? argv[1] : "";

	if (!strcmp(mode, "mptcp"))
		use_mptcp();
	else if (!strcmp(mode, "ipv6"))
		use_ipv6();
	else if (!strcmp(mode, "offload"))
		use_offload();
	else if (!strcmp(mode, "cut"))
		send_cut_packets();
	else
		errx(2, "usage: packets mptcp|ipv6|offload|cut");
	return 0;
}
