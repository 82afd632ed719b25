# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/elf_image: $(FUZZ_DIR)/tests/lib/image_reading.o $(FUZZ_DIR)/elf_image.seeds \
	$(filter-out %/namer.o,$(call fuzz_objects,symbols/*.c capture/probes/plan.c))

# Without the padding to whole pages, in which most mutations would be wasted.
SAMPLE_FLAGS := -O2 -g -Iinclude -shared -fPIC -nostdlib -fdebug-prefix-map=$(CURDIR)=. \
	-Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=16,-z,common-page-size=16 \
	-Wl,-rpath,'$$ORIGIN'

$(FUZZ_DIR)/elf_image.seeds: tests/fuzz/elf_image.sample/sample.c
	$(call say,SEEDS)
	$(Q)rm -rf $@ && mkdir -p $@
	$(Q)$(CC) $(SAMPLE_FLAGS) -o $@/dwarf5 $<
	$(Q)$(CC) $(SAMPLE_FLAGS) -gdwarf-4 -o $@/dwarf4 $<
	$(Q)clang $(SAMPLE_FLAGS) -gdwarf-5 -o $@/clang $<
	$(Q)cd $@ && objcopy --compress-debug-sections dwarf5 compressed && \
		cp dwarf5 split && cp dwarf5 twin && dwz -m shared split twin && \
		objcopy --strip-all --add-gnu-debuglink=dwarf5 dwarf5 linked && \
		objcopy --only-keep-debug dwarf5 names && strip --strip-debug names && \
		xz --check=none names && \
		objcopy --strip-all --add-section .gnu_debugdata=names.xz dwarf5 mini && \
		rm twin names.xz
