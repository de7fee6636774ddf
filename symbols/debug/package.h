/*
 * Split DWARF in a package (.dwp), which libdw reads only from release 0.191 on. One unit's parts
 * of the package, and its parts of the program's tables of addresses, are shown to libdw as one
 * file.
 */
#ifndef SYMBOLS_DEBUG_PACKAGE_H
#define SYMBOLS_DEBUG_PACKAGE_H

#include "symbols/elf/elf_file.h"

#include <elfutils/libdw.h>

/** Both files are borrowed. With no `file`, it holds no units. */
struct package {
	const struct elf_file *file;
	const struct elf_file *program; ///< Has the skeleton units.
};

/** Zeroed means none. */
struct packaged_unit {
	struct elf_file *file;
	Dwarf *dwarf;
	Dwarf_Die die;
	/** What its ranges count from. libdw cannot see the skeleton, and so takes this for 0. */
	Dwarf_Addr base;
};

/** Fills the zeroed @p ret if the package has the other half of @p skeleton. */
struct opa_error *package_open_unit(struct package package, Dwarf_Die *skeleton,
				    struct packaged_unit *ret);
void packaged_unit_deinit(struct packaged_unit *unit);

#endif
