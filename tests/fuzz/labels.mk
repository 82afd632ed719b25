# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/labels: $(call fuzz_objects,$(filter-out %/labels.c %/openssl.c, \
	$(patsubst collector/%,%,$(wildcard collector/capture/labels/*.c))))
