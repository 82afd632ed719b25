// SPDX-License-Identifier: GPL-2.0-only
#include "query/requests.h"

#include "query/surroundings.h"

static bool is_thread(const void *context, const struct thread *thread)
{
	return thread == context;
}

int query_select_requests(struct query *query, const struct request_selection *selection,
			  struct request_list **list)
{
	struct request_choice choice = {
		.filter = query->scope.filter,
		.from = MAX(selection->from, query->request_choice.from),
		.to = MIN(selection->to, query->request_choice.to),
		.label = selection->label,
		.outermost = selection->outermost,
	};
	int err = surroundings_widen_fully(query);
	const struct query *source = query->surroundings ? query->surroundings->query : query;

	if (err)
		return err;
	if (selection->thread)
		choice.filter = (struct thread_filter){
			is_thread, surroundings_outer(query->surroundings, selection->thread)
		};
	*list = request_list_create(source->graph, source->paths, &choice);
	return 0;
}

int subject_of_request_id(struct query *query, u32 id, struct subject *subject)
{
	struct request request;
	int err = 0;

	if (!query->every_request)
		err = query_select_requests(query, &(struct request_selection){ .to = UINT64_MAX },
					    &query->every_request);
	if (err)
		return err;
	if (!request_list_find(query->every_request, id, &request))
		return fail(-ENOENT, "no request %u in the chosen threads and time", id);
	*subject = request_subject(query->every_request, &request);
	subject->nth = id;
	subject->span.thread = surroundings_inner(query->surroundings, subject->span.thread);
	if (!subject->span.thread)
		return fail(-ERANGE,
			    "the thread that answered request %u is not in the chosen time", id);
	return 1;
}
