/* Functions whose names need demangling or escaping. */
#include "burn.h"

namespace geometry
{
template <typename Number> NOINLINE void area(Number)
{
	burn(60);
}
} // namespace geometry

#define NAMED(function, symbol)                                                                    \
	NOINLINE void function() __asm__(symbol);                                                  \
	void function()                                                                            \
	{                                                                                          \
		burn(60);                                                                          \
	}

NAMED(rust_legacy, "_ZN6engine5solve17h0123456789abcdefE")
NAMED(rust_v0, "_RNvCs1234_6engine5prune")
NAMED(to_be_renamed, "to_be_renamed")

int main()
{
	geometry::area(1);
	geometry::area(1.0);
	rust_legacy();
	rust_v0();
	to_be_renamed();
}
