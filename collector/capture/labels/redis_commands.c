// SPDX-License-Identifier: GPL-2.0-only
#include "capture/labels/redis_commands.h"

/* In strcmp()'s order. */
/* clang-format off */
static const char *const commands[] = {
	"ACL", "APPEND", "ASKING", "AUTH", "BGREWRITEAOF", "BGSAVE", "BITCOUNT", "BITFIELD",
	"BITFIELD_RO", "BITOP", "BITPOS", "BLMOVE", "BLMPOP", "BLPOP", "BRPOP", "BRPOPLPUSH",
	"BZMPOP", "BZPOPMAX", "BZPOPMIN", "CLIENT", "CLUSTER", "COMMAND", "CONFIG", "COPY",
	"DBSIZE", "DEBUG", "DECR", "DECRBY", "DEL", "DISCARD", "DUMP", "ECHO", "EVAL", "EVALSHA",
	"EVALSHA_RO", "EVAL_RO", "EXEC", "EXISTS", "EXPIRE", "EXPIREAT", "EXPIRETIME", "FAILOVER",
	"FCALL", "FCALL_RO", "FLUSHALL", "FLUSHDB", "FUNCTION", "GEOADD", "GEODIST", "GEOHASH",
	"GEOPOS", "GEORADIUS", "GEORADIUSBYMEMBER", "GEORADIUSBYMEMBER_RO", "GEORADIUS_RO",
	"GEOSEARCH", "GEOSEARCHSTORE", "GET", "GETBIT", "GETDEL", "GETEX", "GETRANGE", "GETSET",
	"HDEL", "HELLO", "HEXISTS", "HEXPIRE", "HEXPIREAT", "HEXPIRETIME", "HGET", "HGETALL",
	"HGETDEL", "HGETEX", "HINCRBY", "HINCRBYFLOAT", "HKEYS", "HLEN", "HMGET", "HMSET",
	"HPERSIST", "HPEXPIRE", "HPEXPIREAT", "HPEXPIRETIME", "HPTTL", "HRANDFIELD", "HSCAN",
	"HSET", "HSETEX", "HSETNX", "HSTRLEN", "HTTL", "HVALS", "INCR", "INCRBY", "INCRBYFLOAT",
	"INFO", "KEYS", "LASTSAVE", "LATENCY", "LCS", "LINDEX", "LINSERT", "LLEN", "LMOVE",
	"LMPOP", "LOLWUT", "LPOP", "LPOS", "LPUSH", "LPUSHX", "LRANGE", "LREM", "LSET", "LTRIM",
	"MEMORY", "MGET", "MIGRATE", "MODULE", "MONITOR", "MOVE", "MSET", "MSETNX", "MULTI",
	"OBJECT", "PERSIST", "PEXPIRE", "PEXPIREAT", "PEXPIRETIME", "PFADD", "PFCOUNT", "PFDEBUG",
	"PFMERGE", "PFSELFTEST", "PING", "PSETEX", "PSUBSCRIBE", "PSYNC", "PTTL", "PUBLISH",
	"PUBSUB", "PUNSUBSCRIBE", "QUIT", "RANDOMKEY", "READONLY", "READWRITE", "RENAME",
	"RENAMENX", "REPLCONF", "REPLICAOF", "RESET", "RESTORE", "RESTORE-ASKING", "ROLE", "RPOP",
	"RPOPLPUSH", "RPUSH", "RPUSHX", "SADD", "SAVE", "SCAN", "SCARD", "SCRIPT", "SDIFF",
	"SDIFFSTORE", "SELECT", "SENTINEL", "SET", "SETBIT", "SETEX", "SETNX", "SETRANGE",
	"SHUTDOWN", "SINTER", "SINTERCARD", "SINTERSTORE", "SISMEMBER", "SLAVEOF", "SLOWLOG",
	"SMEMBERS", "SMISMEMBER", "SMOVE", "SORT", "SORT_RO", "SPOP", "SPUBLISH", "SRANDMEMBER",
	"SREM", "SSCAN", "SSUBSCRIBE", "STRLEN", "SUBSCRIBE", "SUBSTR", "SUNION", "SUNIONSTORE",
	"SUNSUBSCRIBE", "SWAPDB", "SYNC", "TIME", "TOUCH", "TTL", "TYPE", "UNLINK", "UNSUBSCRIBE",
	"UNWATCH", "VADD", "VCARD", "VDIM", "VEMB", "VGETATTR", "VINFO", "VLINKS", "VRANDMEMBER",
	"VREM", "VSETATTR", "VSIM", "WAIT", "WAITAOF", "WATCH", "XACK", "XACKDEL", "XADD",
	"XAUTOCLAIM", "XCLAIM", "XDEL", "XDELEX", "XGROUP", "XINFO", "XLEN", "XPENDING", "XRANGE",
	"XREAD", "XREADGROUP", "XREVRANGE", "XSETID", "XTRIM", "ZADD", "ZCARD", "ZCOUNT", "ZDIFF",
	"ZDIFFSTORE", "ZINCRBY", "ZINTER", "ZINTERCARD", "ZINTERSTORE", "ZLEXCOUNT", "ZMPOP",
	"ZMSCORE", "ZPOPMAX", "ZPOPMIN", "ZRANDMEMBER", "ZRANGE", "ZRANGEBYLEX", "ZRANGEBYSCORE",
	"ZRANGESTORE", "ZRANK", "ZREM", "ZREMRANGEBYLEX", "ZREMRANGEBYRANK", "ZREMRANGEBYSCORE",
	"ZREVRANGE", "ZREVRANGEBYLEX", "ZREVRANGEBYSCORE", "ZREVRANK", "ZSCAN", "ZSCORE", "ZUNION",
	"ZUNIONSTORE",
};
/* clang-format on */

/* The commands of the modules that come with it are PREFIX.WORD. */
static const char *const module_prefixes[] = { "BF.",	"CF.",	    "CMS.",  "FT.",
					       "JSON.", "TDIGEST.", "TOPK.", "TS." };
/* With any word allowed, a key such as ts.alice would pass for a command. */
/* clang-format off */
static const char *const module_words[] = {
	"ADD", "ADDNX", "AGGREGATE", "ALIASADD", "ALIASDEL", "ALIASUPDATE", "ALTER", "ARRAPPEND",
	"ARRINDEX", "ARRINSERT", "ARRLEN", "ARRPOP", "ARRTRIM", "BYRANK", "BYREVRANK", "CARD", "CDF",
	"CLEAR", "CONFIG", "COUNT", "CREATE", "CREATERULE", "CURSOR", "DEBUG", "DECRBY", "DEL",
	"DELETERULE", "DICTADD", "DICTDEL", "DICTDUMP", "DROPINDEX", "EXISTS", "EXPLAIN", "EXPLAINCLI",
	"FORGET", "GET", "HYBRID", "INCRBY", "INFO", "INITBYDIM", "INITBYPROB", "INSERT", "INSERTNX",
	"LIST", "LOADCHUNK", "MADD", "MAX", "MERGE", "MEXISTS", "MGET", "MIN", "MRANGE", "MREVRANGE",
	"MSET", "NUMINCRBY", "NUMMULTBY", "OBJKEYS", "OBJLEN", "PROFILE", "QUANTILE", "QUERY",
	"QUERYINDEX", "RANGE", "RANK", "RESERVE", "RESET", "RESP", "REVRANGE", "REVRANK", "SCANDUMP",
	"SEARCH", "SET", "SPELLCHECK", "STRAPPEND", "STRLEN", "SUGADD", "SUGDEL", "SUGGET", "SUGLEN",
	"SYNDUMP", "SYNUPDATE", "TAGVALS", "TOGGLE", "TRIMMED_MEAN", "TYPE", "_LIST", NULL,
};
/* clang-format on */

static int compare(const void *name, const void *command)
{
	return strcmp(name, *(const char *const *)command);
}

bool redis_command_name(const u8 *word, size_t size, char name[MAX_REDIS_COMMAND + 1])
{
	if (size > MAX_REDIS_COMMAND)
		return false;
	for (size_t i = 0; i < size; i++) {
		name[i] = g_ascii_toupper((char)word[i]);
		if (!g_ascii_isupper(name[i]) && name[i] != '.' && name[i] != '_' && name[i] != '-')
			return false;
	}
	name[size] = '\0';
	if (bsearch(name, commands, ARRAY_SIZE(commands), sizeof(*commands), compare))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(module_prefixes); i++)
		if (g_str_has_prefix(name, module_prefixes[i]))
			return g_strv_contains(module_words, name + strlen(module_prefixes[i]));
	return false;
}
