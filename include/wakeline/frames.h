/* SPDX-License-Identifier: GPL-2.0-only */
/* What a stack's frames can be. The numbers are stored in trace files. */
#ifndef WAKELINE_FRAMES_H
#define WAKELINE_FRAMES_H

enum wl_frame_kind {
	WL_FRAME_NATIVE,
	WL_FRAME_KERNEL, /* it has a name, but no address and no binary */
	WL_FRAME_PYTHON,
	WL_FRAME_JIT, /* compiled at run time: Java or JavaScript, for one */
	WL_NR_FRAME_KINDS
};

#endif
