# SPDX-License-Identifier: GPL-2.0-only
# wakeline.ko. "make module" builds it into build/; DKMS and kbuild's M= read this file directly.

obj-m := wakeline.o
wakeline-y := $(addprefix module/,device.o session.o hooks.o ring.o task.o sched.o irq.o block.o \
	net.o object.o syscall.o stack.o uprobe.o uprobe_hit.o)

wakeline-arch := $(if $(CONFIG_X86_64),x86_64,$(SRCARCH))
ccflags-y := -I$(src)/include -I$(src)/arch/$(wakeline-arch)/include
# Probes run inside the scheduler and interrupts, where a function tracer has no business.
ccflags-remove-y := $(CC_FLAGS_FTRACE)
