// SPDX-License-Identifier: GPL-2.0-only
/*
 * tls_pair LIBSSL: a server answers two clients in turn over TLS, each on a socket of its own. The
 * second round reuses the addresses of the first one's sessions, and calls the _ex functions.
 */
#include <dlfcn.h>
#include <sys/wait.h>

#include "sockets.h"

#define BODY 100000
#define SSL_CTRL_SET_MAX_PROTO_VERSION 124
#define TLS1_2_VERSION 0x303

static void *library;
static char buffer[BODY + 100];

/* Loaded by name, so that the test needs no headers and chooses the file. */
#define CALL(type, name, ...) ((type(*)())dlsym(library, #name))(__VA_ARGS__)

static void *handshake(int fd, int is_server)
{
	static void *context;
	void *session;

	if (!context) {
		context = CALL(void *, SSL_CTX_new, CALL(void *, TLS_method));
		/* These need no certificate. */
		CALL(int, SSL_CTX_set_cipher_list, context, "AECDH-AES128-SHA:@SECLEVEL=0");
		CALL(long, SSL_CTX_ctrl, context, SSL_CTRL_SET_MAX_PROTO_VERSION,
		     (long)TLS1_2_VERSION, NULL);
	}
	session = CALL(void *, SSL_new, context);
	CALL(int, SSL_set_fd, session, fd);
	MUST((is_server ? CALL(int, SSL_accept, session) : CALL(int, SSL_connect, session)) - 1);
	return session;
}

static void give(void *session, size_t size, int round)
{
	if (round)
		MUST(CALL(int, SSL_write_ex, session, buffer, size, &size) - 1);
	else
		MUST(CALL(int, SSL_write, session, buffer, (int)size) - 1);
}

static size_t take(void *session, int round)
{
	size_t size = 0;

	if (!round)
		return MUST(CALL(int, SSL_read, session, buffer, BODY) - 1) + 1;
	MUST(CALL(int, SSL_read_ex, session, buffer, (size_t)BODY, &size) - 1);
	return size;
}

static size_t write_reply(void)
{
	return sprintf(buffer, "HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\nhunter", BODY) - 6 +
	       BODY;
}

static void play(int fds[][2], int is_server, int round)
{
	static const char *const names[] = { "first", "second", "third", "fourth" };
	void *sessions[2];

	for (int i = 0; i < 2; i++)
		sessions[i] = handshake(fds[2 * round + i][is_server], is_server);
	for (int i = 0; i < 2; i++) {
		if (is_server)
			take(sessions[i], round);
		else
			give(sessions[i],
			     sprintf(buffer, "GET /%s?hunter HTTP/1.1\r\n\r\n",
				     names[2 * round + i]),
			     round);
	}
	for (int i = 2; i--;) {
		if (is_server)
			give(sessions[i], write_reply(), round);
		for (size_t left = is_server ? 0 : write_reply(); left;)
			left -= take(sessions[i], round);
		CALL(void, SSL_free, sessions[i]);
	}
}

int main(int argc, char **argv)
{
	int fds[4][2];
	pid_t client;

	library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	if (!library)
		return 2;
	for (int i = 0; i < 4; i++)
		MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, fds[i]));
	client = (pid_t)MUST(fork());
	for (int round = 0; round < 2; round++)
		play(fds, client != 0, round);
	if (client) {
		printf("client=%d server=%d\n", client, getpid());
		MUST(wait(NULL));
	}
	return 0;
}
