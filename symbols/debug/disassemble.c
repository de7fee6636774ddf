#include "symbols/debug/disassemble.h"

#include "config.h"

#include <dis-asm.h>
#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

static const struct target {
	uint16_t machine;
	uint16_t word_bits;
	const char *architecture;
	const char *little_format;
	const char *big_format;
} targets[] = {
	{ EM_X86_64, 64, "i386:x86-64", "elf64-x86-64", NULL },
	{ EM_X86_64, 32, "i386:x64-32", "elf32-x86-64", NULL },
	{ EM_386, 32, "i386", "elf32-i386", NULL },
	{ EM_ARM, 32, "arm", "elf32-littlearm", "elf32-bigarm" },
	{ EM_AARCH64, 64, "aarch64", "elf64-littleaarch64", "elf64-bigaarch64" },
	{ EM_PPC, 32, "powerpc:common", "elf32-powerpcle", "elf32-powerpc" },
	{ EM_PPC64, 64, "powerpc:common64", "elf64-powerpcle", "elf64-powerpc" },
	{ EM_S390, 32, "s390:31-bit", NULL, "elf32-s390" },
	{ EM_S390, 64, "s390:64-bit", NULL, "elf64-s390" },
	{ EM_MIPS, 32, "mips:isa32r2", "elf32-tradlittlemips", "elf32-tradbigmips" },
	{ EM_MIPS, 64, "mips:isa64r2", "elf64-tradlittlemips", "elf64-tradbigmips" },
	{ EM_RISCV, 32, "riscv:rv32", "elf32-littleriscv", NULL },
	{ EM_RISCV, 64, "riscv:rv64", "elf64-littleriscv", NULL },
	{ EM_SPARC, 32, "sparc", NULL, "elf32-sparc" },
	{ EM_SPARCV9, 64, "sparc:v9", NULL, "elf64-sparc" },
	{ EM_ALPHA, 64, "alpha", "elf64-alpha", NULL },
	{ EM_68K, 32, "m68k", NULL, "elf32-m68k" },
	{ EM_SH, 32, "sh4", "elf32-sh-linux", "elf32-shbig-linux" },
};

/** libopcodes' callbacks cannot fail, so the first error waits here. */
struct decoding {
	struct disassemble_info info;
	disassembler_ftype decode;
	const struct disassembly *request;
	char_vector text;
	struct arena arena;
	struct opa_error *error;
};

static void decoding_deinit(struct decoding *decoding)
{
	disassemble_free_target(&decoding->info);
	free(decoding->text.items);
	arena_deinit(&decoding->arena);
	opa_error_destroy(decoding->error);
}

static const struct target *find_target(const struct opa_image *image)
{
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		if (targets[i].machine == image->machine &&
		    targets[i].word_bits == image->word_bits)
			return &targets[i];
	return NULL;
}

const char *disassemble_format(const struct opa_image *image)
{
	const struct target *target = find_target(image);
	const bfd_arch_info_type *known = target ? bfd_scan_arch(target->architecture) : NULL;
	bool big_endian = image->byte_order == OPA_BIG_ENDIAN;
	if (!known || !disassembler(known->arch, big_endian, known->mach, NULL))
		return NULL;
	return big_endian ? target->big_format : target->little_format;
}

static void append(struct decoding *decoding, struct opa_bytes text)
{
	if (!decoding->error)
		decoding->error = vector_append(&decoding->text, text.data, text.size);
}

__attribute__((format(printf, 2, 0))) static int
append_formatted(struct decoding *decoding, const char *format, va_list arguments)
{
	char piece[256];
	int size = vsnprintf(piece, sizeof(piece), format, arguments);
	append(decoding, bytes_of(size < 0 ? NULL : piece));
	return size;
}

PRINTF_LIKE(2) static int print_plain(void *decoding, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	int size = append_formatted(decoding, format, arguments);
	va_end(arguments);
	return size;
}

#ifdef HAVE_ENUM_DISASSEMBLER_STYLE
PRINTF_LIKE(3)
static int print_styled(void *decoding, enum disassembler_style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	int size = append_formatted(decoding, format, arguments);
	va_end(arguments);
	return size;
}
#endif

static void print_address(bfd_vma address, struct disassemble_info *info)
{
	struct decoding *decoding = info->stream;
	const struct disassembly *request = decoding->request;
	if (opa_images(request->profile)[request->function->image].word_bits == 32)
		address = (uint32_t)address;
	print_plain(decoding, "%" PRIx64, (uint64_t)address);
	struct opa_bytes description = bytes_of(NULL);
	if (!decoding->error)
		decoding->error = request->describe(request->context, address, &description);
	append(decoding, description);
}

static void ignore_overrun(int status, bfd_vma address, struct disassemble_info *info)
{
}

/** Since ARMv6, code is little-endian even where data is not. XScale came before that. */
static bool has_big_endian_code(const struct opa_profile *profile, const struct opa_image *image)
{
	opa_text cpu = opa_runs(profile)[opa_count(profile, OPA_RUNS) > 0].cpu_type;
	return image->byte_order == OPA_BIG_ENDIAN && image->machine != EM_AARCH64 &&
	       (image->machine != EM_ARM ||
		bytes_start_with(opa_text_get(profile, cpu), "arm/xscale"));
}

static void set_up(struct decoding *decoding, const struct code *code)
{
	const struct disassembly *request = decoding->request;
	const struct opa_image *image = &opa_images(request->profile)[request->function->image];
	const bfd_arch_info_type *known = bfd_scan_arch(find_target(image)->architecture);
	bool big_endian = has_big_endian_code(request->profile, image);
	struct disassemble_info *info = &decoding->info;
#ifdef HAVE_ENUM_DISASSEMBLER_STYLE
	init_disassemble_info(info, decoding, print_plain, print_styled);
#else
	init_disassemble_info(info, decoding, print_plain);
#endif
	info->arch = known->arch;
	info->mach = known->mach;
	info->endian = info->endian_code = big_endian ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
	info->buffer = (bfd_byte *)code->bytes.data;
	info->buffer_vma = request->address;
	info->buffer_length = code->bytes.size;
	info->print_address_func = print_address;
	info->memory_error_func = ignore_overrun;
	info->disassembler_options = request->options;
	disassemble_init_for_target(info);
	decoding->decode = disassembler(known->arch, big_endian, known->mach, NULL);
}

/** Gives the size of what it has printed: a word of a literal pool, or an undecodable byte. */
static size_t print_data(struct decoding *decoding, struct opa_bytes rest, bool in_words)
{
	const struct disassembly *request = decoding->request;
	struct cursor cursor = cursor_over(
		rest, opa_images(request->profile)[request->function->image].byte_order ==
			      OPA_BIG_ENDIAN);
	decoding->text.count = 0;
	if (in_words && rest.size >= sizeof(uint32_t))
		print_plain(decoding, ".word\t0x%08" PRIx32, cursor_u32(&cursor));
	else
		print_plain(decoding, ".byte\t0x%02x", cursor_u8(&cursor));
	return rest.size - cursor.left;
}

static struct opa_error *decode_stretch(struct decoding *decoding, struct opa_bytes bytes,
					uint64_t address, uint32_t marker)
{
	const struct disassembly *request = decoding->request;
	struct opa_bytes options;
	// Without a symbol table to look at, only an option tells libopcodes that code is Thumb.
	if (decoding->info.arch == bfd_arch_arm) {
		TRY(arena_format(&decoding->arena, &options, "%sforce-thumb%s%s",
				 marker == 't' ? "" : "no-", request->options ? "," : "",
				 request->options ?: ""));
		decoding->info.disassembler_options = options.data;
	}
	for (struct cursor rest = cursor_over(bytes, false); rest.left;) {
		decoding->text.count = 0;
		int decoded = marker == 'd' ? 0 : decoding->decode(address, &decoding->info);
		size_t size = decoded > 0 && (size_t)decoded <= rest.left
				      ? (size_t)decoded
				      : print_data(decoding, bytes_at(rest.next, rest.left),
						   marker == 'd' && address % 4 == 0);
		if (decoding->error)
			return TAKE(decoding->error);
		struct instruction instruction = { address, cursor_bytes(&rest, size),
						   bytes_at(decoding->text.items,
							    decoding->text.count) };
		if (request->take)
			TRY(request->take(request->context, &instruction));
		address += size;
	}
	return NULL;
}

struct opa_error *disassemble(const struct disassembly *request, const struct code *code)
{
	AUTO(decoding_deinit) struct decoding decoding = { .request = request };
	set_up(&decoding, code);
	struct cursor rest = cursor_over(code->bytes, false);
	for (size_t i = 0; rest.left; i++) {
		struct range stretch = i < code->stretches.count
					       ? code->stretches.items[i]
					       : (struct range){ .size = rest.left };
		uint64_t address = request->address + (code->bytes.size - rest.left);
		TRY(decode_stretch(&decoding, cursor_bytes(&rest, MIN(stretch.size, rest.left)),
				   address, stretch.value));
	}
	return NULL;
}
