/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the server's answers into the HTML report, which has no server to ask. */
#ifndef VIEWER_HTML_ANSWERS_H
#define VIEWER_HTML_ANSWERS_H

#include "viewer/model.h"

/* The page finds it by this name, which is no text from the trace. */
int html_append_answer(GString *page, struct model *model, const char *name, const char *question);

#endif
