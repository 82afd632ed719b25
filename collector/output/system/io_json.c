// SPDX-License-Identifier: GPL-2.0-only
#include "output/system/io.h"
#include "output/system/views.h"

static void put_traffic(struct json *json, const struct disk_traffic *traffic)
{
	json_put_uint(json, "reads", traffic->requests[WL_BLOCK_READ]);
	json_put_uint(json, "read_bytes", traffic->bytes[WL_BLOCK_READ]);
	json_put_uint(json, "writes", traffic->requests[WL_BLOCK_WRITE]);
	json_put_uint(json, "written_bytes", traffic->bytes[WL_BLOCK_WRITE]);
	json_put_uint(json, "flushes", traffic->requests[WL_BLOCK_FLUSH]);
	json_put_uint(json, "discards", traffic->requests[WL_BLOCK_DISCARD]);
	json_put_uint(json, "discarded_bytes", traffic->bytes[WL_BLOCK_DISCARD]);
	json_put_uint(json, "other_requests", traffic->requests[WL_BLOCK_OTHER]);
}

static void put_rows(struct json *json, const struct io_view *view, const char *key,
		     const GPtrArray *rows,
		     void (*put)(struct json *json, const struct io_view *view, const void *row))
{
	json_begin_array(json, key);
	for (guint i = 0; i < rows->len; i++) {
		json_begin_object(json, NULL);
		put(json, view, rows->pdata[i]);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_disk_user(struct json *json, const struct io_view *view, const void *row)
{
	const struct disk_user *user = row;

	json_put_process(json, user->thread);
	put_traffic(json, &user->traffic);
	json_put_histogram(json, "latency", &user->latency);
}

static void put_disk(struct json *json, const struct io_view *view, const void *row)
{
	const struct disk_row *disk = row;

	json_put_string(json, "name",
			catalog_name(view->catalog, disk->host, WL_EV_DEVICE_NAME, disk->dev));
	json_put_uint(json, "host", disk->host);
	put_traffic(json, &disk->traffic);
	json_put_uint(json, "errors", disk->errors);
	json_put_uint(json, "busy_ns", disk->busy_ns);
	json_put_double(json, "mean_depth", disk->depth_ns / (double)MAX(view->length, 1));
	json_put_uint(json, "max_depth", disk->max_depth);
	json_put_histogram(json, "latency", &disk->latency);
	json_put_histogram(json, "queueing", &disk->queueing);
	json_put_histogram(json, "service", &disk->service);
	json_put_trend(json, "bytes_per_second", &disk->throughput, view->length, 1e9);
	json_put_trend(json, "depth", &disk->depth, view->length, 1);
	put_rows(json, view, "processes", disk->users, put_disk_user);
}

static void put_bytes(struct json *json, const u64 *bytes)
{
	json_put_uint(json, "received_bytes", bytes[INWARD]);
	json_put_uint(json, "sent_bytes", bytes[OUTWARD]);
}

static void put_packets(struct json *json, const u64 *packets)
{
	json_put_uint(json, "received_packets", packets[INWARD]);
	json_put_uint(json, "sent_packets", packets[OUTWARD]);
}

static void put_interface(struct json *json, const struct io_view *view, const void *row)
{
	const struct interface *interface = row;

	json_put_string(json, "name",
			catalog_name(view->catalog, interface->host, WL_EV_INTERFACE_NAME,
				     interface->ifindex));
	json_put_uint(json, "host", interface->host);
	put_bytes(json, interface->bytes);
	put_packets(json, interface->packets);
	json_put_trend(json, "bytes_per_second", &interface->throughput, view->length, 1e9);
}

static void put_socket_user(struct json *json, const struct io_view *view, const void *row)
{
	const struct socket_user *user = row;

	json_put_uint(json, "host", user->thread->host);
	json_put_process(json, user->thread);
	json_put_uint(json, "connections", user->connections);
	put_bytes(json, user->bytes);
	json_put_histogram(json, "peer_latency", &user->peer_latency);
	json_put_histogram(json, "own_latency", &user->own_latency);
}

static void put_channel(struct json *json, const struct io_view *view, const void *row)
{
	const struct channel *channel = row;

	json_put_string(json, "name", channel->name);
	json_put_uint(json, "host", channel->host);
	json_put_process(json, channel->thread);
	json_put_uint(json, "calls", channel->calls);
	json_put_uint(json, "wall_ns", channel->wall_ns);
	if (channel->kind < WL_OBJECT_TCP) {
		json_put_uint(json, "read_bytes", channel->bytes[INWARD]);
		json_put_uint(json, "written_bytes", channel->bytes[OUTWARD]);
		return;
	}
	put_bytes(json, channel->bytes);
	json_put_uint(json, "unsized_messages", channel->unsized_messages);
	put_packets(json, channel->packets);
	json_put_uint(json, "retransmitted", channel->retransmitted);
	json_put_uint(json, "unanswered", channel->unanswered);
	json_put_histogram(json, "peer_latency", &channel->peer_latency);
	json_put_histogram(json, "own_latency", &channel->own_latency);
}

void io_print_json(const struct io_view *view)
{
	struct json *json = json_begin_answer();

	json_put_uint(json, "duration_ns", view->length);
	put_rows(json, view, "devices", view->disks->rows, put_disk);
	put_rows(json, view, "interfaces", view->transfers->interfaces, put_interface);
	put_rows(json, view, "socket_processes", view->transfers->socket_users, put_socket_user);
	put_rows(json, view, "connections", view->transfers->connections, put_channel);
	put_rows(json, view, "files", view->transfers->files, put_channel);
	json_end_answer(json);
}
