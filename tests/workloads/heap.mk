# SPDX-License-Identifier: GPL-2.0-only

HEAP_BUILDS := leaky-static leaky-stripped leaky-asan leaky_new.so \
	hooked-O0 hooked-first.so hooked-second.so
WORKLOADS := $(filter-out %/hooked_plugin,$(WORKLOADS)) $(HEAP_BUILDS:%=$(WORKLOAD_DIR)/%)

$(WORKLOAD_DIR)/leaky $(WORKLOAD_DIR)/leaky_new: WORKLOAD_FLAGS = -fomit-frame-pointer -fno-builtin
$(WORKLOAD_DIR)/leaky-static: WORKLOAD_FLAGS = -static -fno-builtin
$(WORKLOAD_DIR)/leaky-stripped: WORKLOAD_FLAGS = -static -s
$(WORKLOAD_DIR)/leaky-asan: WORKLOAD_FLAGS = -fsanitize=address
$(WORKLOAD_DIR)/hooked $(WORKLOAD_DIR)/hook_cost: WORKLOAD_FLAGS = -finstrument-functions
$(WORKLOAD_DIR)/hooked-O0: WORKLOAD_FLAGS = -finstrument-functions -O0 -no-pie
$(WORKLOAD_DIR)/hooked-first.so: WORKLOAD_FLAGS = -finstrument-functions -shared -fPIC
$(WORKLOAD_DIR)/hooked-second.so: WORKLOAD_FLAGS = -finstrument-functions -shared -fPIC \
	-DNAME=other_plugin -DFRAME=400

$(addprefix $(WORKLOAD_DIR)/leaky-,static stripped asan): tests/workloads/leaky.c
$(WORKLOAD_DIR)/hooked-O0: tests/workloads/hooked.c
$(WORKLOAD_DIR)/hooked-first.so $(WORKLOAD_DIR)/hooked-second.so: tests/workloads/hooked_plugin.c

$(patsubst %,$(WORKLOAD_DIR)/%,$(filter-out leaky_new.so,$(HEAP_BUILDS))):
	@mkdir -p $(@D)
	$(call say,CC)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -o $@ $^ $(WORKLOAD_FLAGS)

$(WORKLOAD_DIR)/leaky_new.so: tests/workloads/leaky_new.cpp
	@mkdir -p $(@D)
	$(call say,CXX)
	$(Q)$(CXX) $(WORKLOAD_CFLAGS) -shared -fPIC -o $@ $<

PORTABLE_BUILDS := $(addprefix $(WORKLOAD_DIR)/portable_leaks-,musl musl-static hooked \
	hooked-musl hooked-musl-static hooked-musl-own)
WORKLOADS := $(filter-out %/empty_hooks,$(WORKLOADS))
ifeq ($(ARCH),x86_64)
WORKLOADS += $(PORTABLE_BUILDS) $(WORKLOAD_DIR)/idle_i386
endif

$(WORKLOAD_DIR)/allocator_apis $(WORKLOAD_DIR)/portable_leaks: WORKLOAD_FLAGS = -fno-builtin
$(filter %-hooked-musl-static %-own,$(PORTABLE_BUILDS)): tests/workloads/empty_hooks.c
$(WORKLOAD_DIR)/portable_leaks-hooked-musl: $(WORKLOAD_DIR)/empty_hooks-musl.so

# The words of a build's name are its options.
has_word = $(filter $(1),$(subst -, ,$(@F)))
$(PORTABLE_BUILDS): tests/workloads/portable_leaks.c
	@mkdir -p $(@D)
	$(call say,CC)
	$(Q)$(if $(call has_word,musl),musl-gcc,$(CC)) $(WORKLOAD_CFLAGS) -fno-builtin -o $@ $^ \
		$(if $(call has_word,static),-static,-Xlinker -rpath='$$ORIGIN') \
		$(if $(call has_word,hooked),-finstrument-functions)

$(WORKLOAD_DIR)/empty_hooks-musl.so: tests/workloads/empty_hooks.c
	@mkdir -p $(@D)
	$(call say,CC)
	$(Q)musl-gcc $(WORKLOAD_CFLAGS) -shared -fPIC -Wl,-soname,$(@F) -o $@ $<

$(WORKLOAD_DIR)/idle_i386: tests/workloads/idle_i386.S
	@mkdir -p $(@D)
	$(call say,AS)
	$(Q)$(CC) -m32 -nostdlib -pie -Wl,--dynamic-linker=/lib/ld-linux.so.2 -o $@ $<
