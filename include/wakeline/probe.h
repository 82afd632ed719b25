/* SPDX-License-Identifier: MIT */
/*
 * Application probes for C and C++. There is nothing to link or to declare:
 *
 *	WAKELINE_INSTANT(shop, cache_miss, DEBUG, (key, key), (bytes, size));
 *	WAKELINE_COUNTER(shop, queue_depth, INFO, queue->length);
 *	WAKELINE_SPAN_BEGIN(shop, request, INFO, request, (path, request->path));
 *	WAKELINE_SPAN_END(shop, request, INFO, request, (status, 200));
 *
 * The first three arguments are plain words: a provider, a name, and one of the
 * levels ERROR, WARNING, INFO and DEBUG. Up to six (name, value) pairs may
 * follow. A value is an integer or a pointer; a pointer to char is a string.
 * A span's id is any integer or pointer that no other open span of that name
 * has in the process. Its end may be in another thread.
 *
 * Each is a USDT probe: one nop, and a note that says where its values are.
 * Those are always computed, so guard costly ones with WAKELINE_ENABLED().
 *
 * Define WAKELINE_PROBE_LEVEL as WAKELINE_LEVEL_INFO, say, to leave out the
 * probes below that level, values and all; 0 leaves out every probe.
 */
#ifndef WAKELINE_PROBE_H
#define WAKELINE_PROBE_H

/* So that -pedantic accepts a probe with no pairs. */
#pragma GCC system_header

#define WAKELINE_LEVEL_ERROR 1
#define WAKELINE_LEVEL_WARNING 2
#define WAKELINE_LEVEL_INFO 3
#define WAKELINE_LEVEL_DEBUG 4

#ifndef WAKELINE_PROBE_LEVEL
#define WAKELINE_PROBE_LEVEL WAKELINE_LEVEL_DEBUG
#endif

/* clang-format off */

#define WAKELINE_INSTANT(provider, name, level, ...)						\
	WAKELINE_PROBE_(#provider, #name, "", "instant", WAKELINE_LEVEL_##level, ##__VA_ARGS__)

#define WAKELINE_COUNTER(provider, name, level, count)						\
	WAKELINE_PROBE_(#provider, #name, "", "counter", WAKELINE_LEVEL_##level, (value, count))

/* Other tracers see a span as the two probes NAME__begin and NAME__end. */
#define WAKELINE_SPAN_BEGIN(provider, name, level, id, ...)					\
	WAKELINE_PROBE_(#provider, #name, "__begin", "begin", WAKELINE_LEVEL_##level,		\
			(span, id), ##__VA_ARGS__)

#define WAKELINE_SPAN_END(provider, name, level, id, ...)					\
	WAKELINE_PROBE_(#provider, #name, "__end", "end", WAKELINE_LEVEL_##level,		\
			(span, id), ##__VA_ARGS__)

/* The rest is private, but for WAKELINE_ENABLED(provider, name): whether a tracer is attached. */

#if defined(__ELF__) && defined(__GNUC__) && WAKELINE_PROBE_LEVEL

#define WAKELINE_ENABLED(provider, name)							\
	__extension__({										\
		extern volatile unsigned short wakeline_##provider##_##name##_			\
			__asm__(WAKELINE_SEMAPHORE_(#provider, #name))				\
			__attribute__((visibility("hidden")));					\
		__asm__ __volatile__(WAKELINE_DEFINE_SEMAPHORE_(#provider, #name));		\
		__builtin_expect(wakeline_##provider##_##name##_ != 0, 0);			\
	})

#define WAKELINE_PROBE_(provider, name, suffix, kind, level, ...)				\
	do {											\
		if ((level) <= WAKELINE_PROBE_LEVEL) {						\
			WAKELINE_EACH_(WAKELINE_DECLARE_, ##__VA_ARGS__)			\
			WAKELINE_FENCE_(0 WAKELINE_EACH_(WAKELINE_OR_STRING_, ##__VA_ARGS__));	\
			__asm__ __volatile__(							\
				"770: nop\n"							\
				WAKELINE_DEFINE_SEMAPHORE_(provider, name)			\
				WAKELINE_NOTE_(".note.stapsdt", "stapsdt", "3",			\
					WAKELINE_ADDRESS_("_.stapsdt.base")			\
					WAKELINE_ADDRESS_(WAKELINE_SEMAPHORE_(provider, name))	\
					".asciz \"" provider "\", \"" name suffix "\"\n"	\
					".asciz \""						\
					WAKELINE_EACH_(WAKELINE_PLACE_, ##__VA_ARGS__) "\"\n")	\
				WAKELINE_NOTE_(".note.wakeline", "wakeline", "1",		\
					".asciz \"" kind " %c[wakeline_level] " name		\
					WAKELINE_EACH_(WAKELINE_NAME_, ##__VA_ARGS__) "\"\n")	\
				WAKELINE_DEFINE_BASE_						\
				:								\
				: [wakeline_level] "n"(level)					\
				  WAKELINE_EACH_(WAKELINE_OPERANDS_, ##__VA_ARGS__));		\
			WAKELINE_FENCE_(0 WAKELINE_EACH_(WAKELINE_OR_STRING_, ##__VA_ARGS__));	\
		}										\
	} while (0)

/* The tracer reads a string from memory, so stores must stay on their side of the probe. */
#define WAKELINE_FENCE_(needed) if (needed) __asm__ __volatile__("" ::: "memory")

#if __SIZEOF_POINTER__ == 8
#define WAKELINE_ADDRESS_(symbol) ".8byte " symbol "\n"
#else
#define WAKELINE_ADDRESS_(symbol) ".4byte " symbol "\n"
#endif

/* "?" joins the code's own group, so that a discarded copy of an inline function has no note. */
#define WAKELINE_NOTE_(section, owner, type, rest)						\
	".pushsection " section ", \"?\", \"note\"\n"						\
	".balign 4\n"										\
	".4byte 772f - 771f, 774f - 773f, " type "\n"						\
	"771: .asciz \"" owner "\"\n"								\
	"772: .balign 4\n"									\
	"773: " WAKELINE_ADDRESS_("770b") rest							\
	"774: .balign 4\n"									\
	".popsection\n"

/* One for the whole program or library, however many files ask for it. */
#define WAKELINE_DEFINE_ONCE_(symbol, section, flags, group, bytes)				\
	".ifndef " symbol "\n"									\
	".pushsection " section ", \"" flags "G\", \"progbits\", " group ", comdat\n"		\
	".weak " symbol "\n"									\
	".hidden " symbol "\n"									\
	".balign " bytes "\n"									\
	symbol ": .zero " bytes "\n"								\
	".size " symbol ", " bytes "\n"								\
	".popsection\n"										\
	".endif\n"

#define WAKELINE_DEFINE_BASE_									\
	WAKELINE_DEFINE_ONCE_("_.stapsdt.base", ".stapsdt.base", "a", ".stapsdt.base", "1")

#define WAKELINE_SEMAPHORE_(provider, name) "wakeline_semaphore." provider "." name
#define WAKELINE_DEFINE_SEMAPHORE_(provider, name)						\
	WAKELINE_DEFINE_ONCE_(WAKELINE_SEMAPHORE_(provider, name), ".probes", "aw",		\
			      WAKELINE_SEMAPHORE_(provider, name), "2")

/* What each (name, value) pair adds to a probe. gap is the space before all but the first. */

#define WAKELINE_DECLARE_(n, gap, pair)								\
	WAKELINE_VARIABLE_(wakeline_##n##_, WAKELINE_SECOND_ pair);
#define WAKELINE_OR_STRING_(n, gap, pair) | WAKELINE_IS_STRING_(wakeline_##n##_)
#define WAKELINE_PLACE_(n, gap, pair) gap "%c[wakeline_size" #n "]@%[wakeline_value" #n "]"
#define WAKELINE_NAME_(n, gap, pair) " " WAKELINE_FIRST_ pair ":%c[wakeline_type" #n "]"

/* A type is 0 for an integer, 1 for a string and 2 for any other pointer. */
#define WAKELINE_OPERANDS_(n, gap, pair)							\
	, [wakeline_size##n] "n"((int)sizeof(wakeline_##n##_) *					\
				 (WAKELINE_IS_SIGNED_(wakeline_##n##_) ? -1 : 1))		\
	, [wakeline_type##n] "n"(2 * WAKELINE_IS_POINTER_(wakeline_##n##_) -			\
				 WAKELINE_IS_STRING_(wakeline_##n##_))				\
	, [wakeline_value##n] "nr"(wakeline_##n##_)

#define WAKELINE_FIRST_(name, value) #name
#define WAKELINE_SECOND_(name, value) value
#define WAKELINE_WRONG_TYPE_ "a probe takes integers, pointers and C strings that fit a register"

#ifdef __cplusplus

extern "C++" {
#include <type_traits>
}

#define WAKELINE_VARIABLE_(variable, expression)						\
	auto variable = (expression);							\
	static_assert((std::is_integral<decltype(variable)>::value ||				\
		       std::is_enum<decltype(variable)>::value ||				\
		       WAKELINE_IS_POINTER_(variable)) && sizeof(variable) <= sizeof(void *),	\
		      WAKELINE_WRONG_TYPE_)
#define WAKELINE_IS_SIGNED_(variable) std::is_signed<decltype(variable)>::value
#define WAKELINE_IS_POINTER_(variable) (int)std::is_pointer<decltype(variable)>::value
#define WAKELINE_IS_STRING_(variable)								\
	(int)std::is_convertible<decltype(variable), const char *>::value

#else

/* The conditional makes an array a pointer, and a bit-field an int. */
#define WAKELINE_VARIABLE_(variable, expression)						\
	__extension__ __auto_type variable = 1 ? (expression) : 0;				\
	__extension__ _Static_assert((__builtin_classify_type(variable) == 1 ||			\
				      WAKELINE_IS_POINTER_(variable)) &&			\
				     sizeof(variable) <= sizeof(void *), WAKELINE_WRONG_TYPE_)
#define WAKELINE_IS_SIGNED_(variable)								\
	__extension__ _Generic(variable, int: 1, long: 1, long long: 1, default: 0)
#define WAKELINE_IS_POINTER_(variable) (__builtin_classify_type(variable) == 5)
#define WAKELINE_IS_STRING_(variable)								\
	__extension__ _Generic(variable, char *: 1, const char *: 1, default: 0)

#endif

#else /* no probes */

#define WAKELINE_ENABLED(provider, name) 0
#define WAKELINE_PROBE_(provider, name, suffix, kind, level, ...)				\
	do {											\
		if (0) {									\
			WAKELINE_EACH_(WAKELINE_USE_, ##__VA_ARGS__)				\
		}										\
	} while (0)
#define WAKELINE_USE_(n, gap, pair) WAKELINE_DISCARD_ pair;
#define WAKELINE_DISCARD_(name, value) (void)(value)

#endif

#define WAKELINE_EACH_(f, ...)									\
	WAKELINE_NINTH_(f, ##__VA_ARGS__, WAKELINE_7_, WAKELINE_6_, WAKELINE_5_, WAKELINE_4_,	\
			WAKELINE_3_, WAKELINE_2_, WAKELINE_1_, WAKELINE_0_, )(f, ##__VA_ARGS__)
#define WAKELINE_NINTH_(f, a, b, c, d, e, g, h, ninth, ...) ninth
#define WAKELINE_0_(f)
#define WAKELINE_1_(f, a) f(1, "", a)
#define WAKELINE_2_(f, a, b) WAKELINE_1_(f, a) f(2, " ", b)
#define WAKELINE_3_(f, a, b, c) WAKELINE_2_(f, a, b) f(3, " ", c)
#define WAKELINE_4_(f, a, b, c, d) WAKELINE_3_(f, a, b, c) f(4, " ", d)
#define WAKELINE_5_(f, a, b, c, d, e) WAKELINE_4_(f, a, b, c, d) f(5, " ", e)
#define WAKELINE_6_(f, a, b, c, d, e, g) WAKELINE_5_(f, a, b, c, d, e) f(6, " ", g)
#define WAKELINE_7_(f, a, b, c, d, e, g, h) WAKELINE_6_(f, a, b, c, d, e, g) f(7, " ", h)

/* clang-format on */

#endif
