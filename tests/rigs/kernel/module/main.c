#include <linux/module.h>

#include "testcpu.h"

static int __init testcpu_init(void) {
  int error = limits_start();
  if (error) return error;
  error = clock_start();
  if (!error) {
    error = rapl_start();
    if (error) clock_stop();
  }
  if (error) limits_stop();
  return error;
}

static void __exit testcpu_exit(void) {
  rapl_stop();
  clock_stop();
  limits_stop();
}

module_init(testcpu_init);
module_exit(testcpu_exit);
MODULE_DESCRIPTION("A made-up processor for perwatt's tests");
/* The kernel offers its cpufreq and powercap interfaces only to modules that say so. */
MODULE_LICENSE("Dual BSD/GPL");
