# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/transfers: $(call fuzz_objects,capture/labels/transfers.c capture/pipeline.c)
