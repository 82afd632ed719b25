// SPDX-License-Identifier: GPL-2.0-only
#include "capture/dry_run.h"

static void item_release(void *pointer)
{
	struct planned_item *item = pointer;

	g_free(item->name);
	g_free(item->detail);
}

static void action_destroy(void *pointer)
{
	struct planned_action *action = pointer;

	g_array_unref(action->items);
	g_free(action->text);
	g_free(action);
}

GPtrArray *dry_run_create(void)
{
	return g_ptr_array_new_with_free_func(action_destroy);
}

struct planned_action *dry_run_add(GPtrArray *actions, const char *text)
{
	struct planned_action *action = g_new(struct planned_action, 1);

	action->text = g_strdup(text);
	action->items = g_array_new(FALSE, FALSE, sizeof(struct planned_item));
	g_array_set_clear_func(action->items, item_release);
	g_ptr_array_add(actions, action);
	return action;
}

void planned_action_add(struct planned_action *action, const char *name, const char *detail)
{
	struct planned_item item = { g_strdup(name), g_strdup(detail) };

	g_array_append_val(action->items, item);
}
