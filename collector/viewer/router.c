// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/router.h"

#include "base/text.h"
#include "viewer/api.h"
#include "viewer/assets.h"

enum {
	HTTP_OK = 200,
	HTTP_BAD_REQUEST = 400,
	HTTP_FORBIDDEN = 403,
	HTTP_NOT_FOUND = 404,
	HTTP_METHOD_NOT_ALLOWED = 405,
	HTTP_SERVER_ERROR = 500,
};

static struct response refuse(unsigned int status, const char *why)
{
	return (struct response){ status, "text/plain; charset=utf-8", text_valid(why) };
}

/*
 * Another site can point a name of its own at this address, but it cannot make the browser
 * send one of these. Any port will do, since ssh may have forwarded another.
 */
static bool names_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };

	for (size_t i = 0; host && i < ARRAY_SIZE(names); i++) {
		const char *rest;

		if (g_ascii_strncasecmp(host, names[i], strlen(names[i])))
			continue;
		rest = host + strlen(names[i]);
		return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
	}
	return false;
}

/* What follows "/TOKEN/", or NULL. Its time does not tell how much of the token was right. */
static const char *after_token(const char *target, const char *token)
{
	size_t length = strlen(token);
	unsigned int differs = 0;

	if (strlen(target) < length + 2 || target[0] != '/' || target[length + 1] != '/')
		return NULL;
	for (size_t i = 0; i < length; i++)
		differs |= (u8)target[1 + i] ^ (u8)token[i];
	return differs ? NULL : target + length + 2;
}

static struct response serve_asset(const char *path)
{
	g_autofree char *name = *path && *path != '?' ? g_strndup(path, strcspn(path, "?")) :
							g_strdup("index.html");
	const char *text = asset_text(name);
	const char *type = g_str_has_suffix(name, ".js")  ? "text/javascript; charset=utf-8" :
			   g_str_has_suffix(name, ".css") ? "text/css; charset=utf-8" :
			   g_str_has_suffix(name, ".svg") ? "image/svg+xml" :
							    "text/html; charset=utf-8";

	if (!text)
		return refuse(HTTP_NOT_FOUND, "there is no such file");
	return (struct response){ HTTP_OK, type, g_strdup(text) };
}

static struct response serve_answer(struct model *model, const char *question,
				    struct params *params)
{
	char *answer;
	int err = api_answer(model, question, params, &answer);

	if (!err)
		return (struct response){ HTTP_OK, "application/json", answer };
	return refuse(error_code(err) == -EINVAL || error_code(err) == -ERANGE ? HTTP_BAD_REQUEST :
		      error_code(err) == -ENOENT			       ? HTTP_NOT_FOUND :
										 HTTP_SERVER_ERROR,
		      failure(err));
}

struct response route(struct model *model, const char *token, struct http_request *request)
{
	const char *path = after_token(request->target, token);

	if (!names_loopback(request->host))
		return refuse(HTTP_FORBIDDEN, "the viewer answers only as 127.0.0.1 or localhost");
	if (!path)
		return refuse(HTTP_FORBIDDEN, "use the whole address that 'wakeline view' printed");
	if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0)
		return refuse(HTTP_METHOD_NOT_ALLOWED, "the viewer takes only GET and HEAD");
	if (g_str_has_prefix(path, "api/"))
		return serve_answer(model, path + strlen("api/"), &request->params);
	return serve_asset(path);
}
