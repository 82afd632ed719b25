/* SPDX-License-Identifier: GPL-2.0-only */
/* The flags of the message event. */
#ifndef WAKELINE_MESSAGES_H
#define WAKELINE_MESSAGES_H

#define WL_MESSAGE_SENT 0x1 /* and not received */
#define WL_MESSAGE_REPLY 0x2 /* and not a request */
#define WL_MESSAGE_BEGINS 0x4 /* its first byte is in this transfer */
#define WL_MESSAGE_ENDS 0x8 /* its last byte is; never set where that cannot be seen */
#define WL_MESSAGE_MULTIPLEXED 0x10 /* both ends of the connection give it the same stream */
/* Stands alone: the boundaries were lost, so replies to earlier requests may never be told. */
#define WL_MESSAGE_LOST_TRACK 0x20
/*
 * The label of a request that began in an earlier transfer, where too little of it was there. The
 * data replaces what its beginning had.
 */
#define WL_MESSAGE_RELABELS 0x40
/* Either end gave the stream up, so no more of its reply will come. */
#define WL_MESSAGE_RESET 0x80

#endif
