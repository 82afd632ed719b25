// SPDX-License-Identifier: GPL-2.0-only
/* What paths, statements and trace contexts become as labels. */
#include "capture/labels/label.h"
#include "test.h"

#define PARENT "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"

static char *path(const char *target)
{
	struct label label = {};

	label_add_path(&label, target, strlen(target));
	return strdup(label.text);
}

static struct label *sql_of(const char *text, size_t size, bool is_whole)
{
	struct label *label = calloc(1, sizeof(*label));

	/* A copy of the exact size, so that the sanitizer sees a read beyond it. */
	label_add_sql(label, g_memdup2(text, size), size, is_whole);
	return label;
}

static char *sql(const char *text)
{
	return sql_of(text, strlen(text), true)->text;
}

TEST(names_in_a_path_stay)
{
	static const char *const kept[] = {
		"/",
		"*",
		"/v1/users/",
		"/pbkdf2",
		"/api/v10/oauth2/token",
		"/apis/apps/v1beta1/k8s",
		"/v2.1/sha256/base64",
		"/static/app.min.js",
		"/.well-known/openid-configuration",
		"/helloworld.Greeter/SayHello",
		"/shop.v1.UserService/GetUserByIdAndName",
		"/grpc.health.v1.Health/Check",
		"/v1/books:batchGet",
		"/GetHTTPStatus/healthchecks/internationalization",
		"/feed/add/cafe/s3",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		EXPECT_STREQ(kept[i], path(kept[i]));
}

TEST(ids_in_a_path_become_one_placeholder)
{
	static const char *const ids[] = {
		"7",
		"-12",
		"3.14",
		"550e8400-e29b-41d4-a716-446655440000",
		"da39a3ee5e6b4b0d3255bfef95601890afd80709",
		"deadbeef",
		"abcde1",
		"01ARZ3NDEKTSV4RRFFQ69G5FAV",
		"cus_NffrFeUfNV2Hib",
		"xKjHqPzLmNbV",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln",
		"c2VjcmV0LXRva2Vu==",
		"bob@example.com",
		"bob%40example.com",
		"user42",
		"order-1001",
		"2024-01-31",
		"10.0.0.1",
		"1234.json",
		"caf\xc3\xa9",
		"a\x1b[2Jb",
	};

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		EXPECT_STREQ("/users/:id/posts", path(strf("/users/%s/posts", ids[i])))
		TH_LOG("for %s", ids[i]);
	}
}

TEST(random_tokens_are_taken_for_ids)
{
	static const char *const alphabets[] = { "0123456789abcdef",
						 G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_" };
	GRand *random = g_rand_new_with_seed(1);
	int kept = 0;

	for (int i = 0; i < 20000; i++) {
		const char *alphabet = alphabets[i % 2];
		char token[24] = "/";

		for (size_t at = 1; at < sizeof(token) - 1; at++)
			token[at] = alphabet[g_rand_int_range(random, 0, (int)strlen(alphabet))];
		kept += strcmp(path(token), "/:id") != 0;
	}
	/* Of the 10,000 in mixed case, a few read like words. */
	EXPECT_LE(kept, 100);
}

TEST(a_path_loses_its_query_fragment_parameters_and_authority)
{
	EXPECT_STREQ("/find", path("/find?q=secret/more"));
	EXPECT_STREQ("/find", path("/find#secret"));
	EXPECT_STREQ("/cart/add", path("/cart;jsessionid=secret/add"));
	EXPECT_STREQ("/a", path("http://bob:secret@shop:80/a?secret"));
	EXPECT_STREQ("/", path("https://bob:secret@shop?secret/a"));
	EXPECT_STREQ("", path("bob:secret@shop"));
}

TEST(a_statement_loses_every_kind_of_value)
{
	static const char *const cases[][2] = {
		{ "SELECT a1 FROM t2 WHERE b = 'it''s';", "SELECT a1 FROM t2 WHERE b = ?" },
		{ "select E'a\\'b', e'\\\\', x'1f', B'01', N'x' from t",
		  "select ?, ?, ?, ?, ? from t" },
		{ "select $$a'b$$ || $x$ $$ $x$ from t", "select ? || ? from t" },
		{ "select 'a'\n'b', 'c:\\d' from t", "select ?, ? from t" },
		{ "select 1.5e-3 * .5 + 0xff - 1_000", "select ? * ? + ? - ?" },
		{ "update t set a=-1, b=a-1, c=true, d=null where e is not null",
		  "update t set a=?, b=a-?, c=?, d=? where e is not null" },
		{ "select * from t where a in (1, -2,'x', $1)", "select * from t where a in (?)" },
		{ "select array[1,2,3]", "select array[?]" },
		{ "insert into t values (1,'a'), (2,'b'),(3,'c')", "insert into t values (?)" },
		{ "/* a /* 'b */ c */ select -- it's\n\t\"It's\"  from t",
		  "select \"It's\" from t" },
		{ "select date '2024-01-01', $1::int", "select date ?, ?::int" },
		{ "SET app.user = alice; set x to \"bob\"; select a",
		  "SET app.user = ?; set x to ?; select a" },
		{ "alter role r set app.key = secret; alter system set x to secret; update t set a=b",
		  "alter role r set app.key = ?; alter system set x to ?; update t set a=b" },
		{ "select 0xfe-- secret", "select ?" },
		{ "select caf\xc3\xa9, \"\x1b\xff\xe2\x80\x8f\"", "select caf\xc3\xa9, \"_____\"" },
		/* Where these strings end depends on settings. */
		{ "select 'a\\' secret ', 'b'", "select ?..." },
		{ "select E'\x95\\', ' secret '", "select ?..." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i][1], sql(cases[i][0]));
}

TEST(a_statement_that_is_cut_anywhere_shows_no_value)
{
	const char *text = "select 'ZZ''ZZ', E'ZZ\\'ZZ', $t$ZZ$$ZZ$t$, 77.7e7 /* ZZ /* ZZ */ ZZ */ "
			   "-- ZZ\n from t where a in (77, U&'ZZ')";

	for (size_t size = 1; size <= strlen(text); size++) {
		const char *label = sql_of(text, size, false)->text;

		EXPECT_EQ(NULL, strpbrk(label, "Z7")) TH_LOG("%s", label);
		EXPECT_TRUE(g_str_has_suffix(label, "..."));
	}
}

TEST(a_long_label_is_cut_between_characters)
{
	GString *text = g_string_new("select x");
	const char *label;

	for (int i = 0; i < MAX_LABEL; i++)
		g_string_append(text, "\xc3\xa9");
	for (int skip = 0; skip < 2; skip++) {
		label = sql(text->str + skip);
		EXPECT_LE(strlen(label), MAX_LABEL);
		EXPECT_TRUE(g_utf8_validate(label, -1, NULL));
		EXPECT_TRUE(g_str_has_suffix(label, "\xc3\xa9..."));
	}
}

TEST(only_a_valid_traceparent_is_kept)
{
	static const char *const invalid[] = {
		(PARENT "-secret"),
		"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-0",
		"ff-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
		"00-0AF7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
		"00-00000000000000000000000000000000-b7ad6b7169203331-01",
		"00-0af7651916cd43dd8448eb211c80319c-0000000000000000-01",
		"00-secret1916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
	};
	const char *commented = "select 1 /*route='x',traceparent='" PARENT "'*/";
	struct label label = {};

	for (size_t i = 0; i < ARRAY_SIZE(invalid); i++)
		label_set_traceparent(&label, invalid[i], strlen(invalid[i]));
	EXPECT_STREQ("", label.traceparent);
	label_set_traceparent(&label, PARENT, strlen(PARENT));
	EXPECT_STREQ(PARENT, label.traceparent);
	EXPECT_STREQ(PARENT, sql_of(commented, strlen(commented), true)->traceparent);
}

TEST_HARNESS_MAIN
