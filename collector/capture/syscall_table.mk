# SPDX-License-Identifier: GPL-2.0-only
# Syscall names by number, from the kernel's own headers.

GENERATED += $(BUILD)/generated/syscalls_64.inc $(BUILD)/generated/syscalls_32.inc

$(BUILD)/generated/syscalls_%.inc:
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)echo '#include <asm/unistd_$*.h>' | $(CC) -E -dM - | \
		sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' | sort > $@
	$(Q)test -s $@
