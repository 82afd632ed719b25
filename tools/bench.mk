# SPDX-License-Identifier: GPL-2.0-only
# Every benchmark in turn; each can also be run alone. See Documentation/performance.md.

.PHONY: bench
bench:
	@status=0; for bench in $$(find tools/bench -maxdepth 1 -type f -executable | sort); do \
		printf '\n== %s\n' $$bench; $$bench || status=1; \
	done; exit $$status
