/*
 * What Debian's static libraries call and musl lacks. The collector's own code cannot come to rely
 * on these, since musl's headers do not declare them.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void *rawmemchr(const void *bytes, int wanted)
{
	const char *at = bytes;
	while (*at != (char)wanted)
		at++;
	return (void *)at;
}

int __vsnprintf_chk(char *text, size_t size, int flag, size_t room, const char *format,
		    va_list arguments)
{
	return vsnprintf(text, size, format, arguments);
}

int __snprintf_chk(char *text, size_t size, int flag, size_t room, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(text, size, format, arguments);
	va_end(arguments);
	return length;
}

int __sprintf_chk(char *text, int flag, size_t room, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	int length = vsprintf(text, format, arguments);
	va_end(arguments);
	return length;
}

char *__stpcpy_chk(char *to, const char *from, size_t room)
{
	return stpcpy(to, from);
}

char *__strcpy_chk(char *to, const char *from, size_t room)
{
	stpcpy(to, from);
	return to;
}

char *__strcat_chk(char *to, const char *from, size_t room)
{
	stpcpy(to + strlen(to), from);
	return to;
}

/** libdw calls it only when it has run out of memory. */
void error(int status, int errnum, const char *format, ...)
{
	abort();
}

// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
