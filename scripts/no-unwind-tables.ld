/* The kit is compiled without unwind tables, for size. This drops those of its libraries too. */
SECTIONS { /DISCARD/ : { *.a:*(.eh_frame) } } INSERT AFTER .rodata;
