/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts probes on OpenSSL's reads and writes, in whichever files of the chosen processes have them. */
#ifndef CAPTURE_LABELS_OPENSSL_H
#define CAPTURE_LABELS_OPENSSL_H

#include "capture/capture.h"

struct openssl;

/*
 * Probes what is loaded or expected now, and what is loaded later. With spare_system, a file that
 * the whole machine shares is left alone until openssl_is_needed().
 */
struct openssl *openssl_create(struct capture *capture, bool spare_system);
void openssl_destroy(struct openssl *openssl);

/* The process was seen to speak TLS. The probes follow at the next tick. */
void openssl_is_needed(struct openssl *openssl, u32 pid);
void openssl_tick(struct openssl *openssl);

#endif
