// SPDX-License-Identifier: GPL-2.0-only
/*
 * --labels on stock servers, against their clients' clocks. Only the server is recorded. A client
 * gives a line "LABEL|FROM|TO", in seconds, for each request.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <zstd.h>

#include "recorded/recording.h"
#include "recorded/rounds.h"
#include "recorded/servers.h"
#include "recorded/told.h"
#include "test.h"

#define TRACE "wakeline.data"
#define SECRET "swordfish"
#define ROUNDS 3

#define TOLERANCE_PERCENT 5

static void record(const char *pids)
{
	use_private_sessions();
	WAKELINE_OK("start", "--labels", "--buffer", "16M", "-p", pids);
}

static char *pid_of(const struct child *child)
{
	return strf("%d", child->pid);
}

static json_t *stop_and_list(void)
{
	WAKELINE_OK("stop");
	told_by(TRACE, SECRET);
	return j_array(WAKELINE_JSON("requests"), "requests");
}

static GArray *times_of(GHashTable *by_label, const char *label)
{
	if (!g_hash_table_contains(by_label, label))
		g_hash_table_insert(by_label, (char *)label,
				    g_array_new(FALSE, FALSE, sizeof(s64)));
	return g_hash_table_lookup(by_label, label);
}

/* Each of the clients' labels is listed as often as it was sent, and takes as long. */
static void check_clocks(struct __test_metadata *_metadata, json_t *listed, const char *lines,
			 guint nr_labels)
{
	GHashTable *sent = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTable *served = g_hash_table_new(g_str_hash, g_str_equal);
	json_t *request;
	size_t i;

	for (char **line = g_strsplit(lines, "\n", -1); *line; line++) {
		char **cells = g_strsplit(*line, "|", -1);
		s64 ns;

		if (g_strv_length(cells) != 3)
			continue;
		ns = (s64)((strtod(cells[2], NULL) - strtod(cells[1], NULL)) * NSEC_PER_SEC);
		g_array_append_val(times_of(sent, cells[0]), ns);
	}
	json_array_foreach(listed, i, request) {
		s64 ns = j_int(request, "end_ns") - j_int(request, "start_ns");

		g_array_append_val(times_of(served, j_str(request, "label")), ns);
	}
	EXPECT_EQ(nr_labels, g_hash_table_size(sent));
	for (GList *it = g_hash_table_get_keys(sent); it; it = it->next) {
		GArray *theirs = times_of(sent, it->data), *ours = times_of(served, it->data);

		TH_LOG("%s: %u sent, %u listed", (char *)it->data, theirs->len, ours->len);
		EXPECT_EQ(theirs->len, ours->len);
		if (!ours->len)
			continue;
		TH_LOG("%" PRId64 " ns, listed as %" PRId64, (int64_t)median_of(theirs),
		       (int64_t)median_of(ours));
		EXPECT_WITHIN(median_of(theirs), median_of(ours), TOLERANCE_PERCENT);
	}
}

#define CHECK_CLOCKS(...) check_clocks(_metadata, __VA_ARGS__)

/* The same request several times, on one connection. */
static struct child *curl(const char *label, const char *options, const char *url)
{
	return SPAWN("sh", "-c",
		     strf("curl -sSfk --noproxy '*' -H 'Authorization: " SECRET "' %s"
			  " -w '%s|%%{time_pretransfer}|%%{time_total}\\n' -o /dev/null"
			  " '%s?key=" SECRET "[1-%d]'",
			  options, label, url, ROUNDS));
}

static char *outputs(struct child *const *clients)
{
	char *all = "";

	for (; *clients; clients++)
		all = strf("%s%s", all, child_finish_ok(*clients).out);
	return all;
}

#define OUTPUTS(...) outputs((struct child *[]){ __VA_ARGS__, NULL })

struct pipelined {
	const char *label;
	const char *bytes;
};

/* Sends three requests 150 ms apart, without waiting. Each reply has the mark once. */
static char *pipeline(int port, const struct pipelined requests[3], const char *mark)
{
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
	char *lines = "";

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) ||
	    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)))
		test_fail("cannot connect: %m");
	for (int round = 0; round < ROUNDS; round++) {
		char replies[4096] = "", *seen = replies, *end = replies;
		s64 sent[3];

		for (int i = 0; i < 3; i++) {
			usleep(i ? 150000 : 0);
			sent[i] = test_now_ns();
			dprintf(fd, "%s", requests[i].bytes);
		}
		for (int i = 0; i < 3; i++) {
			for (ssize_t size; !strstr(seen, mark); end += size) {
				size = read(fd, end, replies + sizeof(replies) - 1 - end);
				if (size <= 0)
					test_fail("the replies end after \"%s\"", replies);
			}
			seen = strstr(seen, mark) + 1;
			lines = strf("%s%s|0|%f\n", lines, requests[i].label,
				     (double)(test_now_ns() - sent[i]) / NSEC_PER_SEC);
		}
	}
	close(fd);
	return lines;
}

/* From here on, programs load the copy, which is the one that gets probed. */
static void prepare_tls(void)
{
	RUN_OK("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
	       "-nodes", "-subj", "/CN=test", "-keyout", "key.pem", "-out", "certificate.pem");
	SHELL_OK("cat certificate.pem >>key.pem");
	private_libssl();
	setenv("LD_LIBRARY_PATH", scratch_path(""), 1);
}

/* Only the servers are to have that copy. */
static void end_private_tls(void)
{
	unsetenv("LD_LIBRARY_PATH");
}

/* Each location takes some hundreds of milliseconds, in a way of its own. */
static struct child *start_site(int port, const char *options)
{
	int back_end_port = free_loopback_port();

	child_wait_for(SPAWN(workload_path("web"), "serve", "127.0.0.1", strf("%d", back_end_port)),
		       "listening");
	SHELL_OK("yes " SECRET " | head -c 3000000 >large && head -c 400000 large >body");
	return start_nginx(
		strf("server { listen 127.0.0.1:%d %s; root .; client_max_body_size 0;"
		     " ssl_certificate key.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.3;"
		     " limit_rate 6m; sendfile on;"
		     " location = /copied { sendfile off; alias large; }"
		     " location = /chunked { ssi on; ssi_types *; alias large; }"
		     " location = /upload { dav_methods PUT; }"
		     " location /sleep { proxy_pass http://127.0.0.1:%d; }"
		     " location /users { proxy_pass http://127.0.0.1:%d/sleep/300?; }"
		     " location /quick { return 204; } }",
		     port, options, back_end_port, back_end_port));
}

static void check_site(struct __test_metadata *_metadata, const char *scheme, const char *listen,
		       const char *options)
{
	int port = free_loopback_port();
	char *site = strf("%s://127.0.0.1:%d", scheme, port), *lines;
	struct child *nginx;
	json_t *listed;

	prepare_tls();
	nginx = start_site(port, listen);
	end_private_tls();
	record(pid_of(nginx));
	lines = OUTPUTS(
		curl("GET /sleep/:id", options, strf("%s/sleep/300", site)),
		curl("GET /large", options, strf("%s/large", site)),
		curl("GET /copied", options, strf("%s/copied", site)),
		curl("GET /chunked", options, strf("%s/chunked", site)),
		curl("PUT /upload",
		     strf("%s -X PUT --data-binary @body --limit-rate 1M -H 'Expect: 100-continue'",
			  options),
		     strf("%s/upload", site)));
	listed = stop_and_list();
	CHECK_CLOCKS(listed, lines, 5);
	EXPECT_EQ(5 * ROUNDS, json_array_size(listed));
}

TEST(nginx_with_keep_alive_sendfile_chunks_and_100_continue)
{
	check_site(_metadata, "http", "", "");
}

TEST(nginx_over_tls)
{
	check_site(_metadata, "https", "ssl", "--http1.1");
}

TEST(nginx_with_http2_over_tls)
{
	check_site(_metadata, "https", "ssl http2", "--http2");
}

TEST(a_pipelined_http_request_starts_when_its_own_bytes_arrive)
{
	static const struct pipelined requests[] = {
		{ "GET /sleep/:id", "GET /sleep/600 HTTP/1.1\r\nHost: a\r\n\r\n" },
		{ "HEAD /quick/second", "HEAD /quick/second HTTP/1.1\r\nHost: a\r\n\r\n" },
		{ "GET /quick/third", "GET /quick/third HTTP/1.1\r\nHost: a\r\n\r\n" },
	};
	int port = free_loopback_port();
	char *lines;

	prepare_tls();
	record(pid_of(start_site(port, "")));
	lines = pipeline(port, requests, "HTTP/1.1 20");
	CHECK_CLOCKS(stop_and_list(), lines, 3);
}

TEST(paths_that_differ_by_an_id_are_one_group_with_wrks_median)
{
	static const char script[] =
		"n = 0\n"
		"function request() n = n + 1; return wrk.format(nil, '/users/' .. n .. '/cart') end\n"
		"function done(all, latency) print('count=' .. all.requests ..\n"
		"  ' median_us=' .. latency:percentile(50)) end\n";
	int port = free_loopback_port();
	const char *truth;
	json_t *groups;

	test_write_file("ids.lua", script, strlen(script));
	prepare_tls();
	record(pid_of(start_site(port, "")));
	truth = RUN_OK("wrk", "-t1", "-c8", "-d2s", "-s", "ids.lua",
		       strf("http://127.0.0.1:%d", port))
			.out;
	stop_and_list();
	groups = j_array(WAKELINE_JSON("requests"), "groups");

	EXPECT_EQ(1, json_array_size(groups));
	EXPECT_STREQ("GET /users/:id/cart", j_str(groups, "0.label"));
	/* It leaves the last on each connection uncounted. */
	EXPECT_GE(j_int(groups, "0.count"), truth_int(truth, "count"));
	EXPECT_LE(j_int(groups, "0.count"), truth_int(truth, "count") + 8);
	EXPECT_WITHIN(truth_int(truth, "median_us") * 1000, j_int(groups, "0.p50_ns"),
		      TOLERANCE_PERCENT);
}

static struct child *start_redis(int port)
{
	struct child *redis = SPAWN("redis-server", "--bind", "127.0.0.1", "--port",
				    strf("%d", port), "--save", "", "--enable-debug-command",
				    "local");

	child_wait_for(redis, "Ready to accept");
	return redis;
}

TEST(redis_commands_are_told_apart_in_a_pipeline)
{
	static const struct pipelined requests[] = {
		{ "DEBUG", "*3\r\n$5\r\nDEBUG\r\n$5\r\nSLEEP\r\n$3\r\n0.6\r\n" },
		{ "SET", "*3\r\n$3\r\nset\r\n$1\r\nk\r\n$9\r\n" SECRET "\r\n" },
		{ "INCR", "incr " SECRET "\r\n" },
	};
	int port = free_loopback_port();
	json_t *listed;
	char *lines;

	record(pid_of(start_redis(port)));
	lines = pipeline(port, requests, "\r\n");
	RUN_OK("redis-benchmark", "-h", "127.0.0.1", "-p", strf("%d", port), "-t", "get,lpush",
	       "-P", "50", "-c", "2", "-n", "2000", "-q");
	listed = stop_and_list();

	CHECK_CLOCKS(listed, lines, 3);
	EXPECT_EQ(2000, j_len(j_where(listed, "", "label", "GET"), ""));
	EXPECT_EQ(2000, j_len(j_where(listed, "", "label", "LPUSH"), ""));
}

/* The third column of its log is the time of a transaction, in microseconds. */
static struct child *pgbench(const char *port, const char *mode)
{
	return SPAWN(
		"sh", "-c",
		strf("m=%s; echo \"SELECT pg_sleep(0.3) AS $m, '" SECRET "', :n;\" >$m.sql;"
		     "pgbench -n -h 127.0.0.1 -p %s -U postgres -M $m -D n=7 -f $m.sql -t %d -l"
		     " --log-prefix $m.log postgres >/dev/null &&"
		     " awk -v m=$m '{ print \"SELECT pg_sleep(?) AS \" m \", ?, ?|0|\" $3 / 1e6 }' $m.log*",
		     mode, port, ROUNDS));
}

TEST(postgres_in_each_of_pgbenchs_protocols)
{
	char *port = strf("%d", free_loopback_port()), *lines;
	struct child *server = start_postgres(port);

	record(pid_of(server));
	lines = OUTPUTS(pgbench(port, "simple"), pgbench(port, "extended"),
			pgbench(port, "prepared"));
	CHECK_CLOCKS(stop_and_list(), lines, 3);
	child_stop(server, SIGINT);
}

static struct child *http2(const char *node, const char *role, const char *scheme, int port)
{
	setenv("SECRET", SECRET, 1);
	return SPAWN(node, source_path("tests/workloads/labels/http2.cjs"), role, scheme,
		     strf("%d", port));
}

/* Returns the lines of all its rounds so far. */
static char *ask(struct child *client, const char *requests, int first_round, int last_round)
{
	for (int round = first_round; round <= last_round; round++)
		child_send(client, strf("%s\n", requests));
	return child_wait_for(client, strf("done=%d", last_round));
}

/* The last two arrive while the loop is busy, and are read at once. */
#define OVERTAKING "0 /wait/900/slow 0 /large 50 /wait/200/fast 500 /block/600 650 /early 800 /late"

static void check_node(struct __test_metadata *_metadata, const char *node, const char *scheme)
{
	int port = free_loopback_port();
	struct child *server = http2(node, "serve", scheme, port);
	json_t *listed;
	char *lines;

	end_private_tls();
	child_wait_for(server, "listening");
	record(pid_of(server));
	lines = ask(http2("node", "fetch", scheme, port), OVERTAKING, 1, ROUNDS);
	listed = stop_and_list();
	CHECK_CLOCKS(listed, lines, 6);
	EXPECT_EQ(6 * ROUNDS, json_array_size(listed));
}

TEST(nodes_http2_streams_overtake_each_other)
{
	check_node(_metadata, "node", "http");
}

TEST(so_they_do_over_the_openssl_that_is_linked_into_node)
{
	prepare_tls();
	check_node(_metadata, private_copy("node"), "https");
}

TEST(an_http2_connection_that_was_open_before_is_joined)
{
	const char *requests = "0 /sleep/400/long 0 /large 50 /sleep/200/fast";
	int port = free_loopback_port();
	struct child *nginx, *client;
	size_t before;
	char *lines;

	prepare_tls();
	nginx = start_site(port, "http2");
	end_private_tls();
	client = http2("node", "fetch", "http", port);
	before = strlen(ask(client, requests, 1, 1));
	record(pid_of(nginx));
	lines = ask(client, requests, 2, 1 + ROUNDS) + before;
	CHECK_CLOCKS(stop_and_list(), lines, 3);
}

static void check_python(struct __test_metadata *_metadata, const char *kind)
{
	char *port = strf("%d", free_loopback_port()), *lines;
	struct child *server;
	json_t *listed;

	prepare_tls();
	server = SPAWN("/usr/bin/python3", source_path("tests/workloads/labels/https.py"), kind,
		       port);
	end_private_tls();
	child_wait_for(server, "listening");
	record(pid_of(server));
	lines = OUTPUTS(curl("GET /one", "", strf("https://127.0.0.1:%s/one", port)),
			curl("GET /other", "", strf("https://127.0.0.1:%s/other", port)));
	listed = stop_and_list();
	CHECK_CLOCKS(listed, lines, 2);
	EXPECT_EQ(2 * ROUNDS, json_array_size(listed));
}

TEST(pythons_tls_in_threads)
{
	check_python(_metadata, "threads");
}

TEST(pythons_tls_in_asyncio)
{
	check_python(_metadata, "asyncio");
}

/* Trusts no reader of ours: looks in the bytes, and in every zstd frame among them. */
static bool bytes_have(const char *bytes, size_t size, const char *text)
{
	static const char magic[] = "\x28\xb5\x2f\xfd";
	const size_t room = 16 << 20;
	g_autofree char *plain = g_malloc(room);
	const char *at = bytes, *end = bytes + size;

	if (memmem(bytes, size, text, strlen(text)))
		return true;
	for (; (at = memmem(at, end - at, magic, strlen(magic))); at++) {
		size_t packed = ZSTD_findFrameCompressedSize(at, end - at);
		size_t length = ZSTD_isError(packed) ? packed :
						       ZSTD_decompress(plain, room, at, packed);

		if (!ZSTD_isError(length) && memmem(plain, length, text, strlen(text)))
			return true;
	}
	return false;
}

static bool file_has(const char *path, const char *text)
{
	size_t size;
	const char *bytes = test_read_file(path, &size);

	return bytes_have(bytes, size, text);
}

static void send_secrets(int web_port, int tls_port, int redis_port, const char *sql_port)
{
	static const char *const statements[] = {
		"select '" SECRET "', $$" SECRET "$$, E'\\'" SECRET "' as planted",
		"select 1 /* " SECRET " */ -- " SECRET,
		"create role r password '" SECRET "'",
		"set application_name = " SECRET,
		"select repeat('" SECRET "', 10000)",
	};
	const char *options = "-sSfk --noproxy '*' -b a=" SECRET " -u bob:" SECRET " -A " SECRET
			      " -H 'traceparent: " SECRET "'";

	SHELL_OK("curl %s -d a=" SECRET " 'http://127.0.0.1:%d/quick/plain;s=" SECRET "?" SECRET
		 "'",
		 options, web_port);
	SHELL_OK("curl %s --http2 -d " SECRET " 'https://127.0.0.1:%d/users/secure/" SECRET
		 "4711?" SECRET "'",
		 options, tls_port);
	SHELL_OK("curl %s -o /dev/null http://127.0.0.1:%d/copied", options, web_port);
	SHELL_OK("printf 'hset %s %s %s\\nhgetall %s\\nauth %s\\n%s\\n' | redis-cli -p %d", SECRET,
		 SECRET, SECRET, SECRET, SECRET, SECRET, redis_port);
	for (size_t i = 0; i < ARRAY_SIZE(statements); i++)
		RUN_OK(PSQL(sql_port), "-c", statements[i]);
	SHELL_OK(
		"echo 'select :v::text as bound' >bind.sql; pgbench -n -h 127.0.0.1 -p %s -U postgres"
		" -M prepared -D v=" SECRET " -f bind.sql -t 1 postgres",
		sql_port);
}

TEST(no_secret_reaches_a_trace_a_bundle_or_a_snapshot)
{
	static const char *const labels[] = { "POST /quick/plain", "POST /users/secure/:id",
					      "HGETALL", "select ?, ?, ? as planted",
					      "select ?::text as bound" };
	static const char *const files[] = { TRACE, "snapshot.data", "bundle.tar" };
	int web_port = free_loopback_port(), tls_port = free_loopback_port();
	int redis_port = free_loopback_port();
	char *sql_port = strf("%d", free_loopback_port()), *pids;
	struct child *postgres = start_postgres(sql_port), *redis = start_redis(redis_port);

	prepare_tls();
	pids = strf("%d,%d,%d", postgres->pid, redis->pid,
		    start_site(web_port, strf("; listen 127.0.0.1:%d ssl http2", tls_port))->pid);
	end_private_tls();
	record(pids);
	WAKELINE_OK("start", "--session", "flight", "--flight", "5m", "--labels", "--buffer", "16M",
		    "-o", "flight.data", "-p", pids);
	send_secrets(web_port, tls_port, redis_port, sql_port);
	WAKELINE_OK("snapshot", "--session", "flight", "-o", "snapshot.data");
	WAKELINE_OK("stop", "--session", "flight");
	stop_and_list();
	child_stop(postgres, SIGINT);
	WAKELINE_OK("bundle", "-o", "bundle");
	SHELL_OK("tar -xOf bundle >bundle.tar");

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		TH_LOG("in %s", files[i]);
		EXPECT_FALSE(file_has(files[i], SECRET));
		for (size_t n = 0; n < ARRAY_SIZE(labels); n++) {
			EXPECT_TRUE(file_has(files[i], labels[n]));
		}
	}
}

TEST_HARNESS_MAIN
