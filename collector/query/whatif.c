// SPDX-License-Identifier: GPL-2.0-only
#include "query/whatif.h"

/* A state takes about 150 bytes in all. */
#define MAX_STATES 5000000
#define MAX_STATES_IN_A_REPORT 500000
#define CANDIDATES 8
#define CANDIDATES_IN_A_REPORT 4

static int resolve(struct predictor *predictor, struct target *target)
{
	const char *kind = target->kind == NR_TARGET_KINDS ? "function, thread, wait or command" :
							     target_kind_names[target->kind];

	if (predictor_resolve(predictor, target))
		return 0;
	return fail(-ENOENT, "the trace has no %s '%s'; %s", kind, target->name,
		    "'wakeline profile' and 'wakeline threads' list those that it has");
}

int whatif_create(struct query *query, struct speedup *speedups, u32 nr_speedups, u32 cpus,
		  struct whatif **out)
{
	const struct request_choice *window = &query->request_choice;
	struct whatif *whatif = g_new0(struct whatif, 1);
	struct predictor *predictor = NULL;
	int err = subject_of_span(query, NULL, window->from, window->to, &whatif->subject);

	if (err > 0)
		err = predictor_create(query->paths, query->exchanges, &whatif->subject.span,
				       MAX_STATES, &predictor);
	else if (!err)
		err = fail(-ESRCH, "the trace has none of the chosen threads");
	for (u32 i = 0; i < nr_speedups && !err; i++)
		err = resolve(predictor, &speedups[i].target);
	if (!err) {
		whatif->scenario = (struct scenario){ speedups, nr_speedups, cpus };
		whatif->prediction = predict(predictor, &whatif->scenario);
		whatif->candidates =
			predictor_candidates(predictor, nr_speedups || cpus ? 0 : CANDIDATES);
		err = query_error(query);
	}
	predictor_destroy(predictor);
	if (err)
		whatif_destroy(whatif);
	else
		*out = whatif;
	return err;
}

struct whatif *whatif_create_brief(struct query *query, const struct subject *subject)
{
	struct predictor *predictor;
	struct whatif *whatif;

	if (!query->exchanges || subject->kind != SUBJECT_COMMAND ||
	    predictor_create(query->paths, query->exchanges, &subject->span, MAX_STATES_IN_A_REPORT,
			     &predictor))
		return NULL;
	whatif = g_new0(struct whatif, 1);
	whatif->subject = *subject;
	whatif->candidates = predictor_candidates(predictor, CANDIDATES_IN_A_REPORT);
	predictor_destroy(predictor);
	return whatif;
}

void whatif_destroy(struct whatif *whatif)
{
	if (!whatif)
		return;
	prediction_destroy(whatif->prediction);
	g_clear_pointer(&whatif->candidates, g_array_unref);
	g_free(whatif);
}
