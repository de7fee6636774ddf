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

/** Writes the type whose descriptor begins at @p type, and gives what follows it. */
static const char *put_type(const char *type, FILE *out)
{
	size_t dimensions = strspn(type, "[");
	type += dimensions;
	if (*type == 'L') {
		// A dot comes before the address of a hidden class, which differs from run to run.
		size_t size = strcspn(++type, ".;");
		for (size_t i = 0; i < size; i++)
			putc_unlocked(type[i] == '/' ? '.' : type[i], out);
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
