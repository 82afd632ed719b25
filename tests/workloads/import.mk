# SPDX-License-Identifier: GPL-2.0-only
$(WORKLOAD_DIR)/lttng_app: WORKLOAD_FLAGS = -O0 -finstrument-functions -llttng-ust
