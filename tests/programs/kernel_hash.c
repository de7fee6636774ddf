/* Spends CPU time in the kernel's code for a hash. Usage: kernel_hash ALGORITHM MILLISECONDS */
#include "burn.h"

#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

int main(int argc, char **argv)
{
	static char data[1 << 16];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s", argv[1]);
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
	if (bind(algorithm, (struct sockaddr *)&address, sizeof(address)) != 0)
		return 1;
	int hash = accept(algorithm, NULL, NULL);
	for (long end = thread_milliseconds() + strtol(argv[2], NULL, 10);
	     thread_milliseconds() < end;)
		if (send(hash, data, sizeof(data), MSG_MORE) < 0)
			return 1;
	return 0;
}
