#include "convert/report/xml_writer.h"

#include <libxml/xmlwriter.h>

struct xml {
	xmlTextWriterPtr writer;
	bool failed;
};

/** libxml2 reports some failed allocations only here, and would otherwise print them. */
static void note_failure(void *xml, const char *format, ...)
{
	((struct xml *)xml)->failed = true;
}

/** Never fails, so that a failure in libxml2 is always one of memory. */
static int write_bytes(void *out, const char *bytes, int size)
{
	fwrite(bytes, 1, (size_t)size, out);
	return size;
}

struct opa_error *xml_create(FILE *out, struct xml **ret)
{
	AUTO(xml_guard) struct xml *xml = NULL;
	TRY(ALLOCATE(xml, 1));
	xmlSetGenericErrorFunc(xml, note_failure);
	xmlOutputBufferPtr buffer = xmlOutputBufferCreateIO(write_bytes, NULL, out, NULL);
	xml->writer = buffer ? xmlNewTextWriter(buffer) : NULL;
	if (!xml->writer) {
		xmlOutputBufferClose(buffer);
		return error_no_memory();
	}
	xml->failed |= xmlTextWriterSetIndent(xml->writer, 1) < 0 ||
		       xmlTextWriterStartDocument(xml->writer, NULL, "UTF-8", NULL) < 0;
	*ret = TAKE(xml);
	return NULL;
}

void xml_destroy(struct xml *xml)
{
	if (!xml)
		return;
	xmlFreeTextWriter(xml->writer);
	xmlSetGenericErrorFunc(NULL, NULL);
	free(xml);
}

void xml_open(struct xml *xml, const char *element)
{
	xml->failed |= xmlTextWriterStartElement(xml->writer, BAD_CAST element) < 0;
}

void xml_attribute(struct xml *xml, const char *name, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	xml->failed |= xmlTextWriterWriteVFormatAttribute(xml->writer, BAD_CAST name, format,
							  arguments) < 0;
	va_end(arguments);
}

void xml_content(struct xml *xml, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	xml->failed |= xmlTextWriterWriteVFormatString(xml->writer, format, arguments) < 0;
	va_end(arguments);
}

void xml_hex_content(struct xml *xml, struct opa_bytes bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		char digits[3];
		snprintf(digits, sizeof(digits), "%02X", (unsigned char)bytes.data[i]);
		xml->failed |= xmlTextWriterWriteRaw(xml->writer, BAD_CAST digits) < 0;
	}
}

void xml_close(struct xml *xml)
{
	xml->failed |= xmlTextWriterEndElement(xml->writer) < 0;
}

struct opa_error *xml_finish(struct xml *xml)
{
	xml->failed |= xmlTextWriterEndDocument(xml->writer) < 0;
	return xml->failed ? error_no_memory() : NULL;
}
