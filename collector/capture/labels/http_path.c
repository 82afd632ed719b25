// SPDX-License-Identifier: GPL-2.0-only
/*
 * A path as a label: requests that differ only by an id get the same one.
 *
 *	http://bob:pw@shop/v1/users/42/keys/pbkdf2?salt=x	/v1/users/:id/keys/pbkdf2
 *
 * A segment stays only if it looks as if a programmer had named it: words, each with at most one
 * digit, joined by punctuation. When in doubt it is an id, since a token must not be kept.
 */
#include "capture/labels/label.h"

#define LONGEST_SEGMENT 64
#define SHORTEST_TOKEN 14
#define LONGEST_WORD 40
#define LONGEST_RUN_OF_LETTERS 22 /* in one case */
#define LONGEST_RUN_OF_CONSONANTS 6

static size_t count_digits(const char *at, const char *end)
{
	const char *start = at;

	while (at < end && g_ascii_isdigit(*at))
		at++;
	return at - start;
}

/* v2, v10, v1beta1 */
static bool is_version(const char *word, size_t size)
{
	const char *end = word + size;
	size_t digits = count_digits(word + 1, end);
	const char *at = word + 1 + digits;

	if (g_ascii_tolower(*word) != 'v' || !digits || digits > 2)
		return false;
	if (end - at >= 5 && !memcmp(at, "alpha", 5))
		at += 5;
	else if (end - at >= 4 && !memcmp(at, "beta", 4))
		at += 4;
	return end - at <= 1 && at + count_digits(at, end) == end;
}

static bool is_term(const char *word, size_t size)
{
	static const char *const terms[] = { "a11y",   "aes128", "aes256",  "base32", "base58",
					     "base64", "crc32",	 "ed25519", "h264",   "h265",
					     "i18n",   "l10n",	 "m3u8",    "pkcs12", "sha224",
					     "sha256", "sha384", "sha512",  "utf16",  "x509" };

	for (size_t i = 0; i < ARRAY_SIZE(terms); i++)
		if (strlen(terms[i]) == size && !g_ascii_strncasecmp(terms[i], word, size))
			return true;
	return is_version(word, size);
}

/* Random letters change case far more often than the words of getUserById do. */
static u32 count_short_humps(const char *word, size_t size)
{
	u32 count = 0;

	for (size_t i = 1; i < size; i++)
		count += g_ascii_islower(word[i - 1]) && g_ascii_isupper(word[i]) &&
			 (i < 2 || !g_ascii_islower(word[i - 2]));
	return count;
}

/* Of letters and digits. */
static bool is_word(const char *word, size_t size)
{
	size_t digits = 0, hex = 0, letters = 0, consonants = 0;

	if (size > LONGEST_WORD)
		return false;
	for (size_t i = 0; i < size; i++) {
		if (i && g_ascii_islower(word[i - 1]) && g_ascii_isupper(word[i]))
			letters = consonants = 0;
		digits += g_ascii_isdigit(word[i]);
		hex += g_ascii_isxdigit(word[i]);
		consonants = is_among(g_ascii_tolower(word[i]), "aeiouy") ? 0 : consonants + 1;
		if (++letters > LONGEST_RUN_OF_LETTERS ||
		    (consonants > LONGEST_RUN_OF_CONSONANTS && size > 8))
			return false;
	}
	if (digits > 1 || digits == size)
		return is_term(word, size);
	if (hex == size && size >= (digits ? 5 : 8))
		return false;
	return count_short_humps(word, size) + (digits && size >= 6) < (size < 16 ? 2 : 3);
}

/* Words in mixed case are still mostly lower case letters in a row, with vowels among them. */
static bool has_random_case(const char *segment, size_t size)
{
	size_t upper = 0, lower = 0, in_a_row = 0, vowels = 0;

	for (size_t i = 0; i < size; i++) {
		upper += g_ascii_isupper(segment[i]);
		vowels += is_among(g_ascii_tolower(segment[i]), "aeiouy");
		if (!g_ascii_islower(segment[i]))
			continue;
		lower++;
		in_a_row += (i && g_ascii_islower(segment[i - 1])) ||
			    (i + 1 < size && g_ascii_islower(segment[i + 1]));
	}
	return size >= SHORTEST_TOKEN && upper && lower &&
	       (2 * in_a_row < size || 9 * vowels < 2 * (upper + lower));
}

static bool is_name(const char *segment, size_t size)
{
	const char *end = segment + size;

	if (size > LONGEST_SEGMENT || has_random_case(segment, size))
		return false;
	for (const char *at = segment; at < end; at++) {
		const char *word = at;

		while (at < end && g_ascii_isalnum(*at))
			at++;
		if (at < end && !is_among(*at, "-_.:$"))
			return false;
		if (at == word || is_word(word, at - word))
			continue;
		/* The minor number of v1.2 */
		if (at - word != 1 || word - segment < 3 || word[-1] != '.' ||
		    !is_version(segment, word - segment - 1))
			return false;
	}
	return true;
}

static const char *find_any(const char *at, const char *end, const char *set)
{
	while (at < end && !is_among(*at, set))
		at++;
	return at;
}

void label_add_path(struct label *label, const char *target, size_t size)
{
	const char *end = find_any(target, target + size, "?#"), *at = target;

	if (size == 1 && *target == '*') {
		label_add(label, "*");
		return;
	}
	if (at < end && *at != '/') {
		at = memmem(at, end - at, "://", 3);
		if (!at)
			return;
		at = find_any(at + 3, end, "/");
	}
	if (at == end)
		label_add(label, "/");
	while (at < end && !label->is_cut) {
		const char *segment = at + 1, *name_end;

		at = find_any(segment, end, "/");
		/* Parameters, as in /cart;jsessionid=... */
		name_end = find_any(segment, at, ";");
		label_add(label, "/");
		if (is_name(segment, name_end - segment))
			label_add_bytes(label, segment, name_end - segment);
		else
			label_add(label, ":id");
	}
}
