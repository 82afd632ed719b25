// SPDX-License-Identifier: GPL-2.0-only
#include "recorded/servers.h"

#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base.h"

struct child *start_nginx(const char *servers)
{
	char *config =
		strf("daemon off; master_process off; pid nginx.pid; error_log stderr notice;"
		     "events {} http { access_log off; keepalive_requests 1000000;"
		     " client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;"
		     " uwsgi_temp_path t; scgi_temp_path t; %s }",
		     servers);
	struct child *nginx;

	test_write_file("nginx.conf", config, strlen(config));
	nginx = SPAWN("/usr/sbin/nginx", "-p", scratch_path(""), "-e", "stderr", "-c",
		      "nginx.conf");
	/* It is written once the socket listens. */
	WAIT_UNTIL(!access("nginx.pid", F_OK));
	return nginx;
}

#define AS_POSTGRES "setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"

/* It refuses to run as root, and so needs a directory of its own user's. */
struct child *start_postgres(const char *port)
{
	char *bin = g_strchomp(SHELL_OK("ls -d /usr/lib/postgresql/*/bin | tail -n 1").out);
	const struct passwd *user = getpwnam("postgres");
	struct child *server;

	if (!user || mkdir("db", 0700) || chown("db", user->pw_uid, user->pw_gid))
		test_fail("cannot make a directory for the user postgres");
	RUN_OK(AS_POSTGRES, strf("%s/initdb", bin), "--no-sync", "--no-locale", "-A", "trust",
	       "db");
	server = SPAWN(AS_POSTGRES, strf("%s/postgres", bin), "-D", "db", "-h", "127.0.0.1", "-p",
		       port, "-k", "", "-F", "-c", "deadlock_timeout=100ms", "-c",
		       "log_lock_waits=on");
	child_wait_for(server, "ready to accept connections");
	return server;
}
