/* SPDX-License-Identifier: GPL-2.0-only */
/* A CTF recording is a folder, so it has to be told from a folder of recordings. */
#ifndef IMPORT_CTF_FOLDER_H
#define IMPORT_CTF_FOLDER_H

#include "base/base.h"

/* A trace itself, or one of the kernel with those of user space beside it, however they are named. */
bool ctf_is_one_recording(const char *path);

#endif
