// SPDX-License-Identifier: GPL-2.0-only
#include "browser.h"

#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define ANSWERS "browser.fifo"

/* It reads descriptor 3 and writes 4. As root it starts only without its sandbox. */
#define LAUNCH                                                                                     \
	"exec 3<&0 4>" ANSWERS " </dev/null; HOME=$PWD exec \"${CHROMIUM:-chromium}\" --headless " \
	"--remote-debugging-pipe --user-data-dir=browser-profile --disable-gpu --disable-quic "    \
	"--no-first-run --disable-background-networking --disable-component-update "               \
	"--disable-sync --disable-dev-shm-usage %s about:blank"

struct browser {
	struct child *child;
	FILE *answers;
	int last_id;
	const char *tab;
	const char *session; /* of that tab; NULL while talking to the browser itself */
	char *allowed; /* what every request must start with */
};

static char *quoted(const char *text)
{
	return json_dumps(json_string(text), JSON_ENCODE_ANY);
}

static void check_event(const struct browser *browser, json_t *event)
{
	const char *method = j_str(event, "method"), *url;

	if (!browser->session ||
	    g_strcmp0(browser->session, json_string_value(j_get(event, "sessionId"))) != 0)
		return;
	if (!strcmp(method, "Runtime.exceptionThrown") ||
	    !strcmp(method, "Inspector.targetCrashed") ||
	    (!strcmp(method, "Log.entryAdded") &&
	     !strcmp(j_str(event, "params.entry.level"), "error")))
		test_fail("the page failed: %s", json_dumps(event, 0));
	if (strcmp(method, "Network.requestWillBeSent") != 0)
		return;
	url = j_str(event, "params.request.url");
	if (!g_str_has_prefix(url, "data:") && !g_str_has_prefix(url, browser->allowed))
		test_fail("the page asked for %s", url);
}

static json_t *receive(struct browser *browser)
{
	g_autofree char *text = NULL;
	size_t size = 0;

	if (getdelim(&text, &size, '\0', browser->answers) < 0)
		test_fail("Chromium has gone: %s", child_finish(browser->child).err);
	return j_parse(text);
}

static void send_command(struct browser *browser, const char *method, const char *parameters)
{
	char *command =
		strf("{\"id\": %d, \"method\": \"%s\", \"params\": %s%s}", ++browser->last_id,
		     method, parameters,
		     browser->session ? strf(", \"sessionId\": \"%s\"", browser->session) : "");

	child_send(browser->child, command);
	if (write(browser->child->in_fd, "", 1) != 1)
		test_fail("cannot write to Chromium: %m");
}

json_t *browser_call(struct browser *browser, const char *method, const char *format, ...)
{
	json_t *message;

	send_command(browser, method, FORMATTED(format));
	while (!j_get(message = receive(browser), "id"))
		check_event(browser, message);
	if (j_get(message, "error") || j_get(message, "result.exceptionDetails"))
		test_fail("%s %s: %s", method, FORMATTED(format), json_dumps(message, 0));
	return j_get(message, "result");
}

struct browser *browser_start(void)
{
	struct browser *browser = g_new0(struct browser, 1);

	if (mkfifo(ANSWERS, 0600))
		test_fail("mkfifo: %m");
	browser->child = SPAWN("sh", "-c", strf(LAUNCH, geteuid() ? "" : "--no-sandbox"));
	browser->answers = fopen(ANSWERS, "re");
	unlink(ANSWERS);
	return browser;
}

void browser_stop(struct browser *browser)
{
	/* Errors that the page has reported come before this answer. */
	browser_eval(browser, "0");
	browser->session = NULL;
	send_command(browser, "Browser.close", "{}");
	fclose(browser->answers);
	child_finish(browser->child);
}

json_t *browser_eval(struct browser *browser, const char *format, ...)
{
	char *source = strf("{ const $ = (s) => document.querySelector(s),"
			    " $$ = (s) => [...document.querySelectorAll(s)]; %s }",
			    FORMATTED(format));

	return j_get(browser_call(browser, "Runtime.evaluate",
				  "{\"expression\": %s, \"returnByValue\": true,"
				  " \"awaitPromise\": true}",
				  quoted(source)),
		     "result.value");
}

void browser_wait_for(struct browser *browser, const char *format, ...)
{
	const char *condition = FORMATTED(format);

	for (int64_t start = test_now_ns();
	     !json_is_true(browser_eval(browser, "Boolean(%s)", condition));)
		test_poll_pause(start, condition);
}

static void settle(struct browser *browser)
{
	browser_wait_for(browser, "$('[aria-busy]') && !$('[aria-busy=true]')");
}

static void set_size(struct browser *browser, int width, int height)
{
	browser_call(browser, "Emulation.setDeviceMetricsOverride",
		     "{\"width\": %d, \"height\": %d, \"deviceScaleFactor\": 1, \"mobile\": false}",
		     width, height);
}

static void open_tab(struct browser *browser)
{
	static const char *const domains[] = { "Runtime", "Log", "Network", "Inspector" };
	json_t *tab = browser_call(browser, "Target.createTarget", "{\"url\": \"about:blank\"}");

	if (browser->tab)
		browser_call(browser, "Target.closeTarget", "{\"targetId\": \"%s\"}", browser->tab);
	browser->tab = j_str(tab, "targetId");
	tab = browser_call(browser, "Target.attachToTarget",
			   "{\"targetId\": \"%s\", \"flatten\": true}", browser->tab);
	browser->session = j_str(tab, "sessionId");
	for (size_t i = 0; i < G_N_ELEMENTS(domains); i++)
		browser_call(browser, strf("%s.enable", domains[i]), "{}");
	set_size(browser, BROWSER_WIDTH, BROWSER_HEIGHT);
}

void browser_navigate(struct browser *browser, const char *url)
{
	/* In a new tab, no question can go to the last page by mistake. */
	if (browser->session)
		browser_eval(browser, "0");
	browser->session = NULL;
	open_tab(browser);
	browser->allowed = g_strndup(url, strcspn(url, "#"));
	browser_call(browser, "Page.navigate", "{\"url\": %s}", quoted(url));
}

void browser_open(struct browser *browser, const char *url)
{
	browser_navigate(browser, url);
	settle(browser);
}

const char *browser_text(struct browser *browser, const char *selector)
{
	return j_str(browser_eval(browser, "$(%s).innerText", quoted(selector)), "");
}

struct point browser_locate(struct browser *browser, const char *format, ...)
{
	json_t *middle = browser_eval(browser,
				      "const element = %s; element.scrollIntoViewIfNeeded();"
				      "const box = element.getBoundingClientRect();"
				      "[box.x + box.width / 2, box.y + box.height / 2]",
				      FORMATTED(format));

	return (struct point){ j_number(middle, "0"), j_number(middle, "1") };
}

static void mouse(struct browser *browser, const char *type, struct point at, int modifiers,
		  const char *more)
{
	browser_call(browser, "Input.dispatchMouseEvent",
		     "{\"type\": \"%s\", \"x\": %.1f, \"y\": %.1f, \"modifiers\": %d%s}", type,
		     at.x, at.y, modifiers, more);
}

void browser_hover(struct browser *browser, struct point at)
{
	mouse(browser, "mouseMoved", at, 0, "");
}

void browser_drag(struct browser *browser, struct point from, struct point to, int modifiers)
{
	static const char left[] = ", \"button\": \"left\", \"clickCount\": 1";

	browser_hover(browser, from);
	mouse(browser, "mousePressed", from, modifiers, left);
	if (from.x != to.x || from.y != to.y)
		mouse(browser, "mouseMoved", to, modifiers, ", \"button\": \"left\"");
	mouse(browser, "mouseReleased", to, modifiers, left);
	settle(browser);
}

void browser_double_click(struct browser *browser, struct point at, double drift)
{
	static const char second[] = ", \"button\": \"left\", \"clickCount\": 2";
	struct point beside = { at.x + drift, at.y };

	browser_click_at(browser, at);
	browser_hover(browser, beside);
	mouse(browser, "mousePressed", beside, 0, second);
	mouse(browser, "mouseReleased", beside, 0, second);
	settle(browser);
}

void browser_click_at(struct browser *browser, struct point at)
{
	browser_drag(browser, at, at, 0);
}

void browser_click(struct browser *browser, const char *selector)
{
	browser_click_at(browser, browser_locate(browser, "$(%s)", quoted(selector)));
}

void browser_click_text(struct browser *browser, const char *selector, const char *text)
{
	browser_click_at(browser,
			 browser_locate(browser, "$$(%s).find((it) => it.textContent === %s)",
					quoted(selector), quoted(text)));
}

void browser_wheel(struct browser *browser, struct point at, double pixels, int modifiers)
{
	/* Unlike the others, this event may reach the page after the command's answer. */
	browser_eval(browser, "window.wheeled = new Promise((done) =>"
			      " addEventListener('wheel', () => done(), { once: true })); 0");
	mouse(browser, "mouseWheel", at, modifiers,
	      strf(", \"deltaX\": 0, \"deltaY\": %.1f", pixels));
	browser_eval(browser, "wheeled");
	settle(browser);
}

/* The browser itself acts on a key, as by moving the focus, only if it has this number. */
static int virtual_key_code(const char *key)
{
	static const struct {
		const char *key;
		int code;
	} named[] = {
		{ "Backspace", 8 },  { "Tab", 9 },	  { "Enter", 13 },    { "Escape", 27 },
		{ "Space", 32 },     { "PageUp", 33 },	  { "PageDown", 34 }, { "End", 35 },
		{ "Home", 36 },	     { "ArrowLeft", 37 }, { "ArrowUp", 38 },  { "ArrowRight", 39 },
		{ "ArrowDown", 40 },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
		if (!strcmp(key, named[i].key))
			return named[i].code;
	return g_ascii_toupper(*key);
}

void browser_key_with(struct browser *browser, const char *key, int modifiers)
{
	const char *code = key[1] ? key :
				    strf("%s%c", g_ascii_isdigit(*key) ? "Digit" : "Key",
					 g_ascii_toupper(*key));
	const char *meaning = strcmp(key, "Space") != 0 ? key : " ";
	const char *text = !strcmp(key, "Enter") ? "\r" : meaning[1] ? "" : meaning;

	for (int up = 0; up < 2; up++)
		browser_call(browser, "Input.dispatchKeyEvent",
			     "{\"type\": \"%s\", \"key\": \"%s\", \"code\": \"%s\", \"text\": %s,"
			     " \"windowsVirtualKeyCode\": %d, \"modifiers\": %d}",
			     up ? "keyUp" : "keyDown", meaning, code, quoted(up ? "" : text),
			     virtual_key_code(key), modifiers);
	settle(browser);
}

void browser_key(struct browser *browser, const char *key)
{
	browser_key_with(browser, key, 0);
}

void browser_resize(struct browser *browser, int width, int height)
{
	set_size(browser, width, height);
	/* The page hears of it in its next frame. */
	browser_eval(
		browser,
		"new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
	settle(browser);
}
