// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The character device. An open file pins the module, so no session outlives it. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "internal.h"

static_assert(sizeof(struct oparchive_request) == 152);
static_assert(sizeof(struct oparchive_status) == 24);
static_assert(sizeof(struct oparchive_sample) == 88);
static_assert(sizeof(struct oparchive_mapping) == 56);

static int opa_open(struct inode *inode, struct file *file)
{
	if (!perfmon_capable())
		return -EPERM;
	file->private_data = opa_session_create();
	if (!file->private_data)
		return -ENOMEM;
	return stream_open(inode, file);
}

static int opa_release(struct inode *inode, struct file *file)
{
	opa_session_destroy(file->private_data);
	return 0;
}

static ssize_t opa_read(struct file *file, char __user *to, size_t room, loff_t *position)
{
	struct opa_session *session = file->private_data;
	ssize_t size;

	if (room < OPARCHIVE_MAX_SAMPLE_SIZE)
		return -EINVAL;
	if (mutex_lock_interruptible(&session->lock))
		return -ERESTARTSYS;
	size = session->state == OPA_NEW ? -EINVAL : opa_buffers_read(session, to, room);
	mutex_unlock(&session->lock);
	return size;
}

static __poll_t opa_poll(struct file *file, poll_table *wait)
{
	struct opa_session *session = file->private_data;
	__poll_t events = 0;
	unsigned int number;

	poll_wait(file, &session->readers, wait);
	/* A start that fails frees its buffers. */
	mutex_lock(&session->lock);
	for_each_possible_cpu(number) {
		struct opa_cpu *cpu = opa_cpu_of(session, number);

		if (cpu && opa_buffer_is_filling(cpu))
			events = EPOLLIN | EPOLLRDNORM;
	}
	mutex_unlock(&session->lock);
	return events;
}

static int opa_ioctl_start(struct opa_session *session, const void __user *from)
{
	struct oparchive_request request;

	/* The file may have been passed on, or the capability dropped. */
	if (!perfmon_capable())
		return -EPERM;
	if (copy_from_user(&request, from, sizeof(request)))
		return -EFAULT;
	return opa_session_start(session, &request);
}

static int opa_ioctl_status(struct opa_session *session, void __user *to)
{
	struct oparchive_status status = {
		.time = ktime_get_ns(),
		.dropped = atomic64_read(&session->dropped),
		.missed = atomic64_read(&session->missed),
	};

	return copy_to_user(to, &status, sizeof(status)) ? -EFAULT : 0;
}

static long opa_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct opa_session *session = file->private_data;

	switch (command) {
	case OPARCHIVE_IOC_VERSION:
		return put_user(OPARCHIVE_VERSION, (u32 __user *)argument);
	case OPARCHIVE_IOC_START:
		return opa_ioctl_start(session, (void __user *)argument);
	case OPARCHIVE_IOC_STOP:
		return opa_session_stop(session);
	case OPARCHIVE_IOC_STATUS:
		return opa_ioctl_status(session, (void __user *)argument);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations opa_operations = {
	.owner = THIS_MODULE,
	.open = opa_open,
	.release = opa_release,
	.read = opa_read,
	.poll = opa_poll,
	.unlocked_ioctl = opa_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice opa_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = OPARCHIVE_NAME,
	.fops = &opa_operations,
	/* The capability decides, and whoever has CAP_PERFMON need not be root. */
	.mode = 0444,
};

static int __init opa_init(void)
{
	int err = opa_sessions_init();

	if (err)
		return err;
	err = misc_register(&opa_device);
	if (err)
		opa_sessions_exit();
	return err;
}

static void __exit opa_exit(void)
{
	misc_deregister(&opa_device);
	opa_sessions_exit();
}

module_init(opa_init);
module_exit(opa_exit);

MODULE_DESCRIPTION("Timer sampling for operf, on kernels without perf events");
MODULE_LICENSE("Dual MIT/GPL");
