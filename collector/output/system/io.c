// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/io.h"

#include "base/text.h"
#include "base/units.h"
#include "output/format/terminal.h"
#include "output/system/views.h"

static size_t shown_of(const struct io_view *view, const GPtrArray *rows)
{
	return view->all ? rows->len : MIN(rows->len, TOP_ROWS);
}

static u64 per_second(const struct io_view *view, u64 amount)
{
	return (u64)MIN((double)amount * 1e9 / (double)MAX(view->length, 1), 1e18);
}

static void table_name(struct table *table, const struct io_view *view, u16 host, const char *name)
{
	g_autofree char *text = on_host(view->catalog, host, name);

	table_cell(table, "%s", text);
}

static void print_disk_users(const struct io_view *view, const struct disk_row *disk)
{
	struct table *table = table_create("process", ">reads", ">read", ">writes", ">written",
					   ">flushes", ">median", ">p99", NULL);

	for (size_t i = 0; i < shown_of(view, disk->users); i++) {
		const struct disk_user *user = disk->users->pdata[i];

		table_process(table, view->catalog, user->thread);
		for (int op = WL_BLOCK_READ; op <= WL_BLOCK_WRITE; op++) {
			table_count(table, user->traffic.requests[op]);
			table_size(table, user->traffic.bytes[op]);
		}
		table_count(table, user->traffic.requests[WL_BLOCK_FLUSH]);
		table_percentiles(table, &user->latency);
	}
	table_print_top(table, shown_of(view, disk->users), disk->users->len);
}

static void add_wait(struct table *table, const char *label, const struct histogram *histogram)
{
	table_cell(table, "%s", label);
	table_cell(table, "median %s, p99 %s, max %s",
		   DURATION(histogram_percentile(histogram, 50)),
		   DURATION(histogram_percentile(histogram, 99)), DURATION(histogram->max));
	table_cell(table, "%s", "");
}

static void print_disk(const struct io_view *view, const struct disk_row *disk)
{
	g_autofree char *name =
		on_host(view->catalog, disk->host,
			catalog_name(view->catalog, disk->host, WL_EV_DEVICE_NAME, disk->dev));
	g_autofree char *printable = text_printable(name);
	struct table *table = table_create("", "", "", NULL);
	double length = (double)MAX(view->length, 1);

	printf("%sDisk %s%s: %s read, %s written, %s flushes, %s errors\n",
	       terminal_style(STYLE_BOLD), printable, terminal_style(STYLE_PLAIN),
	       SIZE(disk->traffic.bytes[WL_BLOCK_READ]), SIZE(disk->traffic.bytes[WL_BLOCK_WRITE]),
	       COUNT(disk->traffic.requests[WL_BLOCK_FLUSH]), COUNT(disk->errors));
	table_cell(table, "throughput");
	table_cell(table, "%s/s", SIZE(per_second(view, disk_traffic_bytes(&disk->traffic))));
	table_trend(table, &disk->throughput, view->length, 0);
	table_cell(table, "queue depth");
	table_cell(table, "mean %.2f, max %u, busy %.0f%%", disk->depth_ns / length,
		   disk->max_depth, 100 * (double)disk->busy_ns / length);
	table_trend(table, &disk->depth, view->length, 0);
	add_wait(table, "queueing", &disk->queueing);
	add_wait(table, "service", &disk->service);
	table_print(table);
	if (disk->latency.count) {
		putchar('\n');
		plot_histogram(&disk->latency);
	}
	putchar('\n');
	print_disk_users(view, disk);
}

static void print_interfaces(const struct io_view *view, const GPtrArray *rows)
{
	struct table *table =
		table_create("interface", ">packets", ">received", ">sent", "throughput", NULL);

	for (size_t i = 0; i < shown_of(view, rows); i++) {
		const struct interface *row = rows->pdata[i];

		table_name(table, view, row->host,
			   catalog_name(view->catalog, row->host, WL_EV_INTERFACE_NAME,
					row->ifindex));
		table_count(table, row->packets[INWARD] + row->packets[OUTWARD]);
		table_size(table, row->bytes[INWARD]);
		table_size(table, row->bytes[OUTWARD]);
		table_trend(table, &row->throughput, view->length, 0);
	}
	table_print_top(table, shown_of(view, rows), rows->len);
}

static void print_socket_users(const struct io_view *view, const GPtrArray *rows)
{
	struct table *table = table_create("process", ">sockets", ">received", ">sent", ">rate",
					   ">peer takes", ">p99", ">it takes", ">p99", NULL);

	for (size_t i = 0; i < shown_of(view, rows); i++) {
		const struct socket_user *row = rows->pdata[i];

		table_process(table, view->catalog, row->thread);
		table_count(table, row->connections);
		table_size(table, row->bytes[INWARD]);
		table_size(table, row->bytes[OUTWARD]);
		table_cell(table, "%s/s",
			   SIZE(per_second(view, row->bytes[INWARD] + row->bytes[OUTWARD])));
		table_percentiles(table, &row->peer_latency);
		table_percentiles(table, &row->own_latency);
	}
	table_print_top(table, shown_of(view, rows), rows->len);
}

static void print_connections(const struct io_view *view, const GPtrArray *rows)
{
	struct table *table = table_create("process", ">received", ">sent", ">resent", ">no reply",
					   ">peer takes", ">p99", "connection", NULL);
	u64 unsized = 0;

	for (size_t i = 0; i < shown_of(view, rows); i++) {
		const struct channel *row = rows->pdata[i];

		table_process(table, view->catalog, row->thread);
		table_size(table, row->bytes[INWARD]);
		table_size(table, row->bytes[OUTWARD]);
		table_count(table, row->retransmitted);
		table_count(table, row->unanswered);
		table_percentiles(table, &row->peer_latency);
		table_cell(table, "%s", row->name);
	}
	table_print_top(table, shown_of(view, rows), rows->len);
	for (guint i = 0; i < rows->len; i++)
		unsized += ((const struct channel *)rows->pdata[i])->unsized_messages;
	if (unsized)
		printf("%s message%s of unknown size left out: for sendmmsg and recvmmsg, %s\n",
		       COUNT(unsized), unsized == 1 ? "" : "s", "this trace has only counts");
}

static void print_files(const struct io_view *view, const GPtrArray *rows)
{
	struct table *table =
		table_create("last used by", ">read", ">written", ">calls", ">time", "file", NULL);

	for (size_t i = 0; i < shown_of(view, rows); i++) {
		const struct channel *row = rows->pdata[i];

		table_process(table, view->catalog, row->thread);
		table_size(table, row->bytes[INWARD]);
		table_size(table, row->bytes[OUTWARD]);
		table_count(table, row->calls);
		table_duration(table, row->wall_ns);
		table_cell(table, "%s", row->name);
	}
	table_print_top(table, shown_of(view, rows), rows->len);
}

void io_print(const struct io_view *view)
{
	const struct {
		const GPtrArray *rows;
		void (*print)(const struct io_view *view, const GPtrArray *rows);
	} sections[] = {
		{ view->transfers->interfaces, print_interfaces },
		{ view->transfers->socket_users, print_socket_users },
		{ view->transfers->connections, print_connections },
		{ view->transfers->files, print_files },
	};
	int printed = 0;

	for (guint i = 0; i < view->disks->rows->len; i++) {
		if (printed++)
			putchar('\n');
		print_disk(view, view->disks->rows->pdata[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		if (!sections[i].rows->len)
			continue;
		if (printed++)
			putchar('\n');
		sections[i].print(view, sections[i].rows);
	}
	if (!printed)
		puts("No disk request, packet, read or write was recorded.");
}
