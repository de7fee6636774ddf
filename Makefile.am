# One Makefile builds everything. Each folder's part of it is that folder's local.am.

ACLOCAL_AMFLAGS = -I build-aux/m4

# The public headers include one another by their bare names, as they are when installed.
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -iquote $(srcdir)/common \
	$(ZSTD_CFLAGS) $(PROTOBUF_C_CFLAGS) $(XXHASH_CFLAGS) $(LIBELF_CFLAGS) $(ZLIB_CFLAGS) \
	$(LIBARCHIVE_CFLAGS) $(LIBDW_CFLAGS) $(LIBXML_CFLAGS) $(CMOCKA_CFLAGS) $(JDK_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter -Wshadow -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR_CFLAGS)

AM_LDFLAGS = $(STATIC_LDFLAGS)
ARFLAGS = cr

bin_PROGRAMS =
check_PROGRAMS =
include_HEADERS =
noinst_LIBRARIES =
noinst_LTLIBRARIES =
BUILT_SOURCES =
# Each has the rules install-NAME and uninstall-NAME.
EXTRAS =
CLEANFILES = $(BUILT_SOURCES)
EXTRA_DIST = CHANGELOG.md LICENSE README.md autogen.sh quickstart.sh .clang-format .clang-tidy \
	debian docs examples kmod scripts

include spec/local.am
include common/local.am
include format/local.am
include symbols/local.am
include track/local.am
include collect/local.am
include collect/agent/local.am
if ARCHIVER
include import/local.am
include input/local.am
include merge/local.am
include convert/local.am
endif
include completion/local.am
include man/local.am
include tests/local.am
include tests/fuzz/local.am

install-data-local: $(EXTRAS:%=install-%)
uninstall-local: $(EXTRAS:%=uninstall-%)
.PHONY: $(EXTRAS:%=install-%) $(EXTRAS:%=uninstall-%)

# The manual keeps its folders, so that its links work.
if ALL_PROGRAMS
EXTRAS += manual
endif
MANUAL = cd $(srcdir) && find README.md docs examples spec/format.md spec/archive.proto -type f

install-manual:
	for file in $$($(MANUAL)); do \
		$(MKDIR_P) '$(DESTDIR)$(docdir)'/$$(dirname $$file) && \
		$(INSTALL_DATA) $(srcdir)/$$file '$(DESTDIR)$(docdir)'/$$file || exit; \
	done

uninstall-manual:
	for file in $$($(MANUAL)); do rm -f '$(DESTDIR)$(docdir)'/$$file; done

# Whole folders are listed above, and may hold what was built or run in them.
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' \) \
		-prune -exec rm -r {} +
