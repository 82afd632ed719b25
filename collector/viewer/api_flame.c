// SPDX-License-Identifier: GPL-2.0-only
/* Flame graphs, as boxes for the browser to draw. */
#include "base/text.h"
#include "viewer/api.h"
#include "viewer/pass.h"

/* Boxes narrower than this part of the graph are left out, and so are those beyond the limit. */
#define FLAME_RESOLUTION 4000
#define FLAME_MAX_BOXES 8000
#define FLAME_MAX_NAME 200

static void put_box(struct json *json, const struct flame_node *node)
{
	g_autofree char *name = text_fit(node->name, FLAME_MAX_NAME);

	json_begin_object(json, NULL);
	json_put_string(json, "name", name);
	json_put_uint(json, "kind", node->kind);
	json_put_uint(json, "depth", node->depth);
	json_put_uint(json, "offset", node->offset);
	json_put_uint(json, "total", node->total);
	json_put_uint(json, "self", node->self);
	json_end_object(json);
}

/* Counts the boxes that are at least this wide, and writes them if there is a json. */
static u64 walk_boxes(const struct flame *flame, u64 narrowest, struct json *json)
{
	u64 count = 0;

	for (const struct flame_node *node = flame->root; node;
	     node = flame_next(node, node->total >= narrowest)) {
		if (node->total < narrowest)
			continue;
		count++;
		if (json)
			put_box(json, node);
	}
	return count;
}

void api_put_flame(struct json *json, const char *key, const struct profile *profile,
		   enum flame_weight weight, u64 limit)
{
	struct flame *flame = flame_create(profile, weight, false);
	u64 narrowest = flame->root->total / FLAME_RESOLUTION + 1;

	while (narrowest <= flame->root->total / 2 && walk_boxes(flame, narrowest, NULL) > limit)
		narrowest *= 2;
	json_begin_array(json, key);
	walk_boxes(flame, narrowest, json);
	json_end_array(json);
	flame_destroy(flame);
}

static int answer_flame(struct model *model, const struct params *params, struct json *json)
{
	u64 limit = FLAME_MAX_BOXES;
	struct pass pass;
	int err = params_number(params, "limit", FLAME_MAX_BOXES, &limit) ?:
			  pass_begin(&pass, model, params, NEED_PROFILE);

	if (err)
		return err;
	err = pass_read(&pass);
	if (!err) {
		api_put_flame(json, "wall", pass.query->profile, FLAME_WALL, limit);
		api_put_flame(json, "cpu", pass.query->profile, FLAME_CPU, limit);
		api_put_flame(json, "off_cpu", pass.query->profile, FLAME_OFF_CPU, limit);
	}
	pass_end(&pass);
	return err;
}
REGISTER_ENDPOINT(flame, answer_flame, true);
