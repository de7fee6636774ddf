AC_INIT([oparchive], [1.1])
AC_SUBST([RELEASE_DATE], [2026-12-31])
AC_CONFIG_SRCDIR([format/oparchive.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
: ${AR_FLAGS=cr}
AM_PROG_AR
LT_INIT([disable-static])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
PKG_PROG_PKG_CONFIG

programs=all
AC_ARG_ENABLE([kit], [AS_HELP_STRING([--enable-kit], [build only the collector and oparchive])])
AS_IF([test "$enable_kit" = yes], [programs=kit])
AC_ARG_ENABLE([collector-only], [AS_HELP_STRING([--enable-collector-only],
	      [build only operf, opcontrol, oprofiled and ophelp])])
AS_IF([test "$enable_collector_only" = yes], [programs=collector])
AM_CONDITIONAL([ARCHIVER], [test "$programs" != collector])
AM_CONDITIONAL([ALL_PROGRAMS], [test "$programs" = all])

AC_ARG_ENABLE([unwinding], [AS_HELP_STRING([--disable-unwinding],
	      [follow only frame pointers, so that the collector needs no libdw])])

AC_ARG_ENABLE([static-programs], [AS_HELP_STRING([--enable-static-programs],
	      [link no shared library; for --enable-kit and --enable-collector-only])])
AS_IF([test "$enable_static_programs" = yes], [
AS_IF([test "$programs" = all],
      [AC_MSG_ERROR([--enable-static-programs needs --enable-kit or --enable-collector-only])])
PKG_CONFIG="$PKG_CONFIG --static"
AC_SUBST([STATIC_LDFLAGS], [-all-static])
AC_DEFINE([STATIC_PROGRAMS], [1], [No library can be loaded at run time.])
])

dnl Everything that is missing is listed at the end, so that one command installs it all.
dnl OPA_MISSING(WHAT, DEBIAN PACKAGE, FEDORA PACKAGE)
AC_DEFUN([OPA_MISSING],
	 [missing="$missing $1" debian_packages="$debian_packages $2" fedora_packages="$fedora_packages $3"])
dnl OPA_LIBRARY(VARIABLE, PKG-CONFIG MODULE, LEAST VERSION, DEBIAN PACKAGE, FEDORA PACKAGE)
AC_DEFUN([OPA_LIBRARY], [PKG_CHECK_MODULES([$1], [$2 >= $3], [], [OPA_MISSING([$2], [$4], [$5])])])

OPA_LIBRARY([ZSTD], [libzstd], [1.4], [libzstd-dev], [libzstd-devel])
OPA_LIBRARY([PROTOBUF_C], [libprotobuf-c], [1.3], [libprotobuf-c-dev], [protobuf-c-devel])
OPA_LIBRARY([XXHASH], [libxxhash], [0.8], [libxxhash-dev], [xxhash-devel])
OPA_LIBRARY([LIBELF], [libelf], [0.170], [libelf-dev], [elfutils-libelf-devel])
OPA_LIBRARY([ZLIB], [zlib], [1.2], [zlib1g-dev], [zlib-devel])

AS_IF([test "$programs" != collector || test "$enable_unwinding" = yes],
      [OPA_LIBRARY([LIBDW], [libdw], [0.175], [libdw-dev], [elfutils-devel])],
      [test "$enable_unwinding" != no],
      [PKG_CHECK_MODULES([LIBDW], [libdw >= 0.175], [], [enable_unwinding=no
       AC_MSG_WARN([without libdw-dev (Fedora: elfutils-devel), stacks need frame pointers])])])
AM_CONDITIONAL([UNWINDING], [test "$enable_unwinding" != no])
AM_COND_IF([UNWINDING], [AC_DEFINE([UNWINDING], [1], [Whether the unwinder is built.])],
	   [AC_DEFINE([UNWINDING], [0])])

AM_COND_IF([ARCHIVER], [
AC_CHECK_LIB([dl], [dlopen], [AC_SUBST([DL_LIBS], [-ldl])])
OPA_LIBRARY([LIBARCHIVE], [libarchive], [3.3.3], [libarchive-dev], [libarchive-devel])
AC_CHECK_LIB([iberty], [rust_demangle_callback], [AC_SUBST([LIBIBERTY_LIBS], [-liberty])],
	     [OPA_MISSING([libiberty], [libiberty-dev], [binutils-devel])])
])

AM_COND_IF([ALL_PROGRAMS], [
OPA_LIBRARY([LIBXML], [libxml-2.0], [2.9], [libxml2-dev], [libxml2-devel])
dnl Only the multiarch build of binutils decodes other processors' code.
AC_CHECK_LIB([opcodes-multiarch], [disassembler],
	     [binutils=-multiarch],
	     [AC_CHECK_LIB([opcodes], [disassembler], [binutils=],
			   [OPA_MISSING([libopcodes], [binutils-multiarch-dev], [binutils-devel])],
			   [-lbfd])],
	     [-lbfd-multiarch])
AC_SUBST([BFD_LIBS], ["-lbfd$binutils"])
AC_SUBST([OPCODES_LIBS], ["-lopcodes$binutils -lbfd$binutils"])
AC_CHECK_TYPES([enum disassembler_style], [], [], [[#include <dis-asm.h>]])
AC_DEFINE([HAVE_LIBOPCODES], [1], [libopcodes is there.])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_ARG_VAR([PROTOC], [the protobuf compiler])
AC_CHECK_PROGS([PROTOC], [protoc protoc-c])
AC_CHECK_PROGS([PROTOC_GEN_C], [protoc-gen-c])
AS_IF([test -z "$PROTOC" || test -z "$PROTOC_GEN_C"],
      [OPA_MISSING([protoc-gen-c], [protobuf-c-compiler], [protobuf-c-compiler])])

AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing or too old:$missing
  Debian: sudo apt-get install$debian_packages
  Fedora: sudo dnf install$fedora_packages])])

AC_ARG_WITH([libpfm], [AS_HELP_STRING([--without-libpfm], [name only the generic events])])
AS_IF([test "$with_libpfm" != no], [
AC_CHECK_LIB([pfm], [pfm_get_os_event_encoding],
	     [AC_SUBST([LIBPFM_LIBS], [-lpfm]) AC_DEFINE([HAVE_LIBPFM], [1], [libpfm4 is there.])],
	     [AC_MSG_WARN([without libpfm4-dev (Fedora: libpfm-devel), only generic events have names])])
])

dnl The agents run inside other people's programs, which have no sanitizer's library.
AM_CONDITIONAL([AGENTS], [test "$programs" != kit && test "$enable_static_programs" != yes])
AS_CASE(["$CC $CFLAGS"], [*-fsanitize=*], [AC_SUBST([AGENT_CFLAGS], [-fno-sanitize=all])])
AC_ARG_WITH([java], [AS_HELP_STRING([--with-java=JDK], [build the JVM agent with the headers in this
	    folder (default: JAVA_HOME, or the one that has javac); --without-java leaves it out])])
jdk=
AM_COND_IF([AGENTS], [AS_IF([test "$with_java" != no], [
AC_MSG_CHECKING([for a JDK's headers])
javac=$(readlink -f "$(command -v javac)")
AS_CASE([$with_java], [''|yes], [set -- "$JAVA_HOME" "${javac%/bin/javac}" /usr/lib/jvm/*], [set -- "$with_java"])
for folder; do
	AS_IF([test -z "$jdk" && test -f "$folder/include/jvmticmlr.h"], [jdk=$folder])
done
AC_MSG_RESULT([${jdk:-none}])
AS_IF([test -n "$jdk"], [AC_SUBST([JDK_CFLAGS], ["-isystem $jdk/include -isystem $jdk/include/linux"])
       AC_CHECK_LIB([dl], [dlopen], [AC_SUBST([DL_LIBS], [-ldl])])],
      [test -n "$with_java"],
      [AC_MSG_ERROR([--with-java needs a JDK (Debian: default-jdk-headless; Fedora: java-devel)])],
      [AC_MSG_WARN([without default-jdk-headless (Fedora: java-devel), operf has no --java])])
])])
AM_CONDITIONAL([JVM_AGENT], [test -n "$jdk"])
dnl operf finds the agent from its own place, so that an installed tree may be moved.
way=$(test "$prefix" != NONE || prefix=$ac_default_prefix
      test "$exec_prefix" != NONE || exec_prefix=$prefix
      eval "from=\"$bindir\" to=\"$libdir\""
      eval "from=\"$from\" to=\"$to\""
      eval "realpath --canonicalize-missing --no-symlinks --relative-to=\"$from\" \"$to\"")
AC_DEFINE_UNQUOTED([LIBDIR_FROM_BINDIR], ["${way:-../lib}"], [The way from programs to libraries.])

AC_ARG_ENABLE([man-pages], [AS_HELP_STRING([--disable-man-pages], [make and install no man pages])])
AC_PATH_PROG([PYTHON], [python3], [], [/usr/bin$PATH_SEPARATOR$PATH])
AC_PATH_PROG([LOWDOWN], [lowdown])
AS_IF([test "$cross_compiling" = yes],
      [obstacle="they are made by running the programs, which a cross build cannot do"],
      [test -z "$PYTHON" || test -z "$LOWDOWN"],
      [obstacle="making them needs python3 and lowdown"],
      [obstacle=])
AS_IF([test "$enable_man_pages" != no && test -n "$obstacle" && test ! -f "$srcdir/man/operf.1"],
      [enable_man_pages=no
       AC_MSG_WARN([no man pages will be installed: $obstacle. A release tarball has them ready.])])
AM_CONDITIONAL([INSTALL_MAN_PAGES], [test "$enable_man_pages" != no])
AM_CONDITIONAL([MAKE_MAN_PAGES], [test "$enable_man_pages" != no && test -z "$obstacle"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

AC_CONFIG_FILES([Makefile format/oparchive.pc])
AC_OUTPUT
