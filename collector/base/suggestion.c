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

	if (shared >= SHORTEST_ABBREVIATION && !g_ascii_strncasecmp(typed, candidate, shared))
		distance = MIN(distance, MOST_EDITS);
	/* Two edits turn a short word into almost any other. */
	else if (distance > MIN(length / 2, same_start || length > 5 ? MOST_EDITS : 1))
		return;
	if (!suggestion->meant || distance < suggestion->distance) {
		suggestion->meant = candidate;
		suggestion->distance = distance;
	}
}
