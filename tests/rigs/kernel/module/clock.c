/* Four cpufreq drivers, each with the name and the habits of a real one. The parameter `driver`
 * picks one. Each CPU is a policy of its own. */

#include <linux/cpu.h>
#include <linux/cpufreq.h>
#include <linux/module.h>
#include <linux/version.h>

#include "testcpu.h"

#define IS_NEW_KERNEL (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0))

static char* driver = "acpi-cpufreq";
module_param(driver, charp, 0444);

static struct cpufreq_driver* chosen;

static int start_policy(struct cpufreq_policy* policy) {
  const bool boosts = !chosen->set_boost || chosen->boost_enabled;
  policy->min = policy->cpuinfo.min_freq = lowest_khz;
  policy->max = policy->cpuinfo.max_freq = boosts ? turbo_khz : base_khz;
  policy->cur = base_khz;
  policy->policy = chosen->setpolicy ? CPUFREQ_POLICY_POWERSAVE : CPUFREQ_POLICY_UNKNOWN;
#if IS_NEW_KERNEL
  policy->boost_enabled = chosen->boost_enabled;
#endif
  return 0;
}

static int go_to_clock(struct cpufreq_policy* policy, unsigned khz, unsigned relation) {
  policy->cur = khz;
  return 0;
}

/* acpi-cpufreq has a table, whose top step stands for all boosted clocks. Its switch touches no
 * limit. */

static struct cpufreq_frequency_table steps[] = {
    {.frequency = base_khz + 1000},  {.frequency = base_khz}, {.frequency = 2000000},
    {.frequency = 1600000},          {.frequency = hot_khz},  {.frequency = lowest_khz},
    {.frequency = CPUFREQ_TABLE_END}};
static struct freq_attr* table_files[] = {&cpufreq_freq_attr_scaling_available_freqs, NULL};

static int start_table_policy(struct cpufreq_policy* policy) {
  start_policy(policy);
  policy->cpuinfo.max_freq = turbo_khz;
  policy->freq_table = steps;
  return 0;
}

static int go_to_step(struct cpufreq_policy* policy, unsigned step) { return 0; }
static int switch_quietly(struct cpufreq_policy* policy, int is_on) { return 0; }

/* cppc_cpufreq's switch moves the hardware's maximum, and overwrites the user's request. */

static int verify_range(struct cpufreq_policy_data* policy) {
  cpufreq_verify_within_cpu_limits(policy);
  return 0;
}

static int switch_and_overwrite(struct cpufreq_policy* policy, int is_on) {
  policy->max = policy->cpuinfo.max_freq = is_on ? turbo_khz : base_khz;
  return min(freq_qos_update_request(policy->max_freq_req, policy->max), 0);
}

/* intel_pstate has three files of its own. In its passive mode it is called intel_cpufreq, and its
 * percentages are requests like any other. Only newer kernels let no_turbo move the maximum. */

static unsigned no_turbo, min_perf_pct = 26, max_perf_pct = 100;
static struct kobject* intel_folder;

static unsigned intel_maximum(void) { return no_turbo ? base_khz : turbo_khz; }

static int start_intel_policy(struct cpufreq_policy* policy) {
  start_policy(policy);
  if (IS_NEW_KERNEL) policy->cpuinfo.max_freq = intel_maximum();
  return 0;
}

static int verify_turbo(struct cpufreq_policy_data* policy) {
  cpufreq_verify_within_limits(policy, lowest_khz, intel_maximum());
  return 0;
}

static ssize_t show_base_frequency(struct cpufreq_policy* policy, char* text) {
  return sysfs_emit(text, "%d\n", base_khz);
}

cpufreq_freq_attr_ro(base_frequency);
static struct freq_attr* intel_policy_files[] = {&base_frequency, NULL};

static int accept_policy(struct cpufreq_policy* policy) {
  return go_to_clock(policy, policy->max, CPUFREQ_RELATION_H);
}

static void update_intel_policies(void) {
  int cpu;
  for_each_online_cpu(cpu) {
    struct cpufreq_policy* policy = cpufreq_cpu_get(cpu);
    if (!policy) continue;
    if (IS_NEW_KERNEL) policy->cpuinfo.max_freq = intel_maximum();
    cpufreq_cpu_put(policy);
    cpufreq_update_policy(cpu);
  }
}

struct intel_file {
  struct kobj_attribute attribute;
  unsigned* value;
};

static ssize_t show_intel(struct kobject* folder, struct kobj_attribute* file, char* text) {
  return sysfs_emit(text, "%u\n", *container_of(file, struct intel_file, attribute)->value);
}

static ssize_t store_intel(struct kobject* folder, struct kobj_attribute* file, const char* text,
                           size_t length) {
  unsigned* value = container_of(file, struct intel_file, attribute)->value;
  if (kstrtouint(text, 10, value)) return -EINVAL;
  if (value == &no_turbo) {
    if (no_turbo) min_perf_pct = min(min_perf_pct, 100U * base_khz / turbo_khz);
    update_intel_policies();
  } else if (!chosen->setpolicy) {
    limits_request_percent(min_perf_pct, max_perf_pct);
  }
  return length;
}

static struct intel_file intel_files[] = {
    {__ATTR(no_turbo, 0644, show_intel, store_intel), &no_turbo},
    {__ATTR(min_perf_pct, 0644, show_intel, store_intel), &min_perf_pct},
    {__ATTR(max_perf_pct, 0644, show_intel, store_intel), &max_perf_pct}};

static int add_intel_files(void) {
  int error = 0;
  int i;
  intel_folder = kobject_create_and_add("intel_pstate", get_cpu_device(0)->kobj.parent);
  for (i = 0; i < ARRAY_SIZE(intel_files) && !error; ++i)
    error = sysfs_create_file(intel_folder, &intel_files[i].attribute.attr);
  return error;
}

static struct cpufreq_driver drivers[] = {{.name = "acpi-cpufreq",
                                           .init = start_table_policy,
                                           .verify = cpufreq_generic_frequency_table_verify,
                                           .target_index = go_to_step,
                                           .attr = table_files,
                                           .set_boost = switch_quietly,
                                           .boost_enabled = true},
                                          {.name = "cppc_cpufreq",
                                           .init = start_policy,
                                           .verify = verify_range,
                                           .target = go_to_clock,
                                           .set_boost = switch_and_overwrite,
                                           .boost_enabled = true},
                                          {.name = "intel_pstate",
                                           .init = start_intel_policy,
                                           .verify = verify_turbo,
                                           .attr = intel_policy_files,
                                           .setpolicy = accept_policy},
                                          {.name = "intel_cpufreq",
                                           .init = start_intel_policy,
                                           .verify = verify_turbo,
                                           .attr = intel_policy_files,
                                           .target = go_to_clock}};

int clock_start(void) {
  int error;
  int i;
  for (i = 0; i < ARRAY_SIZE(drivers); ++i) {
    if (strcmp(drivers[i].name, driver) == 0) chosen = &drivers[i];
  }
  if (!chosen) return -EINVAL;
  chosen->flags = CPUFREQ_CONST_LOOPS;
  error = cpufreq_register_driver(chosen);
  return error || chosen->set_boost ? error : add_intel_files();
}

void clock_stop(void) {
  kobject_put(intel_folder);
  cpufreq_unregister_driver(chosen);
}
