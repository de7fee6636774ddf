/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The interface of /dev/oparchive. Every field has the same size and place for
 * 32-bit and 64-bit programs, and is in the machine's byte order.
 *
 * Each open file is one session: START, then read(), then STOP or close().
 * read() never waits. It gives whole samples, in order of time for each CPU,
 * and needs room for OPARCHIVE_MAX_SAMPLE_SIZE. poll() reports a buffer that is
 * a quarter full. Times are nanoseconds on the host's CLOCK_MONOTONIC, and ids
 * are those of the pid namespace that started the session.
 */
#ifndef OPARCHIVE_SAMPLER_H
#define OPARCHIVE_SAMPLER_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define OPARCHIVE_NAME "oparchive"
#define OPARCHIVE_VERSION 1

#define OPARCHIVE_MIN_PERIOD 100000ULL
#define OPARCHIVE_MAX_PERIOD 3600000000000ULL
#define OPARCHIVE_MAX_SAMPLE_SIZE (16U << 10)
#define OPARCHIVE_MAX_BUFFER_SIZE (16U << 20)
#define OPARCHIVE_MAX_CPUS 1024
#define OPARCHIVE_MAX_FRAMES 128
#define OPARCHIVE_MAX_MAPPINGS 16

enum oparchive_request_flags {
	OPARCHIVE_KERNEL_CODE = 1 << 0,
	OPARCHIVE_USER_CODE = 1 << 1,
	OPARCHIVE_STACKS = 1 << 2,
	OPARCHIVE_LISTED_CPUS = 1 << 3,
	OPARCHIVE_FROM_EXEC = 1 << 4,
	OPARCHIVE_ADOPTED = 1 << 5,
	OPARCHIVE_PRESENT_CHILDREN = 1 << 6,
};

/**
 * struct oparchive_request - what to sample
 * @version: OPARCHIVE_VERSION
 * @flags: KERNEL_CODE, USER_CODE or both. With a @pid, FROM_EXEC waits for its
 *	exec, and ADOPTED adds the children that the caller gets from now on, as
 *	a subreaper does. PRESENT_CHILDREN adds the descendants that it has now.
 * @period: between samples; no less than the resolution of the kernel's timers
 * @pid: a process, with the descendants that it has from now on; or 0 for all
 * @buffer_size: for each CPU; a power of two that holds the largest sample
 * @cpus: with LISTED_CPUS, bit N % 8 of byte N / 8 selects CPU N; otherwise 0
 */
struct oparchive_request {
	__u32 version;
	__u32 flags;
	__aligned_u64 period;
	__u32 pid;
	__u32 buffer_size;
	__u8 cpus[OPARCHIVE_MAX_CPUS / 8];
};

/**
 * struct oparchive_status - the totals of a session
 * @time: now
 * @dropped: samples for which a buffer had no room
 * @missed: samples that were not taken, because the timer could not keep up
 */
struct oparchive_status {
	__aligned_u64 time;
	__aligned_u64 dropped;
	__aligned_u64 missed;
};

enum oparchive_sample_flags {
	/* The mappings were looked up a moment after the sample. */
	OPARCHIVE_LATE = 1 << 0,
	/* The stack had more frames, or lay in more mappings, than fit. */
	OPARCHIVE_TOO_DEEP = 1 << 1,
	/* The next user address lay in no executable mapping. */
	OPARCHIVE_UNMAPPED = 1 << 2,
};

/**
 * struct oparchive_sample - one sample, which depends on no other
 * @size: with all that follows; a multiple of 8
 * @flags: enum oparchive_sample_flags
 * @time: when it was taken
 * @process_start: when the process was forked, which tells a reused id
 * @exec_id: changes when the process execs
 * @cpu: where it was taken
 * @pid: 0 for the idle task, and for tasks outside the pid namespace, which
 *	have no names, user addresses or mappings
 * @tid: likewise
 * @parent_pid: likewise
 * @kernel_frames: 0 if user code was interrupted
 * @user_frames: may be 0
 * @mappings: how many
 * @process_name: padded with NULs
 * @thread_name: likewise
 *
 * The kernel's frames follow, and then the user's, as one __u64 each. The first
 * of each kind is where it was interrupted, and the rest are return addresses.
 * Last come the mappings: the program's file with a size of 0, if the task has
 * one, and those that hold the user's frames.
 */
struct oparchive_sample {
	__u32 size;
	__u32 flags;
	__aligned_u64 time;
	__aligned_u64 process_start;
	__aligned_u64 exec_id;
	__u32 cpu;
	__u32 pid;
	__u32 tid;
	__u32 parent_pid;
	__u16 kernel_frames;
	__u16 user_frames;
	__u32 mappings;
	char process_name[16];
	char thread_name[16];
};

/**
 * struct oparchive_mapping - executable memory
 * @start: its address
 * @size: in bytes
 * @offset: in the file; this and the next four are 0 if there is none
 * @inode: the file's number
 * @modified: the file's time of last writing, which tells a rewritten one
 * @device: as stat() encodes it
 * @generation: tells a reused @inode
 * @path_size: with 1 to 8 NULs at the end, so a multiple of 8
 * @reserved: 0
 *
 * The path follows, as /proc/PID/maps would show it, but with nothing escaped.
 */
struct oparchive_mapping {
	__aligned_u64 start;
	__aligned_u64 size;
	__aligned_u64 offset;
	__aligned_u64 inode;
	__aligned_u64 modified;
	__u32 device;
	__u32 generation;
	__u32 path_size;
	__u32 reserved;
};

#define OPARCHIVE_IOC_TYPE 0xb9

/* Gives the module's OPARCHIVE_VERSION. It will be the same call in every one. */
#define OPARCHIVE_IOC_VERSION _IOR(OPARCHIVE_IOC_TYPE, 0x70, __u32)
/*
 * Fails with EPROTO for another version, EINVAL for a bad field, ESRCH for an
 * unknown pid, EPERM without the capability, and EBUSY the second time.
 */
#define OPARCHIVE_IOC_START _IOW(OPARCHIVE_IOC_TYPE, 0x71, struct oparchive_request)
/* Afterwards, every sample is either readable or counted. EINVAL unless running. */
#define OPARCHIVE_IOC_STOP _IO(OPARCHIVE_IOC_TYPE, 0x72)
#define OPARCHIVE_IOC_STATUS _IOR(OPARCHIVE_IOC_TYPE, 0x73, struct oparchive_status)

#endif
