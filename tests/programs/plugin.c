/* A library whose one function is named by -DFUNCTION. */
#include "burn.h"

#ifndef FUNCTION
#define FUNCTION plugin
#endif

void FUNCTION(void)
{
	burn(150);
}
