# SPDX-License-Identifier: GPL-2.0-only

SYSCALL_HEADER_native := asm/unistd_64.h
SYSCALL_HEADER_compat := asm/unistd_32.h
LDLIBS += -lZydis

# GCC clears and copies structs with "rep stos", whose start-up costs more than most events do.
INLINE_COPIES := -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign \
	-mmemcpy-strategy=vector_loop:512:noalign,libcall:-1:noalign
override CFLAGS += $(shell $(CC) $(INLINE_COPIES) -E -xc /dev/null >/dev/null 2>&1 && \
	echo $(INLINE_COPIES))
