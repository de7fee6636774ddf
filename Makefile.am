# One Makefile builds everything. Each folder's part of it is that folder's local.am.

ACLOCAL_AMFLAGS = -I build-aux/m4

# The public headers include one another by their bare names, as they are when installed.
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -iquote $(srcdir)/common \
	$(ZSTD_CFLAGS) $(PROTOBUF_C_CFLAGS) $(XXHASH_CFLAGS) $(LIBELF_CFLAGS) $(ZLIB_CFLAGS) \
	$(LIBDW_CFLAGS) $(LIBXML_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter -Wshadow -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR_CFLAGS)

AM_LDFLAGS = $(STATIC_LDFLAGS)
ARFLAGS = cr

bin_PROGRAMS =
check_PROGRAMS =
noinst_LIBRARIES =
noinst_LTLIBRARIES =
include_HEADERS =
BUILT_SOURCES =
CLEANFILES = $(BUILT_SOURCES)
EXTRA_DIST = LICENSE README.md autogen.sh quickstart.sh docs examples kmod scripts

include spec/local.am
include common/local.am
include format/local.am
include symbols/local.am
include collect/local.am
if ARCHIVER
include import/local.am
include merge/local.am
include convert/local.am
endif
include tests/local.am
