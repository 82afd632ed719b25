# SPDX-License-Identifier: GPL-2.0-only
$(WORKLOAD_DIR)/uring: WORKLOAD_FLAGS = -luring
