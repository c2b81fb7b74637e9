/* Those who limit the clock besides the user: heat, the firmware and intel_pstate's percentages.
 * The parameter `requests` shows the user's own requests, which sysfs hides. */

#include <linux/cpufreq.h>
#include <linux/module.h>
#include <linux/thermal.h>

#include "testcpu.h"

enum { by_heat, by_firmware, by_most_percent, by_least_percent, requesters };

static struct cpufreq_policy* policies[most_cpus];
static struct freq_qos_request requests[most_cpus][requesters];
static struct thermal_cooling_device* cooling;
static unsigned long cooling_state;

static void request_everywhere(int requester, int khz) {
  int cpu;
  for (cpu = 0; cpu < most_cpus; ++cpu) {
    if (policies[cpu]) freq_qos_update_request(&requests[cpu][requester], khz);
  }
}

void limits_request_percent(unsigned least, unsigned most) {
  request_everywhere(by_least_percent, turbo_khz / 100 * least);
  request_everywhere(by_most_percent, turbo_khz / 100 * most);
}

static int follow_policy(struct notifier_block* block, unsigned long event, void* data) {
  struct cpufreq_policy* policy = data;
  int i;
  policies[policy->cpu] = event == CPUFREQ_CREATE_POLICY ? policy : NULL;
  for (i = 0; i < requesters; ++i) {
    struct freq_qos_request* request = &requests[policy->cpu][i];
    if (event != CPUFREQ_CREATE_POLICY) {
      freq_qos_remove_request(request);
    } else if (i == by_least_percent) {
      freq_qos_add_request(&policy->constraints, request, FREQ_QOS_MIN, 0);
    } else {
      freq_qos_add_request(&policy->constraints, request, FREQ_QOS_MAX, INT_MAX);
    }
  }
  return NOTIFY_OK;
}

static struct notifier_block policy_notifier = {.notifier_call = follow_policy};

static int get_most_cooling(struct thermal_cooling_device* device, unsigned long* state) {
  *state = 1;
  return 0;
}

static int get_cooling(struct thermal_cooling_device* device, unsigned long* state) {
  *state = cooling_state;
  return 0;
}

static int set_cooling(struct thermal_cooling_device* device, unsigned long state) {
  cooling_state = state;
  request_everywhere(by_heat, state ? hot_khz : INT_MAX);
  return 0;
}

static const struct thermal_cooling_device_ops cooling_operations = {
    .get_max_state = get_most_cooling, .get_cur_state = get_cooling, .set_cur_state = set_cooling};

/* No file tells of this limit, as with ACPI's _PPC under intel_pstate. 0 lifts it. */
static int set_firmware_limit(const char* text, const struct kernel_param* parameter) {
  int khz;
  if (kstrtoint(text, 10, &khz)) return -EINVAL;
  request_everywhere(by_firmware, khz ? khz : INT_MAX);
  return 0;
}

static int get_requests(char* text, const struct kernel_param* parameter) {
  int length = 0;
  int cpu;
  for (cpu = 0; cpu < most_cpus && policies[cpu]; ++cpu) {
    length += sprintf(text + length, "%d %d\n", policies[cpu]->min_freq_req->pnode.prio,
                      policies[cpu]->max_freq_req->pnode.prio);
  }
  return length;
}

module_param_call(firmware_khz, set_firmware_limit, NULL, NULL, 0200);
module_param_call(requests, NULL, get_requests, NULL, 0444);

int limits_start(void) {
  cooling = thermal_cooling_device_register("Processor", NULL, &cooling_operations);
  if (IS_ERR(cooling)) return PTR_ERR(cooling);
  return cpufreq_register_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
}

void limits_stop(void) {
  cpufreq_unregister_notifier(&policy_notifier, CPUFREQ_POLICY_NOTIFIER);
  thermal_cooling_device_unregister(cooling);
}
