// SPDX-License-Identifier: GPL-2.0-only
#include "viewer.h"

#include <glib.h>
#include <netinet/in.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

struct viewer viewer_spawn(const char *const args[])
{
	struct viewer viewer = { wakeline_spawn(args, false) };

	viewer.url = g_strchomp(child_wait_for(viewer.child, "/\n"));
	viewer.port = (int)strtol(strrchr(viewer.url, ':') + 1, &viewer.path, 10);
	return viewer;
}

void viewer_stop(struct viewer viewer)
{
	kill(viewer.child->pid, SIGINT);
	child_finish_ok(viewer.child);
}

int viewer_send(struct viewer viewer, const char *text)
{
	struct sockaddr_in address = { AF_INET, htons(viewer.port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    send(fd, text, strlen(text), MSG_NOSIGNAL) < 0)
		test_fail("cannot reach the viewer: %m");
	return fd;
}

char *viewer_request(struct viewer viewer, const char *method, const char *target, const char *host)
{
	int fd = viewer_send(viewer, strf("%s %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n",
					  method, target, host));
	GString *response = g_string_new(NULL);
	char buffer[4096];

	for (ssize_t got; (got = read(fd, buffer, sizeof(buffer))) > 0;)
		g_string_append_len(response, buffer, got);
	close(fd);
	return response->str;
}

static json_t *ask_now(struct viewer viewer, const char *question)
{
	char *response =
		viewer_request(viewer, "GET", strf("%sapi/%s", viewer.path, question), "127.0.0.1");

	if (!g_str_has_prefix(response, "HTTP/1.1 200"))
		test_fail("%s: %s", question, response);
	return j_parse(strstr(response, "\r\n\r\n"));
}

json_t *viewer_ask(struct viewer viewer, const char *question)
{
	WAIT_UNTIL(j_bool(ask_now(viewer, "status"), "loaded"));
	return ask_now(viewer, question);
}
