// SPDX-License-Identifier: GPL-2.0-only
/* SystemTap's own header, as other programs use it. Also built as a library that fires at load. */
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

__attribute__((section(".probes"),
	       visibility("hidden"))) volatile unsigned short other_values_semaphore,
	other_by__name_semaphore, other_loaded_semaphore;

#ifdef LIBRARY

__attribute__((constructor)) static void loaded(void)
{
	if (other_loaded_semaphore)
		STAP_PROBE1(other, loaded, 77);
}

#else

long table[4] = { 10, -20, 30, -40 };
short total = -7;

int main(int argc, char **argv)
{
	volatile signed char small = -5;
	volatile double ratio = 2.5;

	for (int i = 0; i < argc + 3; i++)
		STAP_PROBE6(other, values, table[i], table[2], total, small, ratio,
			    -1234567890123L);
	if (other_by__name_semaphore)
		STAP_PROBE3(other, by__name, argv[0], "x", (unsigned long)argc);
	printf("semaphore=%d\n", other_by__name_semaphore > 0);
	return 0;
}

#endif
