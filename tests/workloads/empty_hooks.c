// SPDX-License-Identifier: GPL-2.0-only
/* What a program that is built with -finstrument-functions must bring along for musl. */
#define HOOK __attribute__((no_instrument_function))

HOOK void __cyg_profile_func_enter(void *function, void *caller)
{
	(void)function, (void)caller;
}

HOOK void __cyg_profile_func_exit(void *function, void *caller)
{
	(void)function, (void)caller;
}
