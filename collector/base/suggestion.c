// SPDX-License-Identifier: GPL-2.0-only
#include "base/suggestion.h"

#include "base/text.h"

#define SHORTEST_ABBREVIATION 3
#define MOST_EDITS 2

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
	const char *typed = suggestion->typed;
	size_t length = strlen(typed), distance = text_distance(typed, candidate);
	size_t shared = MIN(length, strlen(candidate));
	bool same_start = g_ascii_tolower(*typed) == *candidate;
	bool abbreviates = shared >= SHORTEST_ABBREVIATION &&
			   !g_ascii_strncasecmp(typed, candidate, shared);
	size_t cost;

	/* Two edits turn a short word into almost any other. */
	if (!abbreviates && distance > MIN(length / 2, same_start || length > 5 ? MOST_EDITS : 1))
		return;
	/* At the same distance an abbreviation wins: "snap" means snapshot, not stop. */
	cost = 2 * MIN(distance, MOST_EDITS) + !abbreviates;
	if (!suggestion->meant || cost < suggestion->cost) {
		suggestion->meant = candidate;
		suggestion->cost = cost;
	}
}
