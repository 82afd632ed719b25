/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An ELF file, with the names that it and its debug files hold. Addresses are
 * those of its symbol table. All but the headers is read on first use, and what
 * is handed out lives as long as the image. One thread at a time.
 */
#ifndef SYMBOLS_IMAGE_H
#define SYMBOLS_IMAGE_H

#include <elfutils/libdw.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "symbols/names.h"

struct image;

/* Whatever a path turns out to be, opening it does not wait or take a terminal. */
#define IMAGE_OPEN_FLAGS (O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* A regular file, or -1. Links do not lead out of the root, which is our own for -1. */
int open_in_root(int root_fd, const char *path);

/* Removes what /proc appends to the path of a deleted file. */
char *cut_deleted_mark(char *path);

/* -ENOEXEC if it is not an ELF executable, library or debug file. */
int image_open(const char *path, struct image **image);

/*
 * Takes over fd, also on failure. path is the file's name inside root, under
 * which its debug files are looked for too; root may be NULL.
 */
int image_open_fd(int fd, const char *path, const char *root, struct image **result);

/* The program that a process is running, even if deleted or in a container. */
int image_open_process(u32 pid, struct image **image);

/*
 * Whoever keeps many images calls this now and then, so that they hold few descriptors. Those
 * that this thread has not used lately are closed, and open again by themselves.
 */
void images_close_idle(void);

struct image *image_ref(struct image *image);
void image_unref(struct image *image);

static inline void image_unref_at(struct image **image)
{
	image_unref(*image);
}
#define __autoimage __attribute__((cleanup(image_unref_at)))

const char *image_path(const struct image *image);
const char *image_build_id(const struct image *image); /* hexadecimal; "" if there is none */
int image_fd(const struct image *image); /* from then on it stays open; -1 on failure */
const struct stat *image_stat(const struct image *image);
bool image_has_changed(const struct image *image); /* written to since it was opened */
Elf *image_elf(const struct image *image); /* good for reading until images_close_idle() */
unsigned int image_machine(const struct image *image); /* EM_* */
bool image_is_64_bit(const struct image *image);
bool image_is_program(const struct image *image); /* as opposed to a library */
bool image_is_static(const struct image *image);
bool image_is_go(const struct image *image);
/* "go1.22.1"; NULL before Go 1.18. The caller frees it. */
char *image_go_version(const struct image *image);
u64 image_entry_point(const struct image *image);

/* False if no loaded segment holds it. */
bool image_file_offset(const struct image *image, u64 address, u64 *offset);
/* Run-time minus symbol address, given a mapping of its code. */
bool image_bias(const struct image *image, u64 start, u64 file_offset, u64 *bias);
/* Whether a loaded segment, zero-filled parts included, holds the address. */
bool image_contains(const struct image *image, u64 address);
bool image_is_code(const struct image *image, u64 address);
/* Copies bytes that the file has at this address. */
bool image_read(const struct image *image, u64 address, void *bytes, size_t size);
/* NULL if there is no such section. address may be NULL. */
Elf_Data *image_section(const struct image *image, const char *name, u64 *address);

/* From all symbol tables, the separate debug file, MiniDebugInfo and Go's own table. */
struct names *image_functions(struct image *image);
struct names *image_variables(struct image *image);

/* These three build no table. Whether the text is among the names that it shares with other files. */
bool image_mentions(const struct image *image, const char *text);
/* The address of a function or variable that it exports; 0 if none. */
u64 image_exported(const struct image *image, const char *name);
/* Likewise, of the first symbol of its own tables whose name starts like this. */
u64 image_symbol_starting(const struct image *image, const char *prefix);

/* The address of the table slot through which it calls another file's function; 0 if none. */
u64 image_import_slot(const struct image *image, const char *name);
/* The other way round; NULL if there is no such slot. */
const char *image_import_name(const struct image *image, u64 slot);

/* False if the debug information does not say. */
bool image_source_line(struct image *image, u64 address, const char **file, u32 *line);

/* Where the loader looks for its libraries, with $ORIGIN filled in. Free it with g_strfreev(). */
char **image_run_path(const struct image *image);

struct integer_type {
	u8 size; /* 0 for a value that is not an integer or a pointer, or for none */
	bool is_signed;
};

struct signature {
	struct integer_type result;
	u8 nr_parameters;
	struct integer_type parameters[8]; /* without the floating-point ones */
};

/* False if the debug information does not say, or some parameter is not a scalar. */
bool image_signature(struct image *image, u64 address, struct signature *signature);

/* Gets the debug file now, if the image has no DWARF of its own: a server may have to be asked. */
void image_prefetch_debug(struct image *image);

/* The separate debug file, or NULL; and one that was found but is of another build, or NULL. */
struct image *image_debug(struct image *image);
const char *image_debug_path(struct image *image);
const char *image_refused_debug_path(struct image *image);

/* The code that the unwind table describes around an address: a function, named or not. */
bool image_unwind_range(struct image *image, u64 address, u64 *start, u64 *size);

/* From .eh_frame; NULL if there is none. */
Dwarf_CFI *image_cfi(struct image *image);

#endif
