/* One package's RAPL registers, under the kernel's intel_rapl_common. It draws 50 W, whatever its
 * limit. The parameter `power_limit` is the whole limit register, with the bits that sysfs hides.
 * With `msr_safe`, that register is also behind a device like the one of the msr-safe module. */

#include <linux/cpu.h>
#include <linux/fs.h>
#include <linux/intel_rapl.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/version.h>

#include "testcpu.h"

enum { units_register = 0x606, limit_register = 0x610, energy_register = 0x611 };
enum { rating_register = 0x614, rated_watts = 95, drawn_watts = 50 };

/* 95 W for 1 s and 118 W for a short time, both enabled and clamped. */
static unsigned long long power_limit = 0x000183b0001582f8;
module_param(power_limit, ullong, 0644);
static bool msr_safe;
module_param(msr_safe, bool, 0444);

static struct rapl_if_priv interface;
static struct rapl_package* package;

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 5, 0)
#define ADDRESS(reg) ((reg).msr)
#define BOTH_LIMITS (BIT(POWER_LIMIT1) | BIT(POWER_LIMIT2))
#define add_package() rapl_add_package_cpuslocked(0, &interface, true)
#define remove_package rapl_remove_package_cpuslocked
#else
#define ADDRESS(reg) (reg)
#define BOTH_LIMITS 2
#define add_package() rapl_add_package(0, &interface)
#define remove_package rapl_remove_package
#endif

/* The units are 1/8 W, 1/16384 J and 1/1024 s. */
static int read_register(int cpu, struct reg_action* action) {
  switch (ADDRESS(action->reg)) {
    case units_register:
      action->value = 0xa0e03;
      break;
    case limit_register:
      action->value = power_limit;
      break;
    case energy_register:
      action->value = ktime_to_us(ktime_get()) * drawn_watts * 16384 / USEC_PER_SEC;
      break;
    case rating_register:
      action->value = rated_watts * 8;
      break;
    default:
      return -EIO;
  }
  action->value &= action->mask;
  return 0;
}

static bool is_locked(void) { return power_limit >> 63; }

static int write_register(int cpu, struct reg_action* action) {
  if (ADDRESS(action->reg) != limit_register || is_locked()) return -EIO;
  power_limit = (power_limit & ~action->mask) | action->value;
  return 0;
}

static ssize_t read_device(struct file* file, char __user* to, size_t size, loff_t* address) {
  if (*address != limit_register || size != sizeof power_limit) return -EIO;
  return copy_to_user(to, &power_limit, size) ? -EFAULT : size;
}

static ssize_t write_device(struct file* file, const char __user* from, size_t size,
                            loff_t* address) {
  if (*address != limit_register || size != sizeof power_limit || is_locked()) return -EIO;
  return copy_from_user(&power_limit, from, size) ? -EFAULT : size;
}

static const struct file_operations device_operations = {
    .owner = THIS_MODULE, .read = read_device, .write = write_device};
static struct miscdevice device = {.minor = MISC_DYNAMIC_MINOR,
                                   .name = "testcpu",
                                   .nodename = "cpu/0/msr_safe",
                                   .fops = &device_operations};

int rapl_start(void) {
  ADDRESS(interface.reg_unit) = units_register;
  ADDRESS(interface.regs[RAPL_DOMAIN_PACKAGE][RAPL_DOMAIN_REG_LIMIT]) = limit_register;
  ADDRESS(interface.regs[RAPL_DOMAIN_PACKAGE][RAPL_DOMAIN_REG_STATUS]) = energy_register;
  ADDRESS(interface.regs[RAPL_DOMAIN_PACKAGE][RAPL_DOMAIN_REG_INFO]) = rating_register;
  interface.limits[RAPL_DOMAIN_PACKAGE] = BOTH_LIMITS;
  interface.read_raw = read_register;
  interface.write_raw = write_register;
  interface.control_type = powercap_register_control_type(NULL, "intel-rapl", NULL);
  if (IS_ERR(interface.control_type)) return PTR_ERR(interface.control_type);
  cpus_read_lock();
  package = add_package();
  cpus_read_unlock();
  if (IS_ERR(package)) return PTR_ERR(package);
  return msr_safe ? misc_register(&device) : 0;
}

void rapl_stop(void) {
  if (msr_safe) misc_deregister(&device);
  cpus_read_lock();
  remove_package(package);
  cpus_read_unlock();
  powercap_unregister_control_type(interface.control_type);
}
