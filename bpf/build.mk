# SPDX-License-Identifier: GPL-2.0-only
# All programs are linked into one object, which the binary embeds as a skeleton.

CLANG ?= clang
BPFTOOL ?= $(or $(shell command -v bpftool),/usr/sbin/bpftool)
BPF_CFLAGS := -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter \
	$(if $(WERROR),-Werror) $(INCLUDES) -Ibpf $(SYSROOT_FLAG) -fdebug-prefix-map=$(CURDIR)=. \
	-idirafter $(SYSROOT)/usr/include/$(MULTIARCH)
BPF_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard bpf/*.bpf.c)))

PACKAGES += libbpf
GENERATED += $(BUILD)/generated/wakeline.skel.h $(BUILD)/generated/wakeline_castless.skel.h

define bpf_compile
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) $(1) -MMD -MP -c -o $@ $<
endef

$(BUILD)/bpf/%.o: bpf/%.c | have-packages
	$(call bpf_compile)

$(BUILD)/bpf/castless.bpf.o: bpf/memory.bpf.c | have-packages
	$(call bpf_compile,-DWITHOUT_CAST)

$(BUILD)/bpf/wakeline_castless.o: $(BPF_OBJECTS:%/memory.bpf.o=%/castless.bpf.o)
	$(Q)$(BPFTOOL) gen object $@ $^

$(BUILD)/bpf/wakeline.o: $(BPF_OBJECTS)
	$(Q)$(BPFTOOL) gen object $@ $^

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.o
	$(call say,SKEL)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf > $@

-include $(BPF_OBJECTS:.o=.d) $(BUILD)/bpf/castless.bpf.d

.PHONY: print-bpf-flags
print-bpf-flags:
	@echo $(BPF_CFLAGS)
