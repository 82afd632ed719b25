# SPDX-License-Identifier: GPL-2.0-only
# Syscall names by number, from the kernel's own headers. An ABI without a header has no names.

GENERATED += $(BUILD)/generated/syscalls_native.inc $(BUILD)/generated/syscalls_compat.inc

# Twice through the preprocessor: for the names, and then for the numbers that they stand for.
syscall_cpp = $(CC) $(addprefix -D__NR_,$(SYSCALL_NUMBERS_$*)) \
	$(addprefix -imacros ,$(SYSCALL_HEADER_$*)) -E -P -xc

$(BUILD)/generated/syscalls_%.inc: arch/$(ARCH)/arch.mk
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)$(syscall_cpp) -dM /dev/null | grep -vwE '__NR_(syscalls|arch_specific_syscall)' | \
		sed -n 's/^#define \(__NR_\([a-z0-9_]*\)\) .*/[\1] = "\2",/p' | \
		$(syscall_cpp) - | sed -n '/^\[/p' | sort > $@
	$(Q)test -s $@ -o -z '$(SYSCALL_HEADER_$*)'
