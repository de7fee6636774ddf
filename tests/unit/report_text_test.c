#include "convert/report/text.h"
#include "tests/support/support.h"

static void shares_are_rounded_as_printf_does(void **state)
{
	// Some of these lie halfway between two results.
	for (int part = 1; part < 128000; part++) {
		char expected[16];
		double percent = percent_of(part, 128000);
		snprintf(expected, sizeof(expected), part == 1 ? "%7.1e" : "%7.4f", percent);
		assert_string_equal(format_share(percent, false).text, expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(shares_are_rounded_as_printf_does) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
