#include "import/oprofile/cpu_types.h"

#include "common/bytes.h"
#include "common/cleanup.h"

#include <elf.h>

enum {
	ABSENT = -1
};

static const struct cpu_type types[] = {
	{ 12, ABSENT, "alpha/ev4", "Alpha EV4" },
	{ 13, ABSENT, "alpha/ev5", "Alpha EV5" },
	{ 15, ABSENT, "alpha/ev6", "Alpha EV6" },
	{ 16, 8, "alpha/ev67", "Alpha EV67" },
	{ 14, ABSENT, "alpha/pca56", "Alpha PCA56" },
	{ 47, 37, "arm/armv6", "ARM V6 PMU" },
	{ 51, 40, "arm/armv7", "ARM Cortex-A8" },
	{ 78, 66, "arm/armv7-ca15", "ARM Cortex-A15" },
	{ ABSENT, 84, "arm/armv7-ca17", "ARM Cortex-A17" },
	{ 76, 64, "arm/armv7-ca5", "ARM Cortex-A5" },
	{ 77, 65, "arm/armv7-ca7", "ARM Cortex-A7" },
	{ 60, 48, "arm/armv7-ca9", "ARM Cortex-A9" },
	{ ABSENT, 75, "arm/armv7-krait", "ARMv7 Krait" },
	{ 67, 55, "arm/armv7-scorpion", "ARMv7 Scorpion" },
	{ 68, 56, "arm/armv7-scorpionmp", "ARMv7 ScorpionMP" },
	{ ABSENT, 79, "arm/armv8-ca53", "ARM Cortex-A53" },
	{ ABSENT, 78, "arm/armv8-ca57", "ARM Cortex-A57" },
	{ ABSENT, 87, "arm/armv8-thunderx2", "Cavium ThunderX2" },
	{ ABSENT, 76, "arm/armv8-xgene", "APM X-Gene" },
	{ 46, 36, "arm/mpcore", "ARM 11MPCore" },
	{ 18, 10, "arm/xscale1", "ARM/XScale PMU1" },
	{ 19, 11, "arm/xscale2", "ARM/XScale PMU2" },
	{ 50, ABSENT, "avr32", "AVR32" },
	{ 52, 41, "i386/arch_perfmon", "Intel Architectural Perfmon" },
	{ 3, 3, "i386/athlon", "Athlon" },
	{ 57, 45, "i386/atom", "Intel Atom" },
	{ ABSENT, 77, "i386/broadwell", "Intel Broadwell microarchitecture" },
	{ 38, 30, "i386/core", "Core Solo / Duo" },
	{ 40, 32, "i386/core_2", "Core 2" },
	{ 56, 44, "i386/core_i7", "Intel Core/i7" },
	{ ABSENT, 81, "i386/goldmont", "Intel Goldmont microarchitecture" },
	{ ABSENT, 82, "i386/goldmontplus", "Intel Goldmont Plus microarchitecture" },
	{ 79, 67, "i386/haswell", "Intel Haswell microarchitecture" },
	{ 75, 63, "i386/ivybridge", "Intel Ivy Bridge microarchitecture" },
	{ ABSENT, 86, "i386/knightslanding", "Intel Knights Landing" },
	{ 59, 47, "i386/nehalem", "Intel Nehalem microarchitecture" },
	{ 6, 5, "i386/p4", "P4 / Xeon" },
	{ 11, 7, "i386/p4-ht", "P4 / Xeon with 2 hyper-threads" },
	{ 17, 9, "i386/p6_mobile", "Pentium M (P6 core)" },
	{ 1, 1, "i386/pii", "PII" },
	{ 2, 2, "i386/piii", "PIII" },
	{ 0, 0, "i386/ppro", "Pentium Pro" },
	{ 69, 57, "i386/sandybridge", "Intel Sandy Bridge microarchitecture" },
	{ ABSENT, 74, "i386/silvermont", "Intel Silvermont microarchitecture" },
	{ ABSENT, 80, "i386/skylake", "Intel Skylake microarchitecture" },
	{ 66, 54, "i386/westmere", "Intel Westmere microarchitecture" },
	{ 7, ABSENT, "ia64/ia64", "IA64" },
	{ 8, ABSENT, "ia64/itanium", "Itanium" },
	{ 9, ABSENT, "ia64/itanium2", "Itanium 2" },
	{ 62, 50, "mips/1004K", "MIPS 1004K" },
	{ 24, 16, "mips/20K", "MIPS 20K" },
	{ 25, 17, "mips/24K", "MIPS 24K" },
	{ 26, 18, "mips/25K", "MIPS 25K" },
	{ 27, 19, "mips/34K", "MIPS 34K" },
	{ 28, 20, "mips/5K", "MIPS 5K" },
	{ 61, 49, "mips/74K", "MIPS 74K" },
	{ 58, 46, "mips/loongson2", "Loongson2" },
	{ 29, 21, "mips/r10000", "MIPS R10000" },
	{ 30, 22, "mips/r12000", "MIPS R12000" },
	{ 31, 23, "mips/rm7000", "QED RM7000" },
	{ 32, 24, "mips/rm9000", "PMC-Sierra RM9000" },
	{ 33, 25, "mips/sb1", "Sibyte SB1" },
	{ 34, 26, "mips/vr5432", "NEC VR5432" },
	{ 35, 27, "mips/vr5500", "NEC VR5500" },
	{ 39, 31, "ppc/7450", "PowerPC G4" },
	{ 49, 39, "ppc/e300", "e300" },
	{ 36, 28, "ppc/e500", "e500" },
	{ ABSENT, 72, "ppc/e500mc", "e500mc" },
	{ 37, 29, "ppc/e500v2", "e500v2" },
	{ ABSENT, 73, "ppc/e6500", "e6500" },
	{ 23, 15, "ppc64/970", "ppc64 970" },
	{ 42, 34, "ppc64/970MP", "ppc64 970MP" },
	{ 82, 70, "ppc64/architected_events_v1", "IBM Power Architected Events V1" },
	{ 43, ABSENT, "ppc64/cell-be", "ppc64 Cell Broadband Engine" },
	{ 55, ABSENT, "ppc64/ibm-compat-v1", "ppc64 compat version 1" },
	{ 45, ABSENT, "ppc64/pa6t", "ppc64 PA6T" },
	{ 20, 12, "ppc64/power4", "ppc64 POWER4" },
	{ 21, 13, "ppc64/power5", "ppc64 POWER5" },
	{ 22, 14, "ppc64/power5+", "ppc64 POWER5+" },
	{ 48, 38, "ppc64/power5++", "ppc64 POWER5++" },
	{ 41, 33, "ppc64/power6", "ppc64 POWER6" },
	{ 54, 43, "ppc64/power7", "ppc64 POWER7" },
	{ 83, 71, "ppc64/power8", "ppc64 POWER8" },
	{ ABSENT, 85, "ppc64/power9", "ppc64 POWER9" },
	{ 5, ABSENT, "rtc", "CPU with RTC device" },
	{ 73, 61, "s390/z10", "IBM System z10" },
	{ ABSENT, 83, "s390/z13", "IBM z13" },
	{ 74, 62, "s390/z196", "IBM zEnterprise z196" },
	{ 80, 68, "s390/zEC12", "IBM zEnterprise EC12" },
	{ 70, 58, "tile/tile64", "TILE64" },
	{ 72, 60, "tile/tilegx", "TILE-GX" },
	{ 71, 59, "tile/tilepro", "TILEPro" },
	{ 4, 4, "timer", "CPU with timer interrupt" },
	{ 44, 35, "x86-64/family10", "AMD64 family10" },
	{ 53, 42, "x86-64/family11h", "AMD64 family11h" },
	{ 63, 51, "x86-64/family12h", "AMD64 family12h" },
	{ 64, 52, "x86-64/family14h", "AMD64 family14h" },
	{ 65, 53, "x86-64/family15h", "AMD64 family15h" },
	{ 81, 69, "x86-64/generic", "AMD64 generic" },
	{ 10, 6, "x86-64/hammer", "AMD64 processors" },
};

const struct cpu_type *cpu_type_find(uint64_t version, uint64_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		int known = version < 0x13 ? types[i].old_number : types[i].number;
		if (known != ABSENT && (uint64_t)known == number)
			return &types[i];
	}
	return NULL;
}

bool cpu_type_runs(const struct cpu_type *type, unsigned machine)
{
	static const struct {
		const char *prefix;
		uint16_t machines[2];
	} families[] = {
		{ "i386/", { EM_386, EM_X86_64 } },
		{ "x86-64/", { EM_386, EM_X86_64 } },
		{ "arm/", { EM_ARM, EM_AARCH64 } },
		{ "ppc", { EM_PPC, EM_PPC64 } },
		{ "mips/", { EM_MIPS, EM_MIPS_RS3_LE } },
		{ "s390/", { EM_S390 } },
		{ "alpha/", { EM_ALPHA } },
		{ "ia64/", { EM_IA_64, EM_386 } },
		{ "tile/", { EM_TILEPRO, EM_TILEGX } },
	};
	for (size_t i = 0; type && i < ARRAY_SIZE(families); i++)
		if (bytes_start_with(bytes_of(type->name), families[i].prefix))
			return machine == families[i].machines[0] ||
			       machine == families[i].machines[1];
	return true;
}
