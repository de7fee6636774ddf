#include "collect/agent/opagent.h"

#include "collect/agent/dump_writer.h"

#include <errno.h>

static int refuse(void)
{
	errno = EINVAL;
	return -1;
}

op_agent_t op_open_agent(void)
{
	return dump_writer_create(false);
}

int op_close_agent(op_agent_t agent)
{
	return agent ? dump_writer_destroy(agent) : refuse();
}

int op_write_native_code(op_agent_t agent, const char *symbol_name, uint64_t vma, const void *code,
			 unsigned int size)
{
	struct batch batch;
	if (!agent || !symbol_name)
		return refuse();
	if (batch_begin(&batch, agent) != 0)
		return -1;
	batch_load(&batch, symbol_name, vma, code, size);
	return batch_end(&batch);
}

int op_write_debug_line_info(op_agent_t agent, const void *code, size_t count,
			     const struct debug_line_info *lines)
{
	struct batch batch;
	if (!agent || (count && !lines))
		return refuse();
	if (!count)
		return 0;
	if (batch_begin(&batch, agent) != 0)
		return -1;
	batch_record(&batch, JITDUMP_LINES_OF_LOADED, lines->vma);
	batch_u64(&batch, count);
	for (size_t i = 0; i < count; i++) {
		batch_u64(&batch, lines[i].vma);
		batch_u32(&batch, lines[i].lineno);
		batch_u32(&batch, 0);
		batch_string(&batch, lines[i].filename ?: "");
	}
	return batch_end(&batch);
}

int op_unload_native_code(op_agent_t agent, uint64_t vma)
{
	struct batch batch;
	if (!agent)
		return refuse();
	if (batch_begin(&batch, agent) != 0)
		return -1;
	batch_record(&batch, JITDUMP_UNLOAD, vma);
	return batch_end(&batch);
}

int op_major_version(void)
{
	return 1;
}

int op_minor_version(void)
{
	return 0;
}
