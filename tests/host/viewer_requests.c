// SPDX-License-Identifier: GPL-2.0-only
/* Requests in the viewer and the HTML report, in Chromium. */
#include <sys/stat.h>

#include "page.h"
#include "test.h"
#include "written/service.h"

#define MS(time) ((u64)(time)*1000)

enum {
	REQUESTS = 200,
	/* Requests, by their ids. Each of the others runs for about 200 us. */
	SLEEPS_5_MS = 50,
	SLEEPS_8_MS = 121,
	FIRST_QUERYING = 151, /* these wait 2 ms for the database */
	LAST_QUERYING = 154,
	OVERHEAD_US = 200,
	/* Every fourth goes to this port, and to the worker. */
	ADMIN_PORT = 81,
	WORKER = SERVICE_PID + 1,
	DATABASE = 900,
};

#define START_US(id) MS(10 * (id))

static void serve(struct service *service, u32 id, u64 start, u64 busy_us, u64 asleep_us)
{
	static u64 idle_since[2] = { 10, 10 };
	bool is_admin = id % 4 == 0;
	u32 tid = is_admin ? WORKER : SERVICE_PID, connection = 1 + is_admin;

	service_wait_to_read(service, idle_since[is_admin], start, tid, connection);
	if (id >= FIRST_QUERYING && id <= LAST_QUERYING && asleep_us) {
		service_write(service, start + 10, tid, DATABASE + is_admin);
		service_wait_to_read(service, start + 20, start + 20 + asleep_us, tid,
				     DATABASE + is_admin);
	} else if (asleep_us) {
		service_sleep(service, start + 20, start + 20 + asleep_us, tid);
	}
	service_write(service, start + asleep_us + busy_us, tid, connection);
	idle_since[is_admin] = start + asleep_us + busy_us + 10;
}

static struct service *two_port_service(void)
{
	struct service *service = service_create(2);

	service->connections[2] = (typeof(service->connections[2])){ ADMIN_PORT, 40002, 1, 1 };
	schedule_socket(service->s, SOCKET_ID(2), WL_OBJECT_TCP, ADMIN_PORT, 40002);
	service_connect_out(service, DATABASE);
	service_connect_out(service, DATABASE + 1);
	return service;
}

static void save_service(void)
{
	struct service *service = two_port_service();

	for (u32 id = 1; id <= REQUESTS; id++) {
		u64 asleep = id == SLEEPS_5_MS				 ? MS(5) :
			     id == SLEEPS_8_MS				 ? MS(8) :
			     id >= FIRST_QUERYING && id <= LAST_QUERYING ? MS(2) :
									   0;

		serve(service, id, START_US(id), OVERHEAD_US - (asleep ? 0 : id % 7), asleep);
	}
	service_save(service);
}

static struct page open_tab(const char *more)
{
	struct page page = { browser_start(), VIEWER_SPAWN() };

	browser_open(page.browser, strf("%s#tab=requests%s", page.viewer.url, more));
	return page;
}

static struct browser *open_report(void)
{
	struct browser *browser = browser_start();

	WAKELINE_OK("report", "--html", "report.html");
	browser_open(browser, strf("file://%s", scratch_path("report.html")));
	return browser;
}

/* Where a reader of the axes would look: it goes by the labels of their first and last ticks. */
static struct point point_at(struct browser *browser, u64 start_us, u64 length_us)
{
	json_t *at = browser_eval(
		browser,
		"$('#request-plot').scrollIntoView({ block: 'nearest' });"
		"const us = (it) => parseFloat(it.textContent.replaceAll('\\u2009', ''))"
		" * { us: 1, ms: 1e3, s: 1e6 }[it.textContent.split(' ')[1]];"
		"const along = (kind, side, scale, value) => {"
		" const [a, b] = [$$(kind)[0], $$(kind).at(-1)];"
		" const [from, to] = [a, b].map((it) => it.getBoundingClientRect()[side]);"
		" return from + (to - from) * (scale(value) - scale(us(a))) / (scale(us(b)) - scale(us(a)));"
		"};"
		"[along('.time-tick', 'left', Number, %" PRIu64 "),"
		" along('.length-tick', 'bottom', Math.log, %" PRIu64 ")]",
		start_us, length_us);

	return (struct point){ j_number(at, "0"), j_number(at, "1") };
}

static const char *url_value(struct browser *browser, const char *key)
{
	return j_str(browser_eval(browser,
				  "new URLSearchParams(location.hash.slice(1)).get('%s') ?? ''",
				  key),
		     "");
}

static s64 contrasted(struct browser *browser, int row, int side)
{
	return j_int(browser_eval(browser,
				  "+$('#contrast-rows tbody').rows[%d].cells[%d].dataset.value",
				  row, side),
		     "");
}

static char *lines_of_request(u32 id)
{
	return column_of(WAKELINE_JSON("path", "--request", strf("%u", id)), "summary", "ns");
}

TEST(the_tab_lists_groups_and_the_slowest_and_contrasts_the_tail_with_the_median)
{
	struct page page;
	json_t *groups;

	save_service();
	groups = WAKELINE_JSON("requests");
	page = open_tab("");
	EXPECT_EQ(150, number_in_cell(page.browser, "request-groups", "10.0.0.2:80", "count"));
	EXPECT_EQ(50, number_in_cell(page.browser, "request-groups", "10.0.0.2:81", "count"));
	EXPECT_EQ(US(MS(8) + OVERHEAD_US),
		  number_in_cell(page.browser, "request-groups", "10.0.0.2:80", "max"));
	EXPECT_EQ(j_int(groups, "groups.0.p99_ns"),
		  number_in_cell(page.browser, "request-groups", "10.0.0.2:80", "p99"));
	EXPECT_CONTAINS(first_numbers(page.browser, "slowest-requests"), "[121, 50, 15");

	EXPECT_CONTAINS(browser_text(page.browser, "#contrast h3"),
			"The slowest 1% (2 requests, 6.7 ms");
	EXPECT_CONTAINS(WAKELINE_OK("path", "--requests").out,
			browser_text(page.browser, "#contrast h3"));
	EXPECT_EQ(US(MS(5 + 8) / 2), contrasted(page.browser, 0, 0));
	EXPECT_EQ(0, contrasted(page.browser, 0, 1));

	browser_click(page.browser, "#request-sum");
	EXPECT_STREQ(column_of(WAKELINE_JSON("path", "--requests"), "summary", "ns"),
		     first_numbers(page.browser, "sum-lines"));
	close_viewer(page);
}

TEST(a_point_tells_of_its_request_and_a_click_follows_it)
{
	struct page page;
	struct point at;

	save_service();
	page = open_tab("");
	at = point_at(page.browser, START_US(SLEEPS_5_MS), MS(5) + OVERHEAD_US);
	browser_hover(page.browser, at);
	EXPECT_CONTAINS(browser_text(page.browser, "#request-readout"),
			"request 50 · 5.2 ms · at 0.500");
	browser_click_at(page.browser, at);
	EXPECT_STREQ("50", url_value(page.browser, "request"));
	EXPECT_CONTAINS(browser_text(page.browser, "#panel h3"), "request 50, to 10.0.0.2:80");
	EXPECT_STREQ(lines_of_request(SLEEPS_5_MS), first_numbers(page.browser, "path-lines"));
	EXPECT_CONTAINS(first_numbers(page.browser, "path-lines"), "[5000000, ");
	EXPECT_CONTAINS(browser_text(page.browser, ".label.path"), "5.2 ms");
	EXPECT_LE(view_edge(page.browser, 0), US(START_US(SLEEPS_5_MS)));
	EXPECT_LT(view_length(page.browser), US(MS(20)));

	browser_click(page.browser, "#path-requests");
	browser_click_text(page.browser, "#slowest-requests td", "121");
	EXPECT_STREQ(lines_of_request(SLEEPS_8_MS), first_numbers(page.browser, "path-lines"));
	close_viewer(page);
}

TEST(a_dragged_box_is_contrasted_with_the_rest_and_kept_in_the_url)
{
	struct page page;
	const char *url;

	save_service();
	page = open_tab("");
	browser_drag(page.browser, point_at(page.browser, START_US(140), MS(4)),
		     point_at(page.browser, START_US(170), MS(1)), 0);
	url = j_str(browser_eval(page.browser, "location.href"), "");
	for (int visit = 0; visit < 2; visit++) {
		EXPECT_CONTAINS(
			browser_text(page.browser, "#contrast h3"),
			"The box (4 requests, 2.2 ms on average) against the rest (196 requests");
		EXPECT_CONTAINS(browser_text(page.browser, "#contrast-rows tbody tr"),
				"network: server in read");
		EXPECT_EQ(US(MS(2)) * 3 / 4, contrasted(page.browser, 0, 0));
		browser_open(page.browser, url);
	}
	browser_click(page.browser, "#request-box");
	EXPECT_CONTAINS(browser_text(page.browser, "#contrast h3"), "The slowest 1%");

	browser_drag(page.browser, point_at(page.browser, START_US(10), MS(3)),
		     point_at(page.browser, START_US(30), MS(1)), 0);
	EXPECT_STREQ("No request is in the box", browser_text(page.browser, "#contrast h3"));

	/* Around the quick ones, it shows what they are spared. */
	browser_open(page.browser,
		     strf("%s#tab=requests&box=0,9000000000,0,1000000", page.viewer.url));
	EXPECT_CONTAINS(browser_text(page.browser, "#contrast-rows tbody tr"), "clock_nanosleep");
	EXPECT_EQ(US(MS(5 + 8)) / 6, contrasted(page.browser, 0, 1));
	close_viewer(page);
}

TEST(the_keys_alone_make_a_box_choose_a_group_and_follow_a_request)
{
	struct page page;

	save_service();
	page = open_tab("");
	for (int i = 0;
	     i < 60 && strcmp(j_str(browser_eval(page.browser, "document.activeElement.id"), ""),
			      "request-plot") != 0;
	     i++)
		browser_key(page.browser, "Tab");
	EXPECT_CONTAINS(browser_text(page.browser, "#request-readout"), "request 121 ");
	browser_key(page.browser, "Space");
	browser_key(page.browser, "ArrowDown");
	EXPECT_CONTAINS(browser_text(page.browser, "#request-readout"), "request 50 ");
	browser_key(page.browser, "Space");
	EXPECT_CONTAINS(browser_text(page.browser, "#contrast h3"), "The box (2 requests, 6.7 ms");
	browser_key(page.browser, "Escape");
	EXPECT_STREQ("", url_value(page.browser, "box"));
	browser_key(page.browser, "ArrowRight");
	browser_key(page.browser, "Enter");
	EXPECT_STREQ(lines_of_request(SLEEPS_5_MS + 1), first_numbers(page.browser, "path-lines"));

	browser_eval(page.browser, "$('#path-requests').focus()");
	browser_key(page.browser, "Enter");
	browser_eval(page.browser, "$('#request-groups tbody').rows[1].focus()");
	browser_key(page.browser, "Enter");
	EXPECT_STREQ("10.0.0.2:81", url_value(page.browser, "group"));
	close_viewer(page);
}

TEST(a_group_a_span_and_a_thread_choose_as_the_verbs_options_do)
{
	struct page page;

	save_service();
	page = open_tab("&group=10.0.0.2:81");
	EXPECT_CONTAINS(browser_text(page.browser, "#panel h3"), "50 requests");
	EXPECT_CONTAINS(first_numbers(page.browser, "slowest-requests"), "[152, ");
	EXPECT_STREQ("[150, 50]", first_numbers(page.browser, "request-groups"));
	EXPECT_CONTAINS(WAKELINE_OK("path", "--requests=10.0.0.2:81").out,
			browser_text(page.browser, "#contrast h3"));

	/* It begins within request 50, and ends after request 100. */
	browser_open(page.browser,
		     strf("%s#tab=requests&span=502000000,1005000000", page.viewer.url));
	EXPECT_CONTAINS(browser_text(page.browser, "#panel h3"), "51 requests");
	EXPECT_CONTAINS(WAKELINE_OK("path", "--requests", "--time", "502ms,1005ms").out,
			browser_text(page.browser, "#contrast h3"));
	browser_click_text(page.browser, ".label .name", "worker-1/101");
	EXPECT_STREQ("[13]", first_numbers(page.browser, "request-groups"));

	browser_open(page.browser,
		     strf("%s#tab=requests&span=1000,2000&box=nonsense", page.viewer.url));
	EXPECT_CONTAINS(browser_text(page.browser, "#panel"),
			"No whole request is in what is selected");
	close_viewer(page);
}

TEST(a_viewer_of_a_window_keeps_the_ids_of_the_whole_trace)
{
	struct page page;

	save_service();
	page = (struct page){ browser_start(), VIEWER_SPAWN("--time", "1005ms,1405ms") };
	browser_open(page.browser, strf("%s#tab=requests", page.viewer.url));
	EXPECT_CONTAINS(browser_text(page.browser, "#panel h3"), "40 requests");
	browser_click_text(page.browser, "#slowest-requests td", "121");
	EXPECT_STREQ(lines_of_request(SLEEPS_8_MS), first_numbers(page.browser, "path-lines"));
	EXPECT_CONTAINS(browser_text(page.browser, ".label.path"), "8.2 ms");
	close_viewer(page);
}

TEST(the_summary_of_a_service_leads_to_its_requests_and_then_to_the_slowest)
{
	struct page page;

	save_service();
	ASSERT_TRUE(j_bool(WAKELINE_JSON("report"), "requests.leads"));
	page = open_viewer();
	EXPECT_CONTAINS(browser_text(page.browser, "#panel .lead"),
			"Start with 200 requests: p50 ");
	browser_click(page.browser, "#lead-requests");
	EXPECT_CONTAINS(browser_text(page.browser, "#contrast h3"), "The slowest 1%");
	browser_click(page.browser, "#tab-selection");
	browser_click(page.browser, "#lead-path");
	EXPECT_STREQ("121", url_value(page.browser, "request"));

	browser_click(page.browser, "#tab-requests");
	browser_resize(page.browser, 390, 800);
	EXPECT_TRUE(json_is_true(
		browser_eval(page.browser, "$('#panel').scrollWidth <= $('#panel').clientWidth")));
	close_viewer(page);
}

TEST(nested_requests_are_among_the_rest_only_if_the_box_has_one)
{
	enum {
		BACK_END = 200,
		ACCEPTED = DATABASE + 1,
	};
	struct service *service = service_create(1);
	struct viewer viewer;
	json_t *contrast;

	schedule_running(service->s, BACK_END, "database");
	service_connect_out(service, DATABASE);
	service->connections[ACCEPTED] = service->connections[DATABASE];
	service->connections[ACCEPTED].local = DATABASE_PORT;
	service->connections[ACCEPTED].remote = service->connections[DATABASE].local;
	schedule_socket(service->s, SOCKET_ID(ACCEPTED), WL_OBJECT_TCP, DATABASE_PORT,
			service->connections[DATABASE].local);
	/* Ten requests of 1 ms, each with a question that takes 100 us. */
	for (u64 start = MS(10); start <= MS(100); start += MS(10)) {
		service_wait_to_read(service, start - MS(5), start, SERVICE_PID, 1);
		service_write(service, start + 10, SERVICE_PID, DATABASE);
		service_wait_to_read(service, start - MS(5), start + 20, BACK_END, ACCEPTED);
		service_write(service, start + 120, BACK_END, ACCEPTED);
		service_wait_to_read(service, start + 20, start + 130, SERVICE_PID, DATABASE);
		service_write(service, start + MS(1), SERVICE_PID, 1);
	}
	service_save(service);
	viewer = VIEWER_SPAWN();
	EXPECT_EQ(20, j_int(viewer_ask(viewer, "requests"), "count"));
	contrast = viewer_ask(viewer, "contrast?starts=0,35000000&lengths=500000,2000000");
	EXPECT_EQ(3, j_int(contrast, "sides.0.count"));
	EXPECT_EQ(7, j_int(contrast, "sides.1.count"));
	contrast = viewer_ask(viewer, "contrast?starts=0,35000000&lengths=0,500000");
	EXPECT_EQ(3, j_int(contrast, "sides.0.count"));
	EXPECT_EQ(17, j_int(contrast, "sides.1.count"));
	viewer_stop(viewer);
}

TEST(the_report_follows_points_and_chooses_groups_with_no_server)
{
	struct browser *browser;

	save_service();
	browser = open_report();
	EXPECT_EQ(US(MS(5 + 8) / 2), contrasted(browser, 0, 0));
	browser_click_at(browser, point_at(browser, START_US(SLEEPS_5_MS), MS(5) + OVERHEAD_US));
	EXPECT_STREQ(lines_of_request(SLEEPS_5_MS), first_numbers(browser, "request-lines"));
	browser_drag(browser, point_at(browser, START_US(140), MS(4)),
		     point_at(browser, START_US(170), MS(1)), 0);
	EXPECT_CONTAINS(browser_text(browser, "#request-path"), "wakeline view");
	browser_click_text(browser, "#request-groups td", "10.0.0.2:81");
	EXPECT_CONTAINS(first_numbers(browser, "slowest-requests"), "[152, ");
	EXPECT_EQ(US(MS(2)), contrasted(browser, 0, 0));
	EXPECT_STREQ("10.0.0.2:81", url_value(browser, "group"));
	browser_stop(browser);
}

TEST(a_crowd_is_thinned_but_its_outliers_stay)
{
	enum {
		CROWD = 12000,
		SLOW = 5001,
		QUICK = 9001,
		EVERY_US = 400,
	};
	struct service *service = two_port_service();
	struct browser *browser;
	struct viewer viewer;
	struct stat report;
	json_t *points;
	s64 requests = 0;

	for (u32 id = 1; id <= CROWD; id++)
		serve(service, id, (u64)id * EVERY_US, id == QUICK ? 20 : 100 + id % 13,
		      id == SLOW ? 200 : 0);
	service_save(service);
	viewer = VIEWER_SPAWN();
	points = viewer_ask(viewer, "requests?points=10000");
	for (size_t i = 3; i < j_len(points, "points"); i += 5)
		requests += json_integer_value(json_array_get(j_array(points, "points"), i));
	EXPECT_EQ(CROWD, requests);
	EXPECT_LT(j_len(points, "points") / 5, CROWD / 4);
	viewer_stop(viewer);

	browser = open_report();
	ASSERT_EQ(0, stat("report.html", &report));
	EXPECT_LT(report.st_size, 4 << 20);
	browser_hover(browser, point_at(browser, (u64)QUICK * EVERY_US, 20));
	EXPECT_CONTAINS(browser_text(browser, "#request-readout"), "request 9001 · 20.0 us");
	browser_click_at(browser, point_at(browser, (u64)SLOW * EVERY_US, 300 + SLOW % 13));
	EXPECT_CONTAINS(first_numbers(browser, "request-lines"), "[200000, ");

	/* Few of the crowd's paths fit. */
	for (int i = 0;
	     i < 20 && !strstr(browser_text(browser, "#request-readout"), "not in this page"); i++)
		browser_key(browser, "ArrowRight");
	browser_key(browser, "Enter");
	EXPECT_CONTAINS(browser_text(browser, "#request-path"), "wakeline path --request ");
	browser_stop(browser);
}

TEST_HARNESS_MAIN
