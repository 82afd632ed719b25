/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every difference between the kernels that the module builds on. One that is missing here shows
 * as a compile error, since even tracepoint prototypes are checked.
 */
#ifndef MODULE_COMPAT_H
#define MODULE_COMPAT_H

#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/uprobes.h>
#include <linux/version.h>
#include <uapi/linux/io_uring.h>

#if !defined(CONFIG_UPROBES) || !defined(CONFIG_FTRACE_SYSCALLS)
#error "wakeline.ko needs a kernel with CONFIG_UPROBE_EVENTS and CONFIG_FTRACE_SYSCALLS"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "wakeline.ko takes spinlocks with preemption off, which PREEMPT_RT forbids; use BPF"
#endif
/* Linux 6.13 runs syscall probes with preemption on, and changes uprobe handlers again. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0) || LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
#error "wakeline.ko supports Linux 6.1 to 6.12; on other kernels use the BPF back end"
#endif

/*
 * Linux 6.12 made uprobe_register() return a handle, split unregistering from the wait for
 * running handlers, and dropped the filter's context argument.
 */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define COMPAT_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, struct mm_struct *mm

struct compat_uprobe {
	struct uprobe_consumer consumer;
	struct uprobe *handle;
};

static inline int compat_uprobe_register(struct compat_uprobe *probe, struct inode *inode,
					 loff_t offset, loff_t semaphore)
{
	probe->handle = uprobe_register(inode, offset, semaphore, &probe->consumer);
	return PTR_ERR_OR_ZERO(probe->handle);
}

static inline void compat_uprobe_unregister(struct compat_uprobe *probe, struct inode *inode,
					    loff_t offset)
{
	uprobe_unregister_nosync(probe->handle, &probe->consumer);
}

static inline void compat_uprobe_wait_for_handlers(void)
{
	uprobe_unregister_sync();
}
#else
#define COMPAT_UPROBE_FILTER_ARGS(consumer, mm) \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm

struct compat_uprobe {
	struct uprobe_consumer consumer;
};

static inline int compat_uprobe_register(struct compat_uprobe *probe, struct inode *inode,
					 loff_t offset, loff_t semaphore)
{
	return uprobe_register_refctr(inode, offset, semaphore, &probe->consumer);
}

static inline void compat_uprobe_unregister(struct compat_uprobe *probe, struct inode *inode,
					    loff_t offset)
{
	uprobe_unregister(inode, offset, &probe->consumer);
}

static inline void compat_uprobe_wait_for_handlers(void)
{
}
#endif

/* Linux 6.3 gave file locks a header, and 6.9 moved some members into a struct of their own. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
#include <linux/filelock.h>
#endif
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
#define COMPAT_LOCK_MEMBER(name) c.flc_##name
#else
#define COMPAT_LOCK_MEMBER(name) fl_##name
#endif

/*
 * Each kind of io_uring request has its own struct at its start, which the kernel keeps to itself.
 * Only numbers are read through these, from within the request.
 */
struct io_sr_msg {
	struct file *file;
	void __user *buf;
	unsigned int len;
	unsigned int done_io;
	unsigned int msg_flags;
};

struct io_accept {
	struct file *file;
	void __user *addr;
	void __user *addr_len;
	int flags;
#ifdef IORING_ACCEPT_DONTWAIT
	int iou_flags;
#endif
	u32 file_slot;
};

struct io_close {
	struct file *file;
	int fd;
	u32 file_slot;
};

static inline bool compat_task_is_on_cpu(struct task_struct *task)
{
#ifdef CONFIG_SMP
	return READ_ONCE(task->on_cpu);
#else
	return task == current;
#endif
}

/* A task that uses mm, or NULL; under RCU. Only the memory controller keeps that pointer. */
static inline struct task_struct *compat_mm_user(struct mm_struct *mm)
{
#ifdef CONFIG_MEMCG
	return rcu_dereference(mm->owner);
#else
	struct task_struct *process, *thread;

	for_each_process_thread(process, thread) {
		if (READ_ONCE(thread->mm) == mm && !(thread->flags & PF_KTHREAD))
			return thread;
	}
	return NULL;
#endif
}

#endif
