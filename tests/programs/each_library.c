/* Loads every library that is named, and then calls brief() in each. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		dlopen(argv[i], RTLD_NOW);
	for (int i = 1; i < argc; i++)
		((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW), "brief"))();
	return 0;
}
