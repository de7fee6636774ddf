#include "collect/agent/java_names.h"

#include <string.h>

static const char *primitive_name(char letter)
{
	static const char letters[] = "BCDFIJSVZ";
	static const char *const names[] = { "byte", "char",  "double", "float",  "int",
					     "long", "short", "void",	"boolean" };
	const char *found = letter ? strchr(letters, letter) : NULL;
	return found ? names[found - letters] : "?";
}

/** A hidden class's name ends with its address or hash, which differs from run to run. */
static bool begins_serial_number(const char *text)
{
	return text[0] == '.' || (text[0] == '/' && text[1] >= '0' && text[1] <= '9');
}

/** Writes the type whose descriptor begins at @p type, and gives what follows it. */
static const char *put_type(const char *type, FILE *out)
{
	size_t dimensions = strspn(type, "[");
	type += dimensions;
	if (*type == 'L') {
		for (type++; *type && *type != ';' && !begins_serial_number(type); type++)
			putc_unlocked(*type == '/' ? '.' : *type, out);
		type = strchrnul(type, ';');
	} else {
		fputs_unlocked(primitive_name(*type), out);
	}
	while (dimensions--)
		fputs_unlocked("[]", out);
	return type + (*type != '\0');
}

void put_method_name(jvmtiEnv *jvmti, jmethodID method, FILE *out)
{
	char *name = NULL, *signature = NULL, *class_signature = NULL;
	jclass class;
	if (!(*jvmti)->GetMethodName(jvmti, method, &name, &signature, NULL) &&
	    !(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &class_signature, NULL) &&
	    strchr(signature, ')')) {
		const char *end = strrchr(signature, ')');
		put_type(end + 1, out);
		putc_unlocked(' ', out);
		put_type(class_signature, out);
		fprintf(out, ".%s(", name);
		for (const char *type = signature + 1; type < end;) {
			type = put_type(type, out);
			fputs_unlocked(type < end ? ", " : "", out);
		}
		putc_unlocked(')', out);
	}
	putc_unlocked('\0', out);
	jvmti_free(jvmti, name);
	jvmti_free(jvmti, signature);
	jvmti_free(jvmti, class_signature);
}

void put_method_file(jvmtiEnv *jvmti, jmethodID method, FILE *out)
{
	char *file = NULL, *class_signature = NULL;
	jclass class;
	if (!(*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) &&
	    !(*jvmti)->GetSourceFileName(jvmti, class, &file) &&
	    !(*jvmti)->GetClassSignature(jvmti, class, &class_signature, NULL)) {
		const char *package_end = strrchr(class_signature, '/') ?: class_signature;
		fprintf(out, "%.*s%s", (int)(package_end - class_signature), class_signature + 1,
			file);
	}
	putc_unlocked('\0', out);
	jvmti_free(jvmti, file);
	jvmti_free(jvmti, class_signature);
}
