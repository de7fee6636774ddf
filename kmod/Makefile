# SPDX-License-Identifier: GPL-2.0 OR MIT
# make [KDIR=KERNEL-BUILD-FOLDER] [ARCH=arm CROSS_COMPILE=arm-linux-gnueabihf-] [modules_install]
KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: modules modules_install clean
modules modules_install clean:
	$(MAKE) -C $(KDIR) M=$(CURDIR) $@
