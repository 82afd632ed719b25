# SPDX-License-Identifier: GPL-2.0-only
# libFuzzer targets, built for tools/fuzz. Beside each tests/fuzz/NAME.c, NAME.mk names the
# collector's sources to instrument besides base/. What those call comes from the usual build.
#
#   $(FUZZ_DIR)/NAME: $(call fuzz_objects,trace/event.c trace/file/*.c)
#   $(FUZZ_DIR)/NAME: FUZZ_FLAGS = ...    more to link with, if anything

FUZZ_DIR := $(BUILD)/fuzz
FUZZ_CC := $(if $(shell command -v ccache),ccache) clang
FUZZ_CFLAGS := -std=gnu11 -O1 -g -pthread -fno-strict-aliasing -fdebug-prefix-map=$(CURDIR)=. \
	-fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_COVERAGE := -fsanitize=fuzzer-no-link
fuzz_objects = $(patsubst %.c,$(FUZZ_DIR)/%.o,$(wildcard $(addprefix collector/,base/*.c $(1))))

$(FUZZ_DIR)/%.o: %.c | have-packages $(GENERATED)
	$(call say,FUZZCC)
	@mkdir -p $(@D)
	$(Q)$(FUZZ_CC) $(CPPFLAGS) -Itests/lib $(FUZZ_CFLAGS) $(FUZZ_COVERAGE) -MMD -MP -c -o $@ $<

FUZZERS := $(patsubst tests/fuzz/%.c,$(FUZZ_DIR)/%,$(wildcard tests/fuzz/*.c))
$(FUZZERS): $(FUZZ_DIR)/%: $(FUZZ_DIR)/tests/fuzz/%.o $(BUILD)/libwakeline.a
	$(call say,LD)
	$(Q)$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer -o $@ $(sort $(filter %.o,$^)) \
		$(filter $(FUZZ_DIR)/%.a,$^) $(BUILD)/libwakeline.a $(FUZZ_FLAGS) $(LDLIBS)

-include $(wildcard tests/fuzz/*.mk) $(shell find $(FUZZ_DIR) -name '*.d' 2>/dev/null)
