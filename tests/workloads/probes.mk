# SPDX-License-Identifier: GPL-2.0-only
# probe.h with each compiler and language, and SystemTap's header in each kind of file.
SHOP_BUILDS := $(addprefix $(WORKLOAD_DIR)/shop-,O0 cxx clang clangxx off)
SDT_BUILDS := $(addprefix $(WORKLOAD_DIR)/,sdt_user-fixed sdt_user-linked libsdt_user.so)
WORKLOADS += $(SHOP_BUILDS) $(SDT_BUILDS)

$(WORKLOAD_DIR)/shop-O0: SHOP_CC = $(CC) -std=c99 -pedantic -Wshadow -Wconversion
$(WORKLOAD_DIR)/shop-O0: WORKLOAD_FLAGS = -O0
$(WORKLOAD_DIR)/shop-cxx: SHOP_CC = $(CXX) -x c++ -std=c++11 -pedantic -flto
$(WORKLOAD_DIR)/shop-clang: SHOP_CC = clang -std=c11 -ffunction-sections -Wl,--gc-sections
$(WORKLOAD_DIR)/shop-clangxx: SHOP_CC = clang++ --target=$(MULTIARCH) -x c++ -std=c++17
$(WORKLOAD_DIR)/shop-off: SHOP_CC = $(CC) -DWAKELINE_PROBE_LEVEL=0
$(SHOP_BUILDS): tests/workloads/shop.c include/wakeline/probe.h
	@mkdir -p $(@D)
	$(call say,CC)
	$(Q)$(SHOP_CC) $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_FLAGS)

$(WORKLOAD_DIR)/sdt_user-fixed: private WORKLOAD_FLAGS = -fno-pie -no-pie
$(WORKLOAD_DIR)/libsdt_user.so: private WORKLOAD_FLAGS = -DLIBRARY -shared -fPIC
$(WORKLOAD_DIR)/sdt_user-linked: private WORKLOAD_FLAGS = -L$(@D) -Wl,--no-as-needed -lsdt_user \
	-Wl,-rpath,'$$ORIGIN'
$(WORKLOAD_DIR)/sdt_user-linked: $(WORKLOAD_DIR)/libsdt_user.so
$(SDT_BUILDS): $(WORKLOAD_DIR)/%: tests/workloads/sdt_user.c
	@mkdir -p $(@D)
	$(call say,CC)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_FLAGS)
