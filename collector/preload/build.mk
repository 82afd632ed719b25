# SPDX-License-Identifier: GPL-2.0-only
# Two builds of the preloaded library, both embedded in the binary: one leaves the allocator
# alone. They enter users' programs, so they take none of the collector's flags.

PRELOAD_DIR := $(BUILD)/preload
PRELOAD_CFLAGS := -std=gnu11 -O2 -D_GNU_SOURCE -fPIC -fvisibility=hidden -fno-plt -fno-builtin \
	-ftls-model=initial-exec -fno-stack-protector -U_FORTIFY_SOURCE -fasynchronous-unwind-tables -Wall -Wextra -Wshadow -Wno-unused-parameter \
	-Wno-missing-field-initializers $(PRELOAD_ARCH_FLAGS) $(INCLUDES) $(if $(WERROR),-Werror)
PRELOAD_CALLS := $(patsubst %,$(PRELOAD_DIR)/%.o,process ring objects exports calls)
PRELOAD_HEAP := $(patsubst %,$(PRELOAD_DIR)/%.o,stacks allocator operators imports entry_points \
	memory_maps)

$(PRELOAD_DIR)/%.o: collector/preload/%.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PRELOAD_CFLAGS) -MMD -MP -c -o $@ $<

$(PRELOAD_DIR)/calls.so: $(PRELOAD_CALLS)
$(PRELOAD_DIR)/heap.so: $(PRELOAD_CALLS) $(PRELOAD_HEAP)
$(PRELOAD_DIR)/calls.so $(PRELOAD_DIR)/heap.so:
	$(call say,LD)
	$(Q)$(CC) -shared -nostdlib -Wl,-z,now,-z,relro,-z,defs,--build-id -o $@ $^ -lgcc

# Empty, so it needs no 32-bit C library.
$(PRELOAD_DIR)/stand_in.so: collector/preload/stand_in.c
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(COMPAT_FLAG) -shared -nostdlib -s -Wl,-z,noseparate-code,-z,norelro -o $@ $<

$(BUILD)/generated/preload_%.inc: $(PRELOAD_DIR)/%.so
	@mkdir -p $(@D)
	$(Q)od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' > $@

GENERATED += $(patsubst %,$(BUILD)/generated/preload_%.inc,calls heap stand_in)

-include $(PRELOAD_CALLS:.o=.d) $(PRELOAD_HEAP:.o=.d)
