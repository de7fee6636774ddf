/* Runs a command as a user with one capability, or with -1 none. Usage: NUMBER COMMAND... */
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long number = strtol(argv[1], NULL, 10);
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (prctl(PR_SET_KEEPCAPS, 1) != 0 || setuid(1000) != 0)
		return 99;
	if (number >= 0) {
		unsigned bit = 1U << number % 32;
		sets[number / 32] = (struct __user_cap_data_struct){ bit, bit, bit };
		if (syscall(SYS_capset, &header, sets) != 0 ||
		    prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0) != 0)
			return 99;
	}
	execvp(argv[2], argv + 2);
	return 99;
}
