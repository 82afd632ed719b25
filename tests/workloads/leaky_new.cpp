// SPDX-License-Identifier: GPL-2.0-only
/* leaky_new [wait]: every form of new and delete. Also a library, for C programs to load. */
#include <cstdint>
#include <cstdio>
#include <new>
#include <unistd.h>

struct alignas(128) Wide {
	char bytes[128];
};

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

__attribute__((noipa)) static int fails()
{
	int failures = !new (std::nothrow) char[too_much];

	try {
		kept = new char[too_much];
	} catch (const std::bad_alloc &) {
		failures++;
	}
	return failures;
}

__attribute__((noipa)) static void leaks()
{
	kept = new long;
	kept = new char[1000];
	kept = new (std::nothrow) int[5];
	kept = new Wide;
}

__attribute__((noipa)) static void gives_back()
{
	kept = new long;
	delete static_cast<long *>(kept);
	kept = new char[99];
	delete[] static_cast<char *>(kept);
	kept = new Wide[3];
	delete[] static_cast<Wide *>(kept);
}

extern "C" int use_new()
{
	int failures = fails();

	leaks();
	gives_back();
	return failures;
}

int main(int argc, char **)
{
	char line[16];

	setvbuf(stdout, nullptr, _IONBF, 0);
	printf("pid=%d\n", getpid());
	if (argc > 1 && read(0, line, sizeof(line)) < 0)
		return 1;
	printf("failures=%d done=1\n", use_new());
	while (argc > 1 && read(0, line, sizeof(line)) > 0)
		continue;
	return 0;
}
