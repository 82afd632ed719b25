# SPDX-License-Identifier: GPL-2.0-only
# Go programs, built by Debian's Go and, where it has been fetched, by a current one.

GO_SRC := tests/workloads/go
GO_OUT := $(WORKLOAD_DIR)/go
GO_CURRENT := $(shell tools/setup --cache-dir)/current-go/go/bin/go
GO_BUILDS := waits waits-pie service frames frames-pie
WORKLOADS += $(GO_BUILDS:%=$(GO_OUT)/debian/%)
WORKLOADS += $(if $(wildcard $(GO_CURRENT)),$(GO_BUILDS:%=$(GO_OUT)/current/%))

$(GO_OUT)/debian/%: GO := /usr/bin/go
$(GO_OUT)/current/%: GO := $(GO_CURRENT)

define go_build
	@mkdir -p $(@D)
	$(call say,GO)
	$(Q)GOCACHE=$(abspath $(BUILD))/go-cache CGO_ENABLED=0 $(GO) build $(1) -o $@ $<
endef

$(GO_OUT)/%/waits: $(GO_SRC)/waits.go
	$(call go_build)

$(GO_OUT)/%/waits-pie: $(GO_SRC)/waits.go
	$(call go_build,-buildmode=pie -ldflags='-s -w')

$(GO_OUT)/%/service: $(GO_SRC)/service.go
	$(call go_build,-ldflags='-s -w')

$(GO_OUT)/%/frames: $(GO_SRC)/frames.go
	$(call go_build)

$(GO_OUT)/%/frames-pie: $(GO_SRC)/frames.go
	$(call go_build,-buildmode=pie -ldflags='-s -w')
