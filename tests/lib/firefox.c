// SPDX-License-Identifier: GPL-2.0-only
#include "firefox.h"

#include <arpa/inet.h>
#include <glib.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define PROFILE "firefox-profile"
/* Marionette's own. In the new namespace nothing else can have it. */
#define PORT 2828
/* The member that holds an element's id, by the WebDriver standard. */
#define ELEMENT_KEY "element-6066-11e4-a52e-4f735466cecf"

static const char preferences[] =
	"user_pref('app.normandy.enabled', false);\n"
	"user_pref('app.update.auto', false);\n"
	"user_pref('app.update.disabledForTesting', true);\n"
	"user_pref('browser.region.update.enabled', false);\n"
	"user_pref('browser.safebrowsing.malware.enabled', false);\n"
	"user_pref('browser.safebrowsing.phishing.enabled', false);\n"
	"user_pref('datareporting.healthreport.uploadEnabled', false);\n"
	"user_pref('datareporting.policy.dataSubmissionEnabled', false);\n"
	"user_pref('datareporting.usage.uploadEnabled', false);\n"
	"user_pref('extensions.update.enabled', false);\n"
	"user_pref('media.gmp-manager.updateEnabled', false);\n"
	"user_pref('network.captive-portal-service.enabled', false);\n"
	"user_pref('network.connectivity-service.enabled', false);\n"
	"user_pref('network.dns.disabled', true);\n"
	"user_pref('toolkit.telemetry.enabled', false);\n"
	"user_pref('toolkit.telemetry.unified', false);\n";

struct firefox {
	struct child *child;
	FILE *answers;
	int last_id;
};

/* Preferences come and go with its releases, but this holds whatever it tries. */
static void keep_only_loopback(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = unshare(CLONE_NEWNET) ? -1 : socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback))
		test_fail("cannot make a network namespace for Firefox: %m");
	close(fd);
}

/* Each message is its length in decimal, a colon, and JSON. */
static json_t *receive(struct firefox *firefox)
{
	g_autofree char *length = NULL, *text = NULL;
	size_t size = 0;

	if (getdelim(&length, &size, ':', firefox->answers) < 0)
		test_fail("Firefox has gone: %s", child_finish(firefox->child).err);
	size = strtoul(length, NULL, 10);
	text = g_malloc0(size + 1);
	if (fread(text, 1, size, firefox->answers) != size)
		test_fail("Firefox's answer ends early: %s", text);
	return j_parse(text);
}

/* A command is [0, id, name, parameters], and its answer [1, id, error, result]. */
static json_t *call(struct firefox *firefox, const char *name, json_t *parameters)
{
	char *command = json_dumps(json_pack("[iiso]", 0, ++firefox->last_id, name, parameters), 0);
	json_t *answer;

	dprintf(fileno(firefox->answers), "%zu:%s", strlen(command), command);
	answer = receive(firefox);
	if (!json_is_null(json_array_get(answer, 2)))
		test_fail("%s: %s", command, json_dumps(answer, 0));
	return json_object_get(json_array_get(answer, 3), "value");
}

struct firefox *firefox_start(void)
{
	struct sockaddr_in address = { AF_INET, htons(PORT), { htonl(INADDR_LOOPBACK) } };
	struct firefox *firefox = g_new0(struct firefox, 1);
	int fd;

	keep_only_loopback();
	g_mkdir_with_parents(PROFILE, 0700);
	test_write_file(PROFILE "/user.js", preferences, strlen(preferences));
	firefox->child = SPAWN("sh", "-c",
			       "HOME=$PWD exec \"${FIREFOX:-firefox-esr}\" --headless --marionette "
			       "--no-remote --profile " PROFILE " 2>&1");
	child_wait_for(firefox->child, "Listening on port");
	fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		test_fail("cannot connect to Firefox: %m");
	firefox->answers = fdopen(fd, "r");
	/* It greets first. */
	receive(firefox);
	call(firefox, "WebDriver:NewSession", json_object());
	call(firefox, "WebDriver:SetTimeouts",
	     json_pack("{si}", "script", TEST_COMMAND_TIMEOUT_S * 1000));
	return firefox;
}

void firefox_stop(struct firefox *firefox)
{
	call(firefox, "Marionette:Quit", json_object());
	fclose(firefox->answers);
	child_finish(firefox->child);
}

void firefox_open(struct firefox *firefox, const char *url)
{
	/* A change of the fragment alone would not load it again. */
	call(firefox, "WebDriver:Navigate", json_pack("{ss}", "url", "about:blank"));
	call(firefox, "WebDriver:Navigate", json_pack("{ss}", "url", url));
}

json_t *firefox_eval(struct firefox *firefox, const char *expression)
{
	char *script = strf("const $ = (s) => document.querySelector(s),"
			    " $$ = (s) => [...document.querySelectorAll(s)]; return %s;",
			    expression);

	return call(firefox, "WebDriver:ExecuteScript",
		    json_pack("{sss[]}", "script", script, "args"));
}

static const char *element_id(struct firefox *firefox, const char *selector)
{
	return j_str(call(firefox, "WebDriver:FindElement",
			  json_pack("{ssss}", "using", "css selector", "value", selector)),
		     ELEMENT_KEY);
}

void firefox_click(struct firefox *firefox, const char *selector)
{
	call(firefox, "WebDriver:ElementClick",
	     json_pack("{ss}", "id", element_id(firefox, selector)));
}

void firefox_type(struct firefox *firefox, const char *selector, const char *text)
{
	call(firefox, "WebDriver:ElementSendKeys",
	     json_pack("{ssss}", "id", element_id(firefox, selector), "text", text));
}
