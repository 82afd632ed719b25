// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/server.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/random.h>

#include "base/dynlib.h"
#include "viewer/router.h"

#define MAX_CONNECTIONS 64
#define IDLE_TIMEOUT_S 60

#define HTTPD_FUNCTIONS(F)                 \
	F(MHD_start_daemon)                \
	F(MHD_stop_daemon)                 \
	F(MHD_lookup_connection_value)     \
	F(MHD_get_connection_info)         \
	F(MHD_create_response_from_buffer) \
	F(MHD_add_response_header)         \
	F(MHD_queue_response)              \
	F(MHD_destroy_response)
DYNLIB_DECLARE(httpd, HTTPD_FUNCTIONS);
DYNLIB_DEFINE(httpd, HTTPD_FUNCTIONS, "libmicrohttpd.so.12", "libmicrohttpd12");

struct server {
	struct model *model;
	struct MHD_Daemon *daemon;
	char *token;
	char *url;
};

struct exchange {
	bool headers_seen;
	char *target;
};

/* The page may load nothing from elsewhere, nor be framed, nor tell anyone its address. */
static const char *const response_headers[][2] = {
	{ "Content-Security-Policy",
	  "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Referrer-Policy", "no-referrer" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Cache-Control", "no-store" },
};

/* The one place where the library gives the target before it takes it apart. */
static void *begin_exchange(void *context, const char *target, struct MHD_Connection *connection)
{
	struct exchange *exchange = g_new0(struct exchange, 1);

	exchange->target = g_strdup(target ?: "");
	return exchange;
}

static void end_exchange(void *context, struct MHD_Connection *connection, void **state,
			 enum MHD_RequestTerminationCode why)
{
	struct exchange *exchange = g_steal_pointer(state);

	if (exchange)
		g_free(exchange->target);
	g_free(exchange);
}

static bool has_hung_up(void *connection)
{
	struct pollfd socket = {
		.fd = httpd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			      ->connect_fd,
		.events = POLLRDHUP,
	};

	return poll(&socket, 1, 0) > 0;
}

static enum MHD_Result send_response(struct MHD_Connection *connection, struct response response)
{
	struct MHD_Response *reply = httpd.MHD_create_response_from_buffer(
		strlen(response.body), response.body, MHD_RESPMEM_MUST_FREE);
	enum MHD_Result result;

	if (!reply) {
		g_free(response.body);
		return MHD_NO;
	}
	httpd.MHD_add_response_header(reply, "Content-Type", response.content_type);
	for (size_t i = 0; i < ARRAY_SIZE(response_headers); i++)
		httpd.MHD_add_response_header(reply, response_headers[i][0],
					      response_headers[i][1]);
	result = httpd.MHD_queue_response(connection, response.status, reply);
	httpd.MHD_destroy_response(reply);
	return result;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	struct server *server = context;
	struct exchange *exchange = *state;
	struct http_request request = {
		.method = method,
		.target = exchange->target,
		.host = httpd.MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
		.params = { .abandoned = has_hung_up, .context = connection },
	};

	/* A response before the request's end would close the connection. */
	if (!exchange->headers_seen || *upload_size) {
		exchange->headers_seen = true;
		*upload_size = 0;
		return MHD_YES;
	}
	return send_response(connection, route(server->model, server->token, &request));
}

/* Returns the socket, and the port that it got. */
static int listen_on_loopback(u16 *port)
{
	struct sockaddr_in address = { AF_INET, htons(*port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(address);
	int err;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, (struct sockaddr *)&address, size) || listen(fd, MAX_CONNECTIONS) ||
	    getsockname(fd, (struct sockaddr *)&address, &size)) {
		err = fail_errno("cannot listen on 127.0.0.1:%u", *port);
		close_if_open(&fd);
		return *port ? fail(err, "%s; choose another --port, or none", failure(err)) : err;
	}
	*port = ntohs(address.sin_port);
	return fd;
}

int server_create(struct model *model, u16 port, struct server **out)
{
	struct server *server;
	u64 secret[2];
	int fd, err = httpd_load();

	if (err)
		return err;
	if (getentropy(secret, sizeof(secret)))
		return fail_errno("cannot make a token");
	fd = listen_on_loopback(&port);
	if (fd < 0)
		return fd;

	server = g_new0(struct server, 1);
	server->model = model;
	server->token = g_strdup_printf("%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
	server->url = g_strdup_printf("http://127.0.0.1:%u/%s/", port, server->token);
	server->daemon = httpd.MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL, NULL, handle,
		server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_URI_LOG_CALLBACK, begin_exchange,
		NULL, MHD_OPTION_NOTIFY_COMPLETED, end_exchange, NULL, MHD_OPTION_CONNECTION_LIMIT,
		MAX_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_END);
	if (!server->daemon) {
		server_destroy(server);
		return fail(-EIO, "libmicrohttpd could not start its threads");
	}
	*out = server;
	return 0;
}

void server_destroy(struct server *server)
{
	if (server->daemon)
		httpd.MHD_stop_daemon(server->daemon);
	g_free(server->token);
	g_free(server->url);
	g_free(server);
}

const char *server_url(const struct server *server)
{
	return server->url;
}
