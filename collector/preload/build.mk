# SPDX-License-Identifier: GPL-2.0-only
# Two builds of the preloaded library, both embedded in the binary: one leaves the allocator
# alone. They enter users' programs, so they take none of the collector's flags.

PRELOAD_DIR := $(BUILD)/preload
PRELOAD_CFLAGS := -std=gnu11 -O2 -D_GNU_SOURCE -fPIC -fvisibility=hidden -fno-plt -fno-builtin \
	-fasynchronous-unwind-tables -Wall -Wextra -Wshadow -Wno-unused-parameter \
	-Wno-missing-field-initializers $(INCLUDES) $(if $(WERROR),-Werror)
PRELOAD_CALLS := $(patsubst %,$(PRELOAD_DIR)/%.o,process ring objects calls)
PRELOAD_HEAP := $(patsubst %,$(PRELOAD_DIR)/%.o,stacks allocator operators)

$(PRELOAD_DIR)/%.o: collector/preload/%.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(PRELOAD_CFLAGS) -MMD -MP -c -o $@ $<

$(PRELOAD_DIR)/calls.so: $(PRELOAD_CALLS)
$(PRELOAD_DIR)/heap.so: $(PRELOAD_CALLS) $(PRELOAD_HEAP)
$(PRELOAD_DIR)/calls.so $(PRELOAD_DIR)/heap.so:
	$(call say,LD)
	$(Q)$(CC) -shared -Wl,-z,now,-z,relro,-z,defs,--build-id -o $@ $^

$(BUILD)/generated/preload_%.inc: $(PRELOAD_DIR)/%.so
	@mkdir -p $(@D)
	$(Q)od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' > $@

GENERATED += $(BUILD)/generated/preload_calls.inc $(BUILD)/generated/preload_heap.inc

-include $(PRELOAD_CALLS:.o=.d) $(PRELOAD_HEAP:.o=.d)
