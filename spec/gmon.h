/*
 * gmon.out, version 1: a header, then tagged records in the ABI of the program that wrote it.
 *
 *	header		"gmon", u32 version, 12 spare bytes
 *	histogram	address low, high; u32 bins, rate; dimension; its letter; a u16 for each bin
 *	arc		address caller, callee; u32 count
 *	basic blocks	u32 count; an address and a word for each
 */
#ifndef SPEC_GMON_H
#define SPEC_GMON_H

#define GMON_MAGIC_TEXT "gmon"

enum {
	GMON_FORMAT_VERSION = 1,
	GMON_SPARE_SIZE = 12,
	GMON_DIMENSION_SIZE = 15,
	/** gprof reckons addresses in steps of this many bytes. */
	GMON_UNIT = 2,
};

enum gmon_tag {
	GMON_HISTOGRAM,
	GMON_ARC,
	GMON_BASIC_BLOCKS,
};

#endif
